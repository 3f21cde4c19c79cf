"""What `memssa opt` leaves, and its speed, against LLVM's passes that use MemorySSA."""

import argparse
import re
import statistics
import sys
import tempfile
from functools import partial
from pathlib import Path

from harness import PIPELINE, SHAPES, Figures, best_of, corpus, execute, memssa, print_table, shape_names, write_shape

SIZES = (10_000, 100_000)
LEGEND = f"""
Counts are loads / stores. LLVM is `opt-22 -S '{PIPELINE}'`.
The last column is its whole process over ours at `-j1`."""


def configure(parser: argparse.ArgumentParser) -> None:
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--shapes", action="store_true", help="time the growth on huge generated functions")
    mode.add_argument("--check", action="store_true", help="time nothing; link each result and compare its output")
    parser.add_argument("--levels", default="0,2", metavar="LIST", help="the -O levels to link at (default: 0,2)")


def optimise(module: Path, result: Path) -> float:
    return execute(memssa(), "opt", "-j1", module, "-o", result).seconds


def counts(module: Path) -> str:
    text = module.read_bytes()
    loads, stores = (len(re.findall(line, text, re.MULTILINE)) for line in (rb"^ +%\S+ = load ", rb"^ +store "))
    return f"{loads:,} / {stores:,}"


def compare(modules: list[Path], folder: Path, runs: int) -> None:
    ours, theirs = folder / "ours.ll", folder / "theirs.ll"

    def measure(module: Path) -> Figures:
        return {"ours": optimise(module, ours), "llvm": execute("opt-22", "-S", PIPELINE, module, "-o", theirs).seconds}

    rows, ratios = [], []
    for module in modules:
        seconds = best_of(runs, partial(measure, module))
        ratio = seconds["llvm"] / seconds["ours"]
        ratios += [ratio] * module.stem.endswith(".mid")
        rows.append([module.stem, counts(module), counts(theirs), counts(ours), f"{ratio:.2f}x"])
    if ratios:
        rows.append(["**geometric mean of `mid`**", "", "", "", f"{statistics.geometric_mean(ratios):.2f}x"])
    print_table(["module", "input", "LLVM leaves", "we leave", "speed"], rows)
    print(LEGEND)


def check(module: Path, folder: Path, levels: list[str]) -> None:
    def output(program: Path, level: str) -> str:
        execute("clang++-22", "-w", f"-O{level}", program, "-lm", "-o", folder / "program")
        return execute(folder / "program").stdout

    result = folder / "result.ll"
    optimise(module, result)
    execute("opt-22", "-passes=verify", "-disable-output", result)
    expected = output(module, "0")
    for level in levels:
        if output(result, level) != expected:
            sys.exit(f"{module.stem} prints something else at -O{level}")
    print(f"{module.stem} prints the same at -O{' and -O'.join(levels)}", flush=True)


def growth(name: str, folder: Path, runs: int) -> list[str]:
    modules = [write_shape(SHAPES, name, size, folder) for size in SIZES]
    seconds = best_of(runs, lambda: {module.stem: optimise(module, folder / "out.ll") for module in modules})
    small, large = seconds.values()
    return [name, f"{small:.3f}", f"{large:.3f}", f"{large / small:.1f}x"]


def run(args: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        if args.shapes:
            rows = (growth(name, folder, args.runs) for name in shape_names(SHAPES, args.only))
            print_table(["shape", *(f"seconds at {size:,}" for size in SIZES), "growth"], rows)
        elif args.check:
            for module in corpus(args.only):
                check(module, folder, args.levels.split(","))
        else:
            compare([module for module in corpus(args.only) if not module.stem.endswith("O0")], folder, args.runs)
