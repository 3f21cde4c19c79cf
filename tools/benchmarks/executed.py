"""The instructions and data accesses that fully optimised programs execute, before and after `memssa opt`."""

import argparse
import hashlib
import statistics
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from harness import (
    FIXED_SEED,
    Run,
    cachegrind,
    corpus_folder,
    execute,
    kept_run,
    memssa,
    print_table,
    program,
    program_names,
)

COMPILE = ("clang++-22", "-w", "-O2", "-Xclang", "-disable-llvm-passes", "-fPIC")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--passes", metavar="LIST", help="run these passes instead of the default ones")


def measure(module: Path, cache: Path) -> Run:
    """Compile and run a module, unless `cache` has the profile of one with the same text."""
    kept = cache / hashlib.sha256(module.read_bytes()).hexdigest()[:16]
    if earlier := kept_run(kept):
        return earlier
    kept.mkdir(parents=True, exist_ok=True)
    execute(*COMPILE, module, "-x", "c", FIXED_SEED, "-lm", "-o", kept / "program")
    return cachegrind(kept, "./program")


def compare(name: str, options: list[str]) -> tuple[Run, Run]:
    folder, module = corpus_folder() / "programs", program(name)
    with tempfile.TemporaryDirectory() as scratch:
        result = Path(scratch) / module.name
        execute(memssa(), "opt", module, *options, "-o", result)
        before, after = (measure(it, folder / "runs" / name) for it in (module, result))
    if before.output != after.output:
        sys.exit(f"{name} prints something else after memssa opt")
    return before, after


def rows(names: list[str], options: list[str]) -> Iterator[list[str]]:
    instructions, accesses = [], []
    for name in names:
        before, after = compare(name, options)
        instructions.append(after.instructions / before.instructions)
        accesses.append(after.accesses / before.accesses)
        changes = (f"{ratios[-1] - 1:+.2%}" for ratios in (instructions, accesses))
        yield [name, f"{before.instructions:,}", next(changes), f"{before.accesses:,}", next(changes)]
    changes = (f"{statistics.geometric_mean(ratios) - 1:+.2%}" for ratios in (instructions, accesses))
    yield ["**geometric mean**", "", next(changes), "", next(changes)]


def run(args: argparse.Namespace) -> None:
    names = program_names(args.only)
    options = ["--passes", args.passes] if args.passes else []
    print_table(["program", "instructions", "after `opt`", "data accesses", "after `opt`"], rows(names, options))
