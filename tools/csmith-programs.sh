# shellcheck shell=bash
# Sourced by the scripts that check $MEMSSA on csmith's programs.
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
# shellcheck disable=SC2034 # The scripts use it.
memssa=${MEMSSA:-$here/../target/release/memssa}
work=$(mktemp -d)
out=$work
trap 'rm -rf "$work"' EXIT
# shellcheck source=tools/corpus/stages.sh
. "$here/corpus/stages.sh"
need csmith libcsmith-dev

# compile STAGE FLAG...: turn the current program into $work/STAGE.ll.
compile() { clang -w -I/usr/include/csmith -S -emit-llvm "${@:2}" "$work/program.c" -o "$work/$1.ll"; }

# run SECONDS STAGE: print what that module prints, and fail if it needs more CPU time.
run() { (ulimit -t "$1" && lli -O0 "$work/$2.ll"); }

# each_program SEED COUNT CHECK: call CHECK on COUNT programs, from SEED on. It finds raw.ll, as the front end leaves
# it, and mid.ll in $work, and their output in $expected. A program that runs for over a second is passed over.
each_program() {
  local seed held=0
  for ((seed = $1; held < $2; seed++)); do
    (cd "$work" && csmith --seed "$seed" -o program.c)
    compile raw -O2 -Xclang -disable-llvm-passes
    opt -S -passes="$MID" "$work/raw.ll" -o "$work/mid.ll"
    # shellcheck disable=SC2034 # CHECK uses it.
    { expected=$(run 1 mid); } 2>/dev/null || continue
    "$3"
    ((++held % 100)) || echo "$held so far" >&2
  done
  echo "held on $held programs, seeds $1 to $((seed - 1))"
}

# fail STAGE: end the run from within a CHECK.
fail() {
  echo "seed $seed fails at $1"
  exit 1
}
