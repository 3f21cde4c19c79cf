#!/usr/bin/env bash
# fuzz.sh [SECONDS]: fuzzes the reader and all that follows it. Needs cargo-fuzz.
set -euo pipefail
cd "$(dirname "$0")/.."
mkdir -p fuzz/corpus/pipeline
git ls-files '*.ll' | while read -r sample; do
  cp "$sample" "fuzz/corpus/pipeline/${sample//\//-}"
done
cargo fuzz run --dev --sanitizer none pipeline -- \
  -dict=fuzz/llvm.dict -max_len=8192 -timeout=20 -rss_limit_mb=2048 -max_total_time="${1:-1800}"
