"""How fast wasmtime runs unoptimised WebAssembly, with and without memssa in its pipeline."""

import argparse
import re
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from harness import best_of, cachegrind, execute, figures, print_table, wasm_bench, wasm_modules

SIDES = {"alone": "wasmtime alone", "helped": "with memssa", "lasting": "if memory lasts"}
HEADER = ["program", "pipeline", "instructions", "data accesses", "seconds"]
LEGEND = """
The counts are cachegrind's, for the whole process that loads and runs the compiled module. The seconds are those of the
program's `main`. The last row of a program is for `Optimizer::with_lasting_memory`."""


def rows(module: Path, runs: int, scratch: Path) -> Iterator[list[str]]:
    for side in SIDES:
        execute(wasm_bench(), "compile", module, side, scratch / side)
    counts = {side: cachegrind(scratch, wasm_bench(), "run", side) for side in SIDES}
    if any(it.output != counts["alone"].output for it in counts.values()):
        sys.exit(f"{module.stem} prints something else with memssa")

    def seconds(side: str) -> float:
        return figures(execute(wasm_bench(), "run", scratch / side).stderr)["seconds"]

    times = best_of(runs, lambda: {side: seconds(side) for side in SIDES})
    found = {side: (counts[side].instructions, counts[side].accesses, times[side]) for side in SIDES}
    alone = found.pop("alone")
    yield [module.stem, SIDES["alone"], f"{alone[0]:,}", f"{alone[1]:,}", f"{alone[2]:.3f}"]
    for side, helped in found.items():
        yield ["", SIDES[side], *(f"{new / old - 1:+.1%}" for new, old in zip(helped, alone, strict=True))]


def run(args: argparse.Namespace) -> None:
    # sql.js needs JavaScript around it.
    modules = [module for module in wasm_modules(args.only) if re.fullmatch("lua|sqlite", module.stem)]
    with tempfile.TemporaryDirectory() as scratch:
        print_table(HEADER, (row for module in modules for row in rows(module, args.runs, Path(scratch))))
    print(LEGEND)
