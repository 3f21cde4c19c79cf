#!/usr/bin/env bash
# fuzz.sh [SECONDS]: fuzzes the reader, the analysis, the passes and the writer. Needs cargo-fuzz.
set -euo pipefail
cd "$(dirname "$0")/.."
mkdir -p fuzz/corpus/pipeline
cp -t fuzz/corpus/pipeline examples/*.ll tests/traps/*.ll crates/memssa-llvm/tests/answers/*.ll
cargo fuzz run --dev --sanitizer none pipeline -- \
  -dict=fuzz/llvm.dict -max_len=4096 -timeout=20 -rss_limit_mb=2048 -max_total_time="${1:-1800}"
