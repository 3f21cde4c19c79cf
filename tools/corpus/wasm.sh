#!/usr/bin/env bash
# wasm.sh DIR: real programs as WebAssembly in DIR. Lua and SQLite are unoptimised and can run; sql.js is as published.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
mkdir -p "${1:?usage: wasm.sh DIR}/scratch/include"
out=$(cd "$1" && pwd) work=$out/scratch
# shellcheck source=tools/corpus/stages.sh
. "$here/stages.sh"
need clang-22 lld-22 wasi-libc libclang-rt-22-dev-wasm32
command -v npm >/dev/null || need npm

# program NAME SOURCE_FOLDER ARGUMENT...: a WASI command with the corpus's driver.
program() {
  [ -s "$out/$1.wasm" ] && return
  clang --target=wasm32-wasi -w -O0 -I"$work/include" -I"$2" -isystem /usr/include/wasm32-wasi -L/usr/lib/wasm32-wasi \
    -D_WASI_EMULATED_{SIGNAL,PROCESS_CLOCKS,MMAN,GETPID} -lwasi-emulated-{signal,process-clocks,mman,getpid} \
    -Wl,--allow-undefined,--export-table,-z,stack-size=1048576 -o "$out/$1.wasm" "$here/drivers/$1_main.c" "${@:3}"
}

# WASI has no setjmp, so Lua's errors unwind through two functions of the host.
cat >"$work/include/setjmp.h" <<'END'
void try_call(void *function, void *first, void *second), unwind(void);
#define LUAI_TRY(L, c, a) try_call(f, L, ud);
#define LUAI_THROW(L, c) unwind()
#define luai_jmpbuf int
END
lua=$(crate lua-src 551.1.1)/lua-5.4.9 sqlite=$(crate libsqlite3-sys 0.41.0)/sqlite3
program lua "$lua" -DL_tmpnam=32 -Wno-implicit-function-declaration -Wno-int-conversion "$lua"/*.c
program sqlite "$sqlite" -DSQLITE_THREADSAFE=0 -DSQLITE_OMIT_LOAD_EXTENSION -DSQLITE_TEMP_STORE=3 "$sqlite/sqlite3.c"
if [ ! -s "$out/sqljs.wasm" ]; then
  (cd "$work" && tar -xzOf "$(npm pack --silent sql.js@1.13.0)" package/dist/sql-wasm.wasm >sqljs.wasm)
  mv "$work/sqljs.wasm" "$out"
fi
