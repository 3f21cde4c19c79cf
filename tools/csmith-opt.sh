#!/usr/bin/env bash
# csmith-opt.sh SEED COUNT: check that COUNT random programs, from SEED on, print the same after `$MEMSSA opt`.
# Each is optimised as the front end leaves it and at the corpus's mid stage.
set -euo pipefail
# shellcheck source=tools/csmith-programs.sh
. "$(dirname "$0")/csmith-programs.sh"

prints_the_same() {
  for stage in raw mid; do
    if ! "$memssa" opt -j1 --verify-each "$work/$stage.ll" -o "$work/out.ll" 2>"$work/log" ||
      [ "$(run 60 out)" != "$expected" ]; then
      cat "$work/log"
      fail "$stage"
    fi
  done
}

each_program "$1" "$2" prints_the_same
