"""Exactness, growth and speed of `memssa print` on huge generated functions."""

import argparse
import re
import sys
import tempfile
from functools import partial
from pathlib import Path

from harness import (
    HARD_SHAPES,
    REFEREE,
    Figures,
    best_of,
    execute,
    figures,
    memssa,
    peak_megabytes,
    print_table,
    shape_names,
    write_shape,
)

MARK = 1_000_000_000
LEGEND = """
Every answer matched its key, with and without `--walker`. Growth is from N = {small:,} to {large:,}, at `-j1`, and is
the worse of the two modes. The last column is LLVM's parse, dominators, build and uses at its default step limit, over
our whole process."""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--size", type=int, default=100_000, metavar="N", help="the larger size (default: 100000)")
    parser.add_argument("--check", action="store_true", help="time nothing; check the key and the plain walker")
    parser.add_argument("--alone", action="store_true", help="leave LLVM out")


def wrong_answers(listing: str) -> list[str]:
    """The loads of `@f` whose clobber is not the one that their name calls for."""
    numbers: dict[str, str] = {}
    answers: list[tuple[str, str, str]] = []
    label = note = ""
    for line in listing[listing.index("@f(") :].splitlines():
        if found := re.match(r"; (\d+) = MemoryPhi", line):
            numbers[label] = found[1]
        elif line.startswith("; "):
            note = line
        elif found := re.match(r"(\w+):", line):
            label = found[1]
        elif (found := re.match(r"  store i\d+ (\d{10}),", line)) and int(found[1]) >= MARK:
            numbers[f"v{int(found[1]) - MARK}"] = note.split()[1]
        elif found := re.match(r"  %(?:phi\.(\w+)|(v\d+))\S* = load", line):
            answer = re.search(r"clobbered by (\w+)", note) or re.search(r"MemoryUse\((\w+)", note)
            answers.append((line, found[1] or found[2], answer[1] if answer else ""))
    return [line for line, key, answer in answers if numbers.get(key) != answer] if answers else ["no load at all"]


def generate(folder: Path, name: str, size: int) -> Path:
    """Write a shape and check the answers for it."""
    path = write_shape(HARD_SHAPES, name, size, folder)
    for options in ([], ["--walker"]):
        if wrong := wrong_answers(execute(memssa(), "print", *options, path).stdout):
            sys.exit(f"{name} at N = {size}: {len(wrong)} wrong answers, the first for{wrong[0]}")
    return path


def measure(small: Path, large: Path) -> Figures:
    return {
        f"{size} {mode}": execute(memssa(), "print", "-j1", *options, path, keep_output=False).seconds
        for size, path in (("small", small), ("large", large))
        for mode, options in (("uses", []), ("defs", ["--walker"]))
    }


def row(folder: Path, name: str, args: argparse.Namespace) -> list[str]:
    small, large = generate(folder, name, args.size // 10), generate(folder, name, args.size)
    seconds = best_of(args.runs, partial(measure, small, large))
    growth = max(seconds[f"large {mode}"] / seconds[f"small {mode}"] for mode in ("uses", "defs"))
    commands = (["print", "-j1"], ["print", "-j1", "--walker"])
    memory = max(peak_megabytes(memssa(), *it, large) / peak_megabytes(memssa(), *it, small) for it in commands)
    cells = [name, f"{seconds['large uses']:.3f}", f"{seconds['large defs']:.3f}", f"{growth:.1f}x", f"{memory:.1f}x"]
    if args.alone:
        return [*cells, ""]
    try:
        llvm = figures(execute("timeout", "60", REFEREE, "time", "--uses-only", large).stdout)
    except SystemExit:
        return [*cells, "crashes or takes over 60 s"]
    whole = sum(llvm[phase] for phase in ("parse", "dominators", "build", "uses"))
    return [*cells, f"{whole / seconds['large uses']:.1f}x"]


def run(args: argparse.Namespace) -> None:
    names = shape_names(HARD_SHAPES, args.only)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        if args.check:
            for name in names:
                print(name, execute(memssa(), "verify", generate(folder, name, args.size)).stdout, end="")
            return
        header = ["shape", "seconds", "`--walker`", "time growth", "memory growth", "against LLVM"]
        print_table(header, (row(folder, name, args) for name in names))
    print(LEGEND.format(small=args.size // 10, large=args.size))
