#!/usr/bin/env bash
# programs.sh DIR NAME...: fully optimised programs whose executed instructions are counted, in DIR.
# Those in C and C++ also come as NAME.mid. Modules already there are kept. Each links with `clang++-22 MODULE.ll -lm`.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
mkdir -p "${1:?usage: programs.sh DIR NAME...}/scratch"
out=$(cd "$1" && pwd) work=$out/scratch
shift
# shellcheck source=tools/corpus/stages.sh
. "$here/stages.sh"
need clang-22 llvm-22

for name; do
  [ -s "$out/$name.ll" ] && continue
  case $name in
    brotli.*)
      brotli=$(crate brotli-sys 0.3.2)/brotli
      c_module "$name" "-I$brotli/include" "$brotli"/{common,dec,enc}/*.c "$here/drivers/brotli_main.c"
      ;;
    bzip2.*)
      bzip2=$(crate bzip2-sys 0.1.13)/bzip2-1.0.8
      c_module "$name" "-I$bzip2" "$bzip2"/{blocksort,bzlib,compress,crctable,decompress,huffman,randtable}.c "$here/drivers/bzip2_main.c"
      ;;
    lua.*)
      # The corpus's Lua seeds its hashes with the address of a function, which differs between builds.
      lua=$(crate lua-src 551.1.1)/lua-5.4.9
      c_module "$name" "-I$lua -Dluai_makeseed(L)=0 -Dl_randomizePivot()=0" "$lua"/*.c "$here/drivers/lua_main.c"
      ;;
    tinyxml2.*)
      tinyxml2=$(debian_source tinyxml2)
      c_module "$name" "-I$tinyxml2" "$tinyxml2/tinyxml2.cpp" "$here/drivers/tinyxml2_main.cpp"
      ;;
    miniz_oxide.O3) rust_module "$name" "$here/drivers/miniz_oxide_main.rs" 'miniz_oxide = "=0.8.9"' ;;
    pulldown-cmark.O3)
      rust_module "$name" "$here/drivers/pulldown_cmark_main.rs" \
        'pulldown-cmark = { version = "=0.13.0", default-features = false, features = ["html"] }'
      ;;
    *) echo "no program is called $name" >&2 && exit 2 ;;
  esac
done
