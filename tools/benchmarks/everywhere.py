"""Whole processes beside `opt`, on inputs that nothing is tuned to."""

import argparse
import os
import re
from functools import partial
from pathlib import Path

from harness import REFEREE, ROOT, Figures, Word, best_of, corpus, execute, figures, memssa, print_table

PIPELINE = "function(early-cse<memssa>,loop-mssa(licm),gvn,dse)"
# Each job: our arguments, and those of `opt` for the same work.
JOBS: dict[str, tuple[list[str], list[str]]] = {
    "`verify --cheap`": (["verify", "--cheap"], ["-passes=verify<memoryssa>", "-disable-output"]),
    "`opt`": (["opt"], [f"-passes={PIPELINE}", "-S"]),
    "`scop`": (["scop"], ["-passes=polly-custom<scops>", "-disable-output"]),
}
ALONE = {"`stats`": ["stats"], "JSON": ["print", "--format", "json"], "`why`": ["why"], "`view`": ["view", "-o"]}
# A larger input is measured once, and `opt` gets this many seconds for it.
LARGE, PATIENCE = 20_000_000, 30
LEGEND = f"""
The peer's seconds over ours, at `-j1` unless it says otherwise. For `print` the peer is LLVM's parse, dominators,
build and uses without start-up or printing, except on `tiny`, where it is the whole `opt` process. `>` marks a peer
that was stopped after {PATIENCE} s. The second table has no peer, and gives our seconds at `-j2`."""


def inputs(only: str) -> list[Path]:
    folder = Path(os.environ.get("MEMSSA_OTHERS", ROOT / "target/others"))
    execute(ROOT / "tools/corpus/others.sh", folder, corpus()[0].parent)
    found = [path for path in folder.glob("*.ll") if re.search(only, path.stem)]
    return sorted(found, key=lambda path: path.stat().st_size)


def ours(*words: Word) -> float:
    return execute(memssa(), *words, keep_output=False).seconds


def theirs(*words: Word) -> float:
    stop = f'timeout {PATIENCE} opt-22 "$@"; status=$?; [ $status = 124 ] || exit $status'
    return execute("sh", "-c", stop, "sh", *words, keep_output=False).seconds


def measure(path: Path) -> Figures:
    if path.stem == "tiny":
        peer = theirs("-passes=print<memoryssa>", "-disable-output", path)
    else:
        llvm = figures(execute(REFEREE, "time", "--uses-only", path).stdout)
        peer = sum(llvm[phase] for phase in ("parse", "dominators", "build", "uses"))
    seconds = {"`print`": ours("print", "-j1", path), "`print -j2`": ours("print", "-j2", path)}
    seconds |= {f"peer {job}": peer for job in seconds}
    for job, (our_words, their_words) in JOBS.items():
        seconds |= {job: ours(*our_words, "-j1", path), f"peer {job}": theirs(*their_words, path)}
    return seconds


def ratios(path: Path, runs: int) -> list[str]:
    size = path.stat().st_size
    seconds = best_of(1 if size > LARGE else runs, partial(measure, path))
    cells = [path.stem, f"{size / 1e6:.1f}"]
    for job in ("`print`", "`print -j2`", *JOBS):
        peer = seconds[f"peer {job}"]
        cells.append(f"{'>' if job in JOBS and peer >= PATIENCE else ''}{peer / seconds[job]:.1f}x")
    return cells


def alone(path: Path) -> list[str]:
    page = path.with_suffix(".html")
    seconds = [ours(*words, *([page] if words[-1] == "-o" else []), "-j2", path) for words in ALONE.values()]
    page.unlink()
    return [path.stem, *(f"{value:.3f}" for value in seconds)]


def run(args: argparse.Namespace) -> None:
    paths = inputs(args.only)
    print_table(["input", "MB", "`print`", "`print -j2`", *JOBS], (ratios(path, args.runs) for path in paths))
    print()
    print_table(["input", *ALONE], map(alone, paths))
    print(LEGEND)
