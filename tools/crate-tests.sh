#!/usr/bin/env bash
# crate-tests.sh [LEVEL...]: check that the unit tests of five Rust crates pass after `$MEMSSA opt`, panics included.
# Each is one module under fat LTO, with the standard library, at each opt-level given (default 0 and 3).
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
memssa=$(realpath -e "${MEMSSA:-$here/../target/release/memssa}")
work=$(mktemp -d)
out=$work
trap 'rm -rf "$work"' EXIT
# shellcheck source=tools/corpus/stages.sh
. "$here/corpus/stages.sh"
need clang-22 llvm-22
[ $# -gt 0 ] || set -- 0 3

for package in fixedbitset@0.4.2 indexmap@2.10.0 miniz_oxide@0.8.9 rustc-demangle@0.1.26 smallvec@1.15.1; do
  cp -r "$(crate "${package%@*}" "${package#*@}")" "$work/$package"
  cd "$work/$package"
  # Only benchmarks and integration tests need these.
  awk '/^\[/ { is_kept = !/dev-dependencies/ || /itertools/ } is_kept' Cargo.toml >manifest && mv manifest Cargo.toml && rm -f Cargo.lock
  for level; do
    CARGO_PROFILE_TEST_OPT_LEVEL=$level CARGO_PROFILE_TEST_LTO=fat CARGO_PROFILE_TEST_CODEGEN_UNITS=1 \
      CARGO_PROFILE_TEST_DEBUG=false CARGO_INCREMENTAL=0 RUSTFLAGS=--cap-lints=allow \
      cargo rustc -q --lib --profile test --target-dir "O$level" -- --emit=llvm-ir
    opt -S -strip-debug "O$level"/debug/deps/*.ll -o before.ll
    "$memssa" opt before.ll -o after.ll 2>log || { cat log && exit 1; }
    clang++ -w -O1 after.ll -lm -o program
    ./program -q >log 2>&1 || { cat log && exit 1; }
    passed=$(grep -o '[1-9][0-9]* passed' log)
    echo "$package at opt-level $level: $passed"
  done
done
