"""How many of the stronger answers for a linked program its files get when they are given together."""

import argparse
import re
import tempfile
from collections import defaultdict
from pathlib import Path

from harness import REFEREE, corpus, execute, figures, front_end_files, memssa, print_table

# These infer no attributes, so each call has the same kind of access before and after linking.
PASSES = "-passes=function(sroa,simplifycfg,instcombine<no-verify-fixpoint>,loop(loop-rotate))"
LEGEND = """
The counts are loads whose answer is stronger than LLVM's. `referee run` held on the answers that `--with` gave."""


def listing(module: Path, *options: str | Path) -> str:
    return execute(memssa(), "print", *options, module).stdout


def stronger(module: Path, answers: str) -> int:
    return int(figures(execute(REFEREE, "compare", module, "-", stdin=answers).stdout)["stronger_loads"])


def functions(answers: str) -> list[tuple[str, str]]:
    """The name and the listing of each function. Linking adds a number to a name that is taken."""
    found = re.finditer(r"^define [^@]*@([\w.]+?)(?:\.\d+)?\(.*?^}\n", answers, re.MULTILINE | re.DOTALL)
    return [(function[1], function[0]) for function in found]


def row(module: Path, scratch: Path) -> list[str]:
    folder, linked = scratch / "files", scratch / "linked.bc"
    folder.mkdir()
    files = [folder / source.name for source in front_end_files(module)]
    for source, file in zip(front_end_files(module), files, strict=True):
        execute("opt-22", PASSES, source, "-o", file)
    execute("llvm-link-22", *files, "-o", linked)
    whole, parts = listing(linked), [listing(file, "--with", folder) for file in files]

    bodies = defaultdict(list)
    for name, body in functions("".join(parts)):
        bodies[name].append(body)
    joined = "".join(bodies[name].pop(0) for name, _ in functions(whole))
    execute(REFEREE, "run", linked, "-", stdin=joined)
    alone = sum(stronger(file, listing(file)) for file in files)
    together, once_linked = stronger(linked, joined), stronger(linked, whole)
    counts = (f"{count:,}" for count in (len(files), alone, together, once_linked))
    return [module.stem.removesuffix(".mid"), *counts, f"{together / once_linked:.1%}"]


def run(args: argparse.Namespace) -> None:
    def measure(module: Path) -> list[str]:
        with tempfile.TemporaryDirectory() as scratch:
            return row(module, Path(scratch))

    modules = [module for module in corpus(args.only) if module.stem in ("lua.mid", "zstd.mid")]
    print_table(["program", "files", "each alone", "`--with`", "linked", "share"], map(measure, modules))
    print(LEGEND)
