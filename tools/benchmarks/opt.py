"""What `memssa opt` leaves, and its speed, against LLVM's passes that use MemorySSA."""

import argparse
import re
import statistics
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from harness import (
    HARD_SHAPES,
    PIPELINE,
    Figures,
    best_of,
    corpus,
    execute,
    front_end_files,
    memssa,
    print_table,
    shape_names,
    write_shape,
)

SIZES = (10_000, 100_000)
LEGEND = f"""
Counts are slots / copies / loads / stores. LLVM is `opt-22 -S '{PIPELINE}'`.
The last column is its whole process over ours at `-j1`. A `raw` module is the front end's output for a `mid` one."""
COUNTED = (rb"^ +%\S+ = alloca ", rb"call void @llvm\.mem(?:cpy|move)\.", rb"^ +%\S+ = load ", rb"^ +store ")


def configure(parser: argparse.ArgumentParser) -> None:
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--shapes", action="store_true", help="time the growth on huge generated functions")
    mode.add_argument("--check", action="store_true", help="time nothing; link each result and compare its output")
    parser.add_argument("--levels", default="0,2", metavar="LIST", help="the -O levels to link at (default: 0,2)")


def optimise(module: Path, result: Path) -> float:
    return execute(memssa(), "opt", "-j1", module, "-o", result).seconds


def counts(module: Path) -> str:
    text = module.read_bytes()
    return " / ".join(f"{len(re.findall(line, text, re.MULTILINE)):,}" for line in COUNTED)


def inputs(only: str, folder: Path) -> Iterator[Path]:
    """The corpus and the `raw` modules, but not `sqlite.O0`, whose `optnone` functions both sides skip."""
    for module in corpus():
        raw = folder / module.name.replace(".mid.", ".raw.")
        if module.stem.endswith(".mid") and re.search(only, raw.stem):
            execute("llvm-link-22", "-S", *front_end_files(module), "-o", raw)
            yield raw
        if module.stem != "sqlite.O0" and re.search(only, module.stem):
            yield module


def compare(modules: list[Path], folder: Path, runs: int) -> None:
    ours, theirs = folder / "ours.ll", folder / "theirs.ll"

    def measure(module: Path) -> Figures:
        return {"ours": optimise(module, ours), "llvm": execute("opt-22", "-S", PIPELINE, module, "-o", theirs).seconds}

    rows, ratios = [], []
    for module in modules:
        seconds = best_of(runs, partial(measure, module))
        ratio = seconds["llvm"] / seconds["ours"]
        ratios.append(ratio)
        rows.append([module.stem, counts(module), counts(theirs), counts(ours), f"{ratio:.2f}x"])
    rows.append(["**geometric mean**", "", "", "", f"{statistics.geometric_mean(ratios):.2f}x"])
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
    modules = [write_shape(HARD_SHAPES, name, size, folder) for size in SIZES]
    seconds = best_of(runs, lambda: {module.stem: optimise(module, folder / "out.ll") for module in modules})
    small, large = seconds.values()
    return [name, f"{small:.3f}", f"{large:.3f}", f"{large / small:.1f}x"]


def run(args: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        if args.shapes:
            rows = (growth(name, folder, args.runs) for name in shape_names(HARD_SHAPES, args.only))
            print_table(["shape", *(f"seconds at {size:,}" for size in SIZES), "growth"], rows)
        elif args.check:
            for module in inputs(args.only, folder):
                check(module, folder, args.levels.split(","))
        else:
            compare(list(inputs(args.only, folder)), folder, args.runs)
