"""Speed and memory of `memssa print` on bitcode, against LLVM's MemorySSA on the same bitcode."""

import argparse
import re
import sys
import tempfile
from functools import partial
from pathlib import Path

from harness import REFEREE, Figures, best_of, corpus, execute, figures, memssa, peak_megabytes, print_ratios

LEGEND = """
LLVM's seconds over ours. `-j1` and `-j2` set our whole process, printing included, against LLVM's parse, dominators,
build and uses. `peak memory` is ours, with the default threads, over that of `opt`, so lower is better."""

# Bitcode is printed without the comments on labels, and has other numbers for metadata and groups of attributes.
INCIDENTAL = re.compile(r" +; (preds =|No predecessors).*|(?<=[!#])\d+")


def essential(text: str) -> str:
    """Those numbers also shift the place at which `why` cuts off a long instruction."""
    return re.sub(r'("instruction": ?"(?:[^"\\]|\\.){150})(?:[^"\\]|\\.)*', r"\1", INCIDENTAL.sub("", text))


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--check", action="store_true", help="only check that `print` and `why` say the same for the text of llvm-dis"
    )


def measure(module: Path) -> Figures:
    llvm = figures(execute(REFEREE, "time", "--uses-only", module).stdout)
    ours = {jobs: execute(memssa(), "print", jobs, module, keep_output=False).seconds for jobs in ("-j1", "-j2")}
    return {"llvm": llvm["parse"] + llvm["dominators"] + llvm["build"] + llvm["uses"], **ours}


def ratios(module: Path, runs: int) -> Figures:
    seconds = best_of(runs, partial(measure, module))
    opt = peak_megabytes("opt-22", "-passes=require<memoryssa>", "-disable-output", module)
    return {
        "`-j1`": seconds["llvm"] / seconds["-j1"],
        "`-j2`": seconds["llvm"] / seconds["-j2"],
        "peak memory": peak_megabytes(memssa(), "print", module) / opt,
    }


def check(module: Path) -> None:
    text = module.with_suffix(".ll")
    execute("llvm-dis-22", module, "-o", text)
    for command in (["print", "--walker"], ["why", "--top", "0", "--format", "json"]):
        ours, theirs = (execute(memssa(), *command, file).stdout.replace(str(file), "") for file in (module, text))
        if essential(ours) != essential(theirs):
            sys.exit(f"{module.stem}: `{command[0]}` differs between bitcode and text")
    print(f"{module.stem}: the same", flush=True)


def run(args: argparse.Namespace) -> None:
    rows = {}
    for text in corpus(args.only):
        with tempfile.TemporaryDirectory() as folder:
            module = Path(folder, f"{text.stem}.bc")
            execute("llvm-as-22", text, "-o", module)
            if args.check:
                check(module)
            else:
                rows[text.stem] = ratios(module, args.runs)
    if rows:
        print_ratios("module", rows)
        print(LEGEND)
