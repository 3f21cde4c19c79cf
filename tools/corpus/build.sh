#!/usr/bin/env bash
# build.sh DIR: real programs as LLVM 22 IR, one module each, in DIR. Modules already there are kept.
# Each links with `clang++-22 MODULE.ll -lm` and prints the same text on every run.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
mkdir -p "${1:?usage: build.sh DIR}/scratch"
out=$(cd "$1" && pwd) work=$out/scratch
# shellcheck source=tools/corpus/stages.sh
. "$here/stages.sh"
need clang-22 llvm-22 nlohmann-json3-dev

sqlite=$(crate libsqlite3-sys 0.41.0)/sqlite3
lua=$(crate lua-src 551.1.1)/lua-5.4.9
zstd=$(crate zstd-sys 2.2.1)/zstd/lib

for stage in O0 mid O2 O2g; do
  c_module "sqlite.$stage" "-I$sqlite -DSQLITE_THREADSAFE=0 -DSQLITE_OMIT_LOAD_EXTENSION" "$sqlite/sqlite3.c" "$here/drivers/sqlite_main.c"
done
for stage in mid O2; do
  c_module "lua.$stage" "-I$lua" "$lua"/*.c "$here/drivers/lua_main.c"
  c_module "zstd.$stage" "-I$zstd -DZSTD_DISABLE_ASM" "$zstd"/{common,compress,decompress}/*.c "$here/drivers/zstd_main.c"
  c_module "json.$stage" -std=c++17 "$here/drivers/json_main.cpp"
done
for stage in O0 O3; do
  rust_module "regex.$stage" "$here/drivers/regex_main.rs" 'regex = "=1.13.2"'
done
wc -c "$out"/*.ll
