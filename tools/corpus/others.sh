#!/usr/bin/env bash
# others.sh DIR CORPUS: inputs that nothing is tuned to, in DIR. Modules already there are kept.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
mkdir -p "${1:?usage: others.sh DIR CORPUS}/scratch"
out=$(cd "$1" && pwd) work=$out/scratch corpus=${2:?usage: others.sh DIR CORPUS}
# shellcheck source=tools/corpus/stages.sh
. "$here/stages.sh"
need clang-22 llvm-22 libstb-dev libtomlplusplus-dev libc6-dev-arm64-cross

cp "$here/../../examples/counter.ll" "$out/tiny.ll"
# The same functions over and over, as a compiler that keeps running would hand them to the library.
[ -s "$out/many-tiny.ll" ] || for copy in {1..1000}; do sed -E "s/@\w+/&$copy/g" "$out/tiny.ll"; done >"$out/many-tiny.ll"

printf '#define STB_%s_IMPLEMENTATION\n#include <stb/stb_%s.h>\n' IMAGE image TRUETYPE truetype >"$work/stb.c"
c_module stb.mid '' "$work/stb.c"

printf '#define TOML_HEADER_ONLY 0\n#define TOML_IMPLEMENTATION\n#include <toml++/toml.h>\n' >"$work/toml.cpp"
c_module toml.O2 -std=c++17 "$work/toml.cpp"

zlib=$(crate libz-sys 1.1.22)/src/zlib
c_module zlib-aarch64.O2 "--target=aarch64-linux-gnu -nostdlibinc -isystem /usr/aarch64-linux-gnu/include -DZ_HAVE_UNISTD_H -I$zlib" "$zlib"/*.c

if [ ! -s "$out/syn-debug.ll" ]; then
  dir=$work/syn
  mkdir -p "$dir/src" && : >"$dir/src/lib.rs"
  printf '%s\n' '[package]' 'name = "user"' 'edition = "2021"' '[workspace]' '[dependencies]' \
    'syn = { version = "=2.0.100", features = ["full"] }' >"$dir/Cargo.toml"
  (cd "$dir" && CARGO_TARGET_DIR=target cargo rustc -q -p syn -- --emit=llvm-ir -C codegen-units=1)
  cp "$dir"/target/debug/deps/syn-*.ll "$out/syn-debug.ll"
fi

# One function of a million instructions.
[ -s "$out/one-function.ll" ] || "$here/shapes.py" diamonds 100000 >"$out/one-function.ll"

# 500 MB: ten copies of SQLite with debug information, each with its own symbols.
if [ ! -s "$out/half-gigabyte.ll" ]; then
  opt -S -passes=internalize -internalize-public-api-list=main "$corpus/sqlite.O2g.ll" -o "$work/sqlite.ll"
  for copy in {1..10}; do sed "s/@main(/@main$copy(/" "$work/sqlite.ll" >"$work/copy$copy.ll"; done
  llvm-link -S "$work"/copy*.ll -o "$out/half-gigabyte.ll"
  rm "$work"/copy*.ll
fi
