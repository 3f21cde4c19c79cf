#!/usr/bin/env bash
# csmith.sh SEED COUNT: check the answers of $MEMSSA while COUNT random programs run, from SEED on.
# Each is checked at -O1 and at the corpus's mid and O0 stages. One that runs for over a second is passed over.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
memssa=${MEMSSA:-$here/../target/release/memssa}
work=$(mktemp -d)
out=$work
trap 'rm -rf "$work"' EXIT
# shellcheck source=tools/corpus/stages.sh
. "$here/corpus/stages.sh"
need csmith libcsmith-dev

compile() { clang -w -I/usr/include/csmith -S -emit-llvm "$@" "$work/program.c"; }

held=0
for ((seed = $1; held < $2; seed++)); do
  (cd "$work" && csmith --seed "$seed" -o program.c)
  compile -O0 -o "$work/O0.ll"
  clang -w "$work/O0.ll" -o "$work/program"
  timeout 1 "$work/program" >/dev/null || continue
  compile -O1 -o "$work/O1.ll"
  compile -O2 -Xclang -disable-llvm-passes -o - | opt -S -passes="$MID" -o "$work/mid.ll"
  for stage in O0 O1 mid; do
    if ! "$memssa" print --walker "$work/$stage.ll" | "$here/referee/referee" run "$work/$stage.ll" - >/dev/null; then
      echo "seed $seed fails at $stage"
      exit 1
    fi
  done
  held=$((held + 1))
  ((held % 25)) || echo "$held so far" >&2
done
echo "held on $held programs"
