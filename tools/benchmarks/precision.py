"""How many answers are stronger and weaker than LLVM's."""

import argparse
from collections.abc import Collection
from pathlib import Path

from harness import REFEREE, Figures, corpus, execute, figures, memssa, print_table

KINDS = ("loads", "calls", "defs")
LEGEND = """
`calls` are the calls that only read. Defs are compared with LLVM's type tags off, because a store may change the type
of memory."""


def compare(module: Path) -> Figures:
    listing = execute(memssa(), "print", "--walker", module).stdout

    def judge(*options: str) -> Figures:
        return figures(execute(REFEREE, "compare", module, "-", "--walker", *options, stdin=listing).stdout)

    return judge() | {name: count for name, count in judge("-enable-tbaa=false").items() if name.endswith("defs")}


def row(name: str, pool: Collection[Figures]) -> list[str]:
    cells = [name]
    for kind in KINDS:
        total, *counts = (sum(one[key] for one in pool) for key in (kind, f"stronger_{kind}", f"weaker_{kind}"))
        cells += [f"{total:,.0f}", *(f"{count:,.0f} ({count / max(total, 1):.2%})" for count in counts)]
    return cells


def run(args: argparse.Namespace) -> None:
    results = {module.stem: compare(module) for module in corpus(args.only)}
    pools = {name: [counts] for name, counts in results.items()} | {
        "**optimised**": [counts for name, counts in results.items() if not name.endswith("O0")],
        "**`O0`**": [counts for name, counts in results.items() if name.endswith("O0")],
        "**all**": list(results.values()),
    }
    header = ["module", *(title for kind in KINDS for title in (kind, "stronger", "weaker"))]
    print_table(header, (row(name, pool) for name, pool in pools.items() if pool))
    print(LEGEND)
