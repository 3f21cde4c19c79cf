"""The commands and the library's calls beside LLVM's, on inputs that nothing is tuned to."""

import argparse
import os
import re
from functools import partial
from pathlib import Path
from typing import NamedTuple

from harness import (
    PIPELINE,
    REFEREE,
    ROOT,
    Figures,
    Finished,
    Word,
    best_of,
    corpus,
    execute,
    figures,
    library,
    memssa,
    print_table,
)

# Each job: our arguments, and those of `opt` for the same work.
JOBS: dict[str, tuple[list[str], list[str]]] = {
    "`verify --cheap`": (["verify", "--cheap"], ["-passes=verify<memoryssa>", "-disable-output"]),
    "`opt`": (["opt"], [PIPELINE, "-S"]),
    "`scop`": (["scop"], ["-passes=polly-custom<scops>", "-disable-output"]),
}
CALLS = ("build", "query", "`analyse`", "edit")
ALONE = {"`stats`": ["stats"], "JSON": ["print", "--format", "json"], "`why`": ["why"], "`view`": ["view", "-o"]}
# A larger input is measured once, and a peer gets this many seconds for it.
LARGE, PATIENCE = 100_000_000, 30
LEGEND = f"""
The peer's seconds over ours, at `-j1` unless it says otherwise. `>` marks a peer that was stopped after {PATIENCE} s.

- For `print` the peer is LLVM's parse, dominators, build and uses without start-up or printing, except on `tiny`, where
  it is the whole `opt` process. For the other commands it is `opt` with the passes that do the same job.
- In the library, build includes dominators, and query finds the clobbers of all uses under the rules that LLVM has too.
  `analyse` is both under all our rules, with the summaries of callees. Edit removes and inserts again each store.
- The last table gives our seconds at `-j2`."""


class Ratio(NamedTuple):
    """The peer's seconds over ours."""

    value: float
    is_bound: bool

    def __str__(self) -> str:
        return f"{'>' if self.is_bound else ''}{self.value:.1f}x"


def inputs(only: str) -> list[Path]:
    folder = Path(os.environ.get("MEMSSA_OTHERS", ROOT / "target/others"))
    execute(ROOT / "tools/corpus/others.sh", folder, corpus()[0].parent)
    found = [path for path in folder.glob("*.ll") if re.search(only, path.stem)]
    return sorted(found, key=lambda path: path.stat().st_size)


def ours(*words: Word) -> float:
    return execute(memssa(), *words, keep_output=False).seconds


def patiently(*command: Word, grace: float = 0, keep_output: bool = False) -> Finished:
    """Run a peer, and stop it if it takes too long."""
    stop = f'timeout {PATIENCE + grace:.1f} "$@"; status=$?; [ $status = 124 ] || exit $status'
    return execute("sh", "-c", stop, "sh", *command, keep_output=keep_output)


def llvm_edits(path: Path, preparation: float) -> tuple[float, bool]:
    """The seconds of LLVM's updater, and whether it was stopped. Reading and building do not count against it."""
    done = figures(patiently(REFEREE, "edits", path, grace=preparation, keep_output=True).stdout)
    return (done["edits"], False) if done else (PATIENCE, True)


def measure(path: Path) -> Figures:
    """For each job: our seconds, the peer's, and whether the peer was stopped."""
    llvm = figures(execute(REFEREE, "time", "--uses-only", path).stdout)
    build = llvm["dominators"] + llvm["build"]
    whole = llvm["parse"] + build + llvm["uses"]
    if path.stem == "tiny":
        whole = execute("opt-22", "-passes=print<memoryssa>", "-disable-output", path).seconds
    calls = library("queries", path)
    phases = figures(execute(memssa(), "print", "-j1", "--time-phases", path, keep_output=False).stderr)
    jobs = {
        "`print`": (ours("print", "-j1", path), whole, False),
        "`print -j2`": (ours("print", "-j2", path), whole, False),
        "build": (calls["build"], build, False),
        "query": (calls["query"], llvm["uses"], False),
        "`analyse`": (phases["analyse"], build + llvm["uses"], False),
        "edit": (library("stores", path)["fresh"], *llvm_edits(path, llvm["parse"] + build)),
    }
    for job, (our_words, their_words) in JOBS.items():
        peer = patiently("opt-22", *their_words, path).seconds
        jobs[job] = (ours(*our_words, "-j1", path), peer, peer >= PATIENCE)
    return {
        f"{job} {part}": value
        for job, row in jobs.items()
        for part, value in zip(("ours", "peer", "stopped"), row, strict=True)
    }


def race(path: Path, runs: int) -> dict[str, Ratio]:
    best = best_of(1 if path.stat().st_size > LARGE else runs, partial(measure, path))
    jobs = (name.removesuffix(" ours") for name in best if name.endswith(" ours"))
    return {job: Ratio(best[f"{job} peer"] / best[f"{job} ours"], bool(best[f"{job} stopped"])) for job in jobs}


def alone(path: Path) -> list[str]:
    page = path.with_suffix(".html")
    seconds = [ours(*words, *([page] if words[-1] == "-o" else []), "-j2", path) for words in ALONE.values()]
    page.unlink()
    return [path.stem, *(f"{value:.3f}" for value in seconds)]


def run(args: argparse.Namespace) -> None:
    paths = inputs(args.only)
    races = {path: race(path, args.runs) for path in paths}
    for title, jobs in (("command", ("`print`", "`print -j2`", *JOBS)), ("library", CALLS)):
        rows = (
            [path.stem, f"{path.stat().st_size / 1e6:.1f}", *(str(races[path][job]) for job in jobs)] for path in paths
        )
        print_table([title, "MB", *jobs], rows)
        ratio, job, name = min((races[path][job], job, path.stem) for path in paths for job in jobs)
        print(f"\nThe worst ratio is {ratio}, for {job} on `{name}`.\n")
    print_table(["no peer", *ALONE], map(alone, paths))
    print(LEGEND)
