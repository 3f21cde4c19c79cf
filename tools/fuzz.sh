#!/usr/bin/env bash
# fuzz.sh [SECONDS [pipeline|bitcode]]: fuzzes a reader and all that follows it. Needs cargo-fuzz.
set -euo pipefail
cd "$(dirname "$0")/.."
target=${2:-pipeline}
case $target in
  pipeline) seeds=('*.ll') options=(-dict=fuzz/llvm.dict -max_len=8192) ;;
  bitcode) seeds=('*.bc' '*.o') options=(-max_len=16384) ;;
  *) echo "the targets are pipeline and bitcode" >&2 && exit 2 ;;
esac
mkdir -p "fuzz/corpus/$target"
git ls-files "${seeds[@]}" | while read -r sample; do
  cp "$sample" "fuzz/corpus/$target/${sample//\//-}"
done
cargo fuzz run --dev --sanitizer none "$target" -- \
  "${options[@]}" -timeout=20 -rss_limit_mb=2048 -max_total_time="${1:-1800}"
