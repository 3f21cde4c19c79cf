"""Speed and memory of `memssa print` against LLVM's MemorySSA."""

import argparse
from functools import partial
from pathlib import Path

from harness import REFEREE, Figures, Finished, best_of, corpus, execute, figures, memssa, peak_megabytes, print_ratios

LEGEND = """
LLVM's seconds over ours. `-j1` and `-j2` set our whole process, printing included, against LLVM's parse, dominators,
build and uses. `analyse` leaves out reading and printing on both sides, and `--walker` adds the clobbers of all defs.
`peak memory` is ours, with the default threads, over that of `opt`, so lower is better."""


def measure(module: Path) -> Figures:
    def ours(*options: str) -> Finished:
        return execute(memssa(), "print", "--time-phases", *options, module, keep_output=False)

    llvm = figures(execute(REFEREE, "time", module).stdout)
    uses = llvm["dominators"] + llvm["build"] + llvm["uses"]
    single = ours("-j1")
    return {
        "llvm whole": llvm["parse"] + uses,
        "llvm uses": uses,
        "llvm defs": uses + llvm["defs"],
        "j1": single.seconds,
        "j2": ours("-j2").seconds,
        "uses": figures(single.stderr)["analyse"],
        "defs": figures(ours("-j1", "--walker").stderr)["analyse"],
    }


def ratios(module: Path, runs: int) -> Figures:
    seconds = best_of(runs, partial(measure, module))
    opt = peak_megabytes("opt-22", "-passes=require<memoryssa>", "-disable-output", module)
    return {
        "`-j1`": seconds["llvm whole"] / seconds["j1"],
        "`-j2`": seconds["llvm whole"] / seconds["j2"],
        "`analyse`": seconds["llvm uses"] / seconds["uses"],
        "`--walker`": seconds["llvm defs"] / seconds["defs"],
        "peak memory": peak_megabytes(memssa(), "print", module) / opt,
    }


def run(args: argparse.Namespace) -> None:
    print_ratios("module", {module.stem: ratios(module, args.runs) for module in corpus(args.only)})
    print(LEGEND)
