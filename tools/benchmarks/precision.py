"""How many answers are stronger and weaker than LLVM's."""

import argparse
import re
from collections.abc import Collection
from pathlib import Path

from harness import REFEREE, Figures, corpus, execute, figures, memssa, print_table

KINDS = ("loads", "calls", "defs")
VERDICTS = ("stronger", "weaker", "new")
LEGEND = """
`calls` are the calls that only read. Defs are compared with LLVM's type tags off, because a store may change the type
of memory. `new` counts the further answers that are weaker only because LLVM takes `operator new` to write nothing."""


def compare(module: Path) -> Figures:
    listing = execute(memssa(), "print", "--walker", module).stdout

    def judge(*options: str) -> Figures:
        return figures(execute(REFEREE, "compare", module, "-", "--walker", *options, stdin=listing).stdout)

    def judge_all(*options: str) -> Figures:
        untagged = judge(*options, "-enable-tbaa=false")
        return judge(*options) | {name: count for name, count in untagged.items() if name.endswith("defs")}

    counts = judge_all()
    without_new = judge_all("--opaque-new") if re.search("@_Zn[wa]", listing) else counts
    others = {f"weaker_{kind}": without_new[f"weaker_{kind}"] for kind in KINDS}
    due_to_new = {f"new_{kind}": counts[f"weaker_{kind}"] - others[f"weaker_{kind}"] for kind in KINDS}
    return counts | others | due_to_new


def row(name: str, pool: Collection[Figures]) -> list[str]:
    cells = [name]
    for kind in KINDS:
        total = sum(one[kind] for one in pool)
        counts = (sum(one[f"{verdict}_{kind}"] for one in pool) for verdict in VERDICTS)
        cells += [f"{total:,.0f}", *(f"{count:,.0f} ({count / max(total, 1):.2%})" for count in counts)]
    return cells


def run(args: argparse.Namespace) -> None:
    results = {module.stem: compare(module) for module in corpus(args.only)}
    pools = {name: [counts] for name, counts in results.items()} | {
        "**optimised**": [counts for name, counts in results.items() if not name.endswith("O0")],
        "**`O0`**": [counts for name, counts in results.items() if name.endswith("O0")],
        "**all**": list(results.values()),
    }
    header = ["module", *(title for kind in KINDS for title in (kind, *VERDICTS))]
    print_table(header, (row(name, pool) for name, pool in pools.items() if pool))
    print(LEGEND)
