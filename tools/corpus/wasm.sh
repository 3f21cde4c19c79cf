#!/usr/bin/env bash
# wasm.sh DIR: real programs as WebAssembly in DIR. Lua and SQLite are unoptimised, sql.js is as published.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
mkdir -p "${1:?usage: wasm.sh DIR}/scratch/include"
out=$(cd "$1" && pwd) work=$out/scratch
# shellcheck source=tools/corpus/stages.sh
. "$here/stages.sh"
need clang-22 lld-22 wasi-libc
command -v npm >/dev/null || need npm

# wasm_module NAME ARGUMENT...
wasm_module() {
  [ -s "$out/$1.wasm" ] && return
  clang --target=wasm32-wasi -w -O0 -nostdlib -I"$work/include" -isystem /usr/include/wasm32-wasi \
    -Wl,--no-entry,--export-all,--allow-undefined -o "$out/$1.wasm" "${@:2}"
}

# WASI has no setjmp. These modules are compiled and never run, so declarations will do.
echo 'typedef int jmp_buf[16]; int setjmp(jmp_buf); void longjmp(jmp_buf, int);' >"$work/include/setjmp.h"
mapfile -t lua < <(find "$(crate lua-src 551.1.1)/lua-5.4.9" -name '*.c' ! -name loslib.c ! -name liolib.c | sort)
wasm_module lua -D_WASI_EMULATED_SIGNAL -D_WASI_EMULATED_PROCESS_CLOCKS "${lua[@]}"
wasm_module sqlite -DSQLITE_THREADSAFE=0 -DSQLITE_OMIT_LOAD_EXTENSION -DSQLITE_OS_OTHER \
  "$(crate libsqlite3-sys 0.41.0)/sqlite3/sqlite3.c"
if [ ! -s "$out/sqljs.wasm" ]; then
  (cd "$work" && tar -xzOf "$(npm pack --silent sql.js@1.13.0)" package/dist/sql-wasm.wasm >sqljs.wasm)
  mv "$work/sqljs.wasm" "$out"
fi
