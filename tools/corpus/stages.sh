# shellcheck shell=bash
# Sourced by corpus builders, which set $out (where modules go) and $work (scratch) first.
: "${out:?}" "${work:?}"
# shellcheck source=tools/debian.sh
. "$(dirname "${BASH_SOURCE[0]}")/../debian.sh"

# The state in which an optimiser meets Memory SSA: inlined and in SSA form, memory untouched.
MID='inferattrs,cgscc(inline,function-attrs,function(sroa,simplifycfg,instcombine<no-verify-fixpoint>,loop(loop-rotate)))'

# crate NAME VERSION: print the folder of that crate's unpacked sources.
crate() {
  local dir=$work/fetch-$1
  mkdir -p "$dir/src" && : >"$dir/src/lib.rs"
  printf '[package]\nname = "fetch"\nedition = "2021"\n[workspace]\n[dependencies]\n%s = "=%s"\n' "$1" "$2" >"$dir/Cargo.toml"
  cargo metadata -q --format-version 1 --manifest-path "$dir/Cargo.toml" | python3 -c '
import json, os, sys
print(next(os.path.dirname(p["manifest_path"]) for p in json.load(sys.stdin)["packages"] if p["name"] == sys.argv[1]))' "$1"
}

# c_module NAME.STAGE 'FLAGS' SOURCE...: one whole-program module. STAGE is O0, mid, O2 or O2g.
c_module() {
  local name=$1 flags=$2 dir=$work/$1 passes=verify level
  shift 2
  [ -s "$out/$name.ll" ] && return
  case ${name##*.} in
    O0) level=-O0 ;;
    mid) level='-O2 -Xclang -disable-llvm-passes -fno-discard-value-names' passes=$MID ;;
    O2) level=-O2 ;;
    O2g) level='-O2 -g' ;;
  esac
  rm -rf "$dir" && mkdir -p "$dir"
  # shellcheck disable=SC2086 # Both hold several flags.
  (cd "$dir" && clang -w $level $flags -c -emit-llvm "$@")
  llvm-link "$dir"/*.bc | opt -S -passes="$passes" -o "$out/$name.ll"
}

# rust_module NAME.STAGE MAIN_RS DEPENDENCY_LINE...: the same, standard library included. STAGE is O0 or O3.
rust_module() {
  local name=$1 main=$2 dir=$work/$1
  shift 2
  [ -s "$out/$name.ll" ] && return
  mkdir -p "$dir/src" && cp "$main" "$dir/src/main.rs"
  printf '%s\n' '[package]' 'name = "program"' 'edition = "2021"' '[workspace]' '[profile.release]' \
    'lto = "fat"' 'codegen-units = 1' "opt-level = ${name##*.O}" 'strip = "debuginfo"' '[dependencies]' "$@" >"$dir/Cargo.toml"
  (cd "$dir" && CARGO_TARGET_DIR=target cargo rustc -q --release -- --emit=llvm-ir)
  opt -S -strip-debug "$dir"/target/release/deps/program-*.ll -o "$out/$name.ll"
}

# debian_source NAME: print the folder of that package's unpacked upstream sources. The package
# lists are private, so that the system needs no `deb-src` line.
debian_source() {
  local dir=$work/fetch-$1
  local apt=(apt-get -qq -o "Dir::Etc::SourceList=$dir/sources.list" -o Dir::Etc::SourceParts=-
    -o "Dir::State::Lists=$dir/lists" -o "Dir::Cache=$dir/cache")
  mkdir -p "$dir"/{lists/partial,cache,src}
  echo 'deb-src http://deb.debian.org/debian bookworm main' >"$dir/sources.list"
  (cd "$dir" && "${apt[@]}" update && "${apt[@]}" source --download-only "$1") >&2 || return
  tar -xf "$dir/$1"_*.orig.tar.* -C "$dir/src" --strip-components=1 && echo "$dir/src"
}
