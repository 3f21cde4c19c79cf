#!/usr/bin/env bash
# torture.sh [REGEX]: run GCC's c-torture programs before and after `$MEMSSA opt`, and fail if any differs.
# REGEX picks programs by path. $MEMSSA_TORTURE (default target/torture) keeps the sources, and the modules of each fault.
#
# Stages: raw is the front end's output, mid is the corpus's mid stage, and O2 is all of -O2. midO2 is our output for mid
# after LLVM's -O2, which acts on any wrong flag or metadata that we left.
# If $MEMSSA_PLUGIN names the plugin, the only stage is plugin: all of -O2, without it and with it.
# Prints a line for each program and stage: unchanged, ok, skipped (it fails without us too) or FAULT and its kind.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
plugin=${MEMSSA_PLUGIN:+$(realpath -e "$MEMSSA_PLUGIN")}
[ -n "$plugin" ] || memssa=$(realpath -e "${MEMSSA:-$here/../target/release/memssa}")
out=$(realpath -m "${MEMSSA_TORTURE:-$here/../target/torture}")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
# shellcheck source=tools/corpus/stages.sh
. "$here/corpus/stages.sh"
need clang-22 llvm-22 xz-utils

# The programs are under the GPL, so they are fetched and never committed.
fetch() {
  apt-get download -qq gcc-12-source
  dpkg-deb --fsys-tarfile gcc-12-source*.deb | tar -xO --wildcards '*/gcc-12.*.tar.xz' |
    tar -xJ --strip-components=4 --wildcards '*/gcc/testsuite/gcc.c-torture/execute'
  mkdir -p "$out"
  mv execute "$out/"
}

# compile SOURCE: write raw.ll, with those of the program's own options that change its meaning.
compile() {
  local options
  mapfile -t options < <(grep -aoE -- '-f(wrapv|no-strict-aliasing|no-strict-overflow|gnu89-inline)' "$1")
  timeout 60 clang -std=gnu99 -w -Wno-implicit-int -Wno-implicit-function-declaration -Wno-int-conversion \
    -Wno-incompatible-pointer-types -Wno-return-mismatch "${options[@]}" \
    -g -O2 -Xclang -disable-llvm-passes -S -emit-llvm "$1" -o raw.ll
}

# run MODULE SECONDS: succeed if the program does within that CPU time, and leave what it prints in MODULE.txt.
run() { (ulimit -c 0 -t "$2" && timeout $((4 * $2)) lli -O0 -jit-kind=orc "$1" >"$1.txt" </dev/null); } 2>log

# report STAGE VERDICT
report() { echo "$2 $1 $name" | tee -a verdicts; }

# fault STAGE KIND MODULE: report it, and keep the input and the messages.
fault() {
  report "$1" "FAULT-$2"
  mkdir -p "$out/faults"
  cp "$3" "$out/faults/${name//\//-}.$1.ll"
  cp log "$out/faults/${name//\//-}.$1.log"
}

# judge STAGE BEFORE AFTER
judge() {
  if ! run "$2" 5; then
    report "$1" skipped
  elif ! run "$3" 20; then
    fault "$1" fails "$2"
  elif cmp -s "$2.txt" "$3.txt"; then
    report "$1" ok
  elif mv "$2.txt" first.txt && run "$2" 20 && ! cmp -s first.txt "$2.txt"; then
    # It prints something different each time, such as an address.
    report "$1" skipped
  else
    diff first.txt "$3.txt" >log || true
    fault "$1" differs "$2"
  fi
}

# check STAGE PASSES: make that stage from raw.ll, optimise it and judge the result.
check() {
  if ! timeout 60 opt -S -passes="$2" raw.ll -o before.ll 2>log; then
    report "$1" skipped
  elif ! timeout 60 "$memssa" opt -j1 --verify-each before.ll >after.ll 2>log; then
    fault "$1" opt before.ll
  elif cmp -s before.ll after.ll; then
    report "$1" unchanged
  elif ! opt -passes=verify -disable-output after.ll 2>log || [ -s log ]; then
    # LLVM cannot always read what it has written itself.
    if opt -passes=verify -disable-output before.ll 2>/dev/null; then fault "$1" invalid before.ll; else report "$1" skipped; fi
  else
    judge "$1" before.ll after.ll
    [ "$1" = mid ] || return 0
    if ! timeout 60 opt -S -O2 before.ll -o before.O2.ll 2>log; then
      report midO2 skipped
    elif ! timeout 120 opt -S -O2 after.ll -o after.O2.ll 2>log; then
      fault midO2 invalid before.ll
    else
      judge midO2 before.O2.ll after.O2.ll
    fi
  fi
}

check_plugin() {
  if ! timeout 60 opt -S -O2 raw.ll -o before.ll 2>log; then
    report plugin skipped
  elif ! timeout 120 opt -S -O2 -load-pass-plugin="$plugin" raw.ll -o after.ll 2>log; then
    fault plugin opt raw.ll
  elif cmp -s before.ll after.ll; then
    report plugin unchanged
  else
    judge plugin before.ll after.ll
  fi
}

cd "$work"
[ -d "$out/execute" ] || fetch
# Those in builtins/ need a driver and a library of their own.
mapfile -t names < <(find "$out/execute" -name builtins -prune -o -name '*.c' -printf '%P\n' | grep -E -- "${1:-}" | sort)
touch verdicts
for name in "${names[@]}"; do
  if ! compile "$out/execute/$name" 2>log; then
    report compile skipped
  elif [ -n "$plugin" ]; then
    check_plugin
  else
    check raw verify
    check mid "$MID"
    check O2 'default<O2>'
  fi
done

echo "${#names[@]} programs:"
cut -d' ' -f1 verdicts | sort | uniq -c
if grep -q ^FAULT verdicts; then
  echo "the faults are in $out/faults" >&2
  exit 1
elif ! grep -q ^ok verdicts; then
  echo "no program was changed and run, so nothing was checked" >&2
  exit 1
fi
