"""The instructions that programs execute when clang has the plugin, and its share of the compile time."""

import argparse
import os
import re
import resource
import sys
import tempfile
from pathlib import Path

from harness import ROOT, corpus, execute, print_table

LEGEND = """
Each file is compiled by `clang-22 -O2`, and cachegrind counts the instructions that the program executes.
`last` runs the pass after all of -O2 instead. The share is the pass's CPU time over that of the whole compiler."""


def plugin() -> Path:
    """$MEMSSA_PLUGIN, or else a fresh release build."""
    if given := os.environ.get("MEMSSA_PLUGIN"):
        return Path(given)
    execute("cargo", "build", "--release", "-p", "memssa-plugin", "--manifest-path", ROOT / "Cargo.toml")
    return ROOT / "target/release/libmemssa_plugin.so"


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def pass_seconds(report: str) -> float:
    """User and system time, which is the column before the wall time in clang's `-ftime-report`."""
    return sum(map(float, re.findall(r"([\d.]+) \([^)]*\) +[\d.]+ \([^)]*\) +memssa$", report, re.MULTILINE)))


def executed(objects: Path) -> tuple[int, str]:
    """Link and run a folder of objects. Gives the count of instructions, and the output."""
    program = objects.with_name("program")
    execute("clang++-22", *sorted(objects.iterdir()), "-lm", "-o", program)
    done = execute("valgrind", "--tool=cachegrind", "--cache-sim=no", f"--cachegrind-out-file={program}.out", program)
    return int(re.findall(r"I +refs: +([\d,]+)", done.stderr)[0].replace(",", "")), done.stdout


def measure(module: Path, library: Path, folder: Path) -> list[str]:
    plain, early, last = variants = [folder / name for name in ("plain", "early", "last")]
    for variant in variants:
        variant.mkdir()
    clang, optimised, ours, total = ("clang-22", "-w", "-O2", "-c"), folder / "optimised.bc", 0.0, 0.0
    # The corpus keeps the front end's output for each file of a `mid` module.
    for file in sorted((module.parent / "scratch" / module.stem).glob("*.bc")):
        name, start = f"{file.stem}.o", cpu_seconds()
        timed = execute(*clang, "-ftime-report", f"-fpass-plugin={library}", file, "-o", early / name)
        ours += pass_seconds(timed.stderr)
        total += cpu_seconds() - start
        execute(*clang, "-emit-llvm", file, "-o", optimised)
        execute(*clang, "-Xclang", "-disable-llvm-passes", optimised, "-o", plain / name)
        execute("opt-22", f"-load-pass-plugin={library}", "-passes=memssa", optimised, "-o", optimised)
        execute(*clang, "-Xclang", "-disable-llvm-passes", optimised, "-o", last / name)
    (base, expected), *others = map(executed, variants)
    if any(output != expected for _, output in others):
        sys.exit(f"{module.stem} prints something else with the plugin")
    changes = (f"{count / base - 1:+.2%}" for count, _ in others)
    return [module.stem.removesuffix(".mid"), f"{base / 1e6:,.0f}", *changes, f"{ours / total:.1%}"]


def run(args: argparse.Namespace) -> None:
    library = plugin()

    def row(module: Path) -> list[str]:
        with tempfile.TemporaryDirectory() as scratch:
            return measure(module, library, Path(scratch))

    rows = (row(module) for module in corpus(args.only) if module.stem.endswith(".mid"))
    print_table(["program", "millions without", "with the plugin", "last", "share of compile time"], rows)
    print(LEGEND)
