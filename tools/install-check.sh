#!/usr/bin/env bash
# install-check.sh [OPTION...]: installs the last commit in two ways, from its Git URL and from its
# packages, and runs the main job outside the checkout. The options go to `cargo install`.
set -euo pipefail
repository=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$scratch/target}
git clone --quiet "$repository" "$scratch/clone"
cd "$scratch"
cp clone/examples/counter.ll .

cargo install --locked --git "file://$scratch/clone" --root from-git memssa-cli "$@"

rm -f "$CARGO_TARGET_DIR"/package/*.crate
(cd clone && cargo package --workspace --exclude memssa-examples --no-verify --locked)
rm -rf clone
mkdir unpacked
patches=()
for package in "$CARGO_TARGET_DIR"/package/*.crate; do
  tar -xf "$package" -C unpacked
  folder=$(basename "$package" .crate)
  for file in LICENSE-MIT LICENSE-APACHE README.md; do
    test -s "unpacked/$folder/$file"
  done
  # Each package finds the others here, and not in a registry.
  patches+=(--config "patch.crates-io.${folder%-*}.path='$scratch/unpacked/$folder'")
done
cargo install --path unpacked/memssa-cli-* --root from-packages "${patches[@]}" "$@"

for root in from-git from-packages; do
  "$root/bin/memssa" print counter.ll --function deposit >listing
  grep -A1 -F '; MemoryUse(1)' listing | grep -F '%balance = load' >/dev/null
  "$root/bin/memssa" view counter.ll -o "$root.html"
  test -s "$root.html"
  echo "$root: the main job runs"
done
