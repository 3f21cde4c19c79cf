"""Speed of the updater: against LLVM's, as functions grow, and against a rebuild."""

import argparse
import tempfile
from functools import partial
from pathlib import Path

from harness import (
    HARD_SHAPES,
    REFEREE,
    SHAPES,
    Figures,
    best_of,
    corpus,
    execute,
    figures,
    library,
    print_ratios,
    print_table,
    shape_names,
    write_shape,
)

SIZES = (10_000, 100_000)
KINDS = ("loads", "stores", "calls", "addresses", "rewriter")
FLOW_EDITS = ("split_block", "merge", "split_edge", "remove_edge", "add_edge")

STORES = """
LLVM's seconds over ours to remove and insert again each store. `fresh` starts from a new graph, as LLVM does; `asked`
from one whose walker has answered every load, and whose index must be kept in step.
"""
ROUNDS = """
Milliseconds for 10,000 rounds of removing a random marked store, inserting it again and asking for its load's clobber.
"""
ALTERNATING = """
Growth in time from N = 10,000 to 100,000, when each instruction of a kind is moved up and down, copied and removed,
with a query after every edit. `rewriter` asks about each load, copies it, hoists it and gives it an address.
`side_exits` is left out: moving one of its N calls changes the defining access of all the later ones.
"""
FLOW = """
A rebuild's seconds over those of one edit at a random branch. `batch` splits an edge of every branch at once."""


def stores(module: Path, runs: int) -> Figures:
    seconds = best_of(runs, lambda: figures(execute(REFEREE, "edits", module).stdout) | library("stores", module))
    return {f"`{name}`": seconds["edits"] / seconds[name] for name in ("fresh", "asked")}


def rounds(shape: str, runs: int) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        modules = {str(size): write_shape(SHAPES, shape, size, Path(folder)) for size in SIZES}
        small, large = best_of(runs, lambda: {n: library("rounds", at)["rounds"] for n, at in modules.items()}).values()
    return [shape, f"{small * 1000:.1f}", f"{large * 1000:.1f}", f"{large / small:.2f}x"]


def alternating(shape: str, runs: int) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        modules = [write_shape(HARD_SHAPES, shape, size, Path(folder)) for size in SIZES]
        small, large = (best_of(runs, partial(library, "alternating", module)) for module in modules)
    return [shape, *(f"{large[kind] / small[kind]:.1f}x" if kind in small else "" for kind in KINDS)]


def flow(module: Path, runs: int) -> Figures:
    seconds = best_of(runs, partial(library, "flow", module))
    singles = {name.replace("_", " "): seconds["rebuild"] / seconds[name] for name in FLOW_EDITS}
    return singles | {"`batch`": seconds["batch_rebuild"] / seconds["batch"]}


def run(args: argparse.Namespace) -> None:
    shapes = shape_names(SHAPES, args.only)
    if shapes:
        print_table(["shape", *(f"N = {size:,}" for size in SIZES), "growth"], (rounds(s, args.runs) for s in shapes))
        print(ROUNDS)
    hard_shapes = shape_names(HARD_SHAPES, args.only)
    if hard_shapes:
        rows = (alternating(shape, args.runs) for shape in hard_shapes if shape != "side_exits")
        print_table(["shape", *KINDS], rows)
        print(ALTERNATING)
    if not hard_shapes or not args.only:
        for measure, legend in ((stores, STORES), (flow, FLOW)):
            print_ratios("module", {module.stem: measure(module, args.runs) for module in corpus(args.only)})
            print(legend)
