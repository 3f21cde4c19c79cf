#!/usr/bin/env bash
# csmith.sh SEED COUNT: check the answers of $MEMSSA while COUNT random programs run, from SEED on.
# Each is checked at -O1 and at the corpus's mid and O0 stages.
set -euo pipefail
# shellcheck source=tools/csmith-programs.sh
. "$(dirname "$0")/csmith-programs.sh"

answers_hold() {
  compile O0 -O0
  compile O1 -O1
  for stage in O0 O1 mid; do
    "$memssa" print --walker "$work/$stage.ll" | "$here/referee/referee" run "$work/$stage.ll" - >/dev/null || fail "$stage"
  done
}

each_program "$1" "$2" answers_hold
