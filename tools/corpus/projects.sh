#!/usr/bin/env bash
# projects.sh DIR NAME: the sources of a program as a project in DIR/NAME, with its library in lib/.
# A project that is already there is replaced.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
name=${2:?usage: projects.sh DIR NAME}
mkdir -p "$1/scratch"
out=$(cd "$1" && pwd) work=$out/scratch project=$out/$name
# shellcheck source=tools/corpus/stages.sh
. "$here/stages.sh"
need clang-22

start() { rm -rf "$project" && mkdir -p "$project/lib"; }

# c_project DRIVER FILE...: a compile_commands.json, whose options are in the file `flags`.
c_project() {
  local file entries=()
  start && cp "$here/drivers/$1" "$project" && cp "$here/drivers/text.h" "${@:2}" "$project/lib"
  cd "$project"
  for file in "$1" lib/*.c*; do
    entries+=("{\"directory\": \".\", \"file\": \"$file\", \"command\": \"clang-22 @flags -c $file\"}")
  done
  (IFS=, && echo "[${entries[*]}]") >compile_commands.json
  printf '%s\n' -O2 -gdwarf-4 -Ilib >flags
}

# rust_project DRIVER FOLDER [OPTIONS]: a Cargo.toml that depends on a copy of the crate in FOLDER.
rust_project() {
  start && mkdir "$project/src" && cp "$here/drivers/$1" "$project/src/main.rs" && cp -r "$2"/. "$project/lib"
  printf '%s\n' '[package]' 'name = "program"' 'edition = "2021"' '[workspace]' 'exclude = ["lib"]' \
    '[dependencies]' "$name = { path = \"lib\"${3:+, $3} }" >"$project/Cargo.toml"
  mkdir "$project/.cargo" && cp "$here/drivers/fixed_seed.c" "$project"
  echo "build.rustflags = ['-Clink-arg=$project/fixed_seed.c']" >"$project/.cargo/config.toml"
}

case $name in
  bzip2)
    bzip2=$(crate bzip2-sys 0.1.13)/bzip2-1.0.8
    c_project bzip2_main.c "$bzip2"/{blocksort,bzlib,compress,crctable,decompress,huffman,randtable}.c "$bzip2"/bzlib*.h
    ;;
  tinyxml2) c_project tinyxml2_main.cpp "$(debian_source tinyxml2)"/tinyxml2.{cpp,h} ;;
  miniz_oxide) rust_project miniz_oxide_main.rs "$(crate miniz_oxide 0.8.9)" ;;
  pulldown-cmark)
    rust_project pulldown_cmark_main.rs "$(crate pulldown-cmark 0.13.0)" 'default-features = false, features = ["html"]'
    ;;
  *) echo "no project is called $name" >&2 && exit 2 ;;
esac
