#!/usr/bin/env bash
# csmith-opt.sh SEED COUNT: check that COUNT random programs, from SEED on, print the same after `$MEMSSA opt`.
# Each is optimised as the front end leaves it and at the corpus's mid stage. One that runs for over a second is
# passed over.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
memssa=${MEMSSA:-$here/../target/release/memssa}
work=$(mktemp -d)
out=$work
trap 'rm -rf "$work"' EXIT
# shellcheck source=tools/corpus/stages.sh
. "$here/corpus/stages.sh"
need csmith libcsmith-dev

run() { timeout "$1" lli-22 -O0 "$2"; }

held=0
for ((seed = $1; held < $2; seed++)); do
  (cd "$work" && csmith --seed "$seed" -o program.c)
  clang -w -I/usr/include/csmith -S -emit-llvm -O2 -Xclang -disable-llvm-passes "$work/program.c" -o "$work/raw.ll"
  opt -S -passes="$MID" "$work/raw.ll" -o "$work/mid.ll"
  expected=$(ulimit -t 1 && run 60 "$work/mid.ll") 2>/dev/null || continue
  for stage in raw mid; do
    if ! "$memssa" opt -j1 --verify-each "$work/$stage.ll" -o "$work/out.ll" 2>"$work/log" ||
      [ "$(run 60 "$work/out.ll")" != "$expected" ]; then
      cat "$work/log"
      echo "seed $seed fails at $stage"
      exit 1
    fi
  done
  held=$((held + 1))
done
echo "held on $held programs"
