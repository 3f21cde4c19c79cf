#!/usr/bin/env bash
# build.sh: builds wasm-bench and prints its path. Wasmtime has no place for a pass of ours, so it is
# built with a copy of its compiler that calls a hook before `Context::compile`.
set -euo pipefail
cd "$(dirname "$0")"
out=$PWD/target work=$PWD/target/scratch
# shellcheck source=tools/corpus/stages.sh
. ../corpus/stages.sh

if [ ! -d target/patched ]; then
  version=$(sed -n '/^name = "wasmtime"$/{n;s/version = "\(.*\)"/\1/p}' Cargo.lock)
  source=$(crate wasmtime-internal-cranelift "$version")
  rm -rf "$work/copy" && cp -r "$source" "$work/copy"
  sed -i '/^fn compile_uncached/,/{$/s/{$/{\n    crate::BEFORE_COMPILE.get().inspect(|hook| hook(\&mut context.func, isa));/' \
    "$work/copy/src/compiler.rs"
  grep -q BEFORE_COMPILE "$work/copy/src/compiler.rs"
  echo 'pub static BEFORE_COMPILE: std::sync::OnceLock<Box<dyn Fn(&mut ir::Function, &dyn TargetIsa) + Send + Sync>> =
    std::sync::OnceLock::new();' >>"$work/copy/src/lib.rs"
  mv "$work/copy" target/patched
fi
cargo build --release
realpath "${CARGO_TARGET_DIR:-target}/release/wasm-bench"
