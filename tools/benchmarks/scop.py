"""Speed of `memssa scop` against Polly, and how many SCoPs get the same records."""

import argparse
import re
from collections import Counter
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from harness import REFEREE, Figures, Finished, best_of, corpus, execute, figures, memssa, print_ratios, print_table

POLLY_OPTIONS = {"--unprofitable": "-polly-process-unprofitable", "--hoist-loads": "-polly-invariant-load-hoisting"}
TEST_FOLDERS = ("DeLICM", "ForwardOpTree", "ScopDetect", "ScopInfo", "Simplify")
OUTCOMES = ("same", "other records", "dismissed by us", "other region", "only ours")
LEGEND = """
Polly's seconds for detection and building over ours, on one thread, without reading or printing on either side.
Polly also computes integer sets: exact domains, schedules and access relations. We do not.
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--tests", type=Path, metavar="DIR", help="also compare on the folders of Polly's tests in DIR")


def both(module: Path, options: Iterable[str]) -> tuple[Finished, Finished]:
    ours = execute(memssa(), "scop", "-j1", "--time-phases", "--format=records", *options, module)
    return ours, execute(REFEREE, "polly", *(POLLY_OPTIONS[option] for option in options), module)


def measure(module: Path, options: list[str]) -> Figures:
    ours, polly = both(module, options)
    milliseconds = re.findall(r"(?:detect|build)_ms ([\d.]+)", polly.stderr)
    return {"ours": figures(ours.stderr)["analyse"], "polly": sum(map(float, milliseconds)) / 1000}


def ratios(module: Path, runs: int) -> Figures:
    columns = {"default": [], "`--unprofitable`": ["--unprofitable"]}
    seconds = {name: best_of(runs, partial(measure, module, options)) for name, options in columns.items()}
    return {name: best["polly"] / best["ours"] for name, best in seconds.items()}


def regions(records: str) -> dict[str, str | None]:
    """The records of each region by its name; None if it was dismissed."""
    found = re.findall(r"^(scop|dismissed) (.*)\n((?:(?:hoisted|stmt| ).*\n)*)", records, re.MULTILINE)
    return {name: body if word == "scop" else None for word, name, body in found}


def agreement(name: str, modules: Iterable[Path], options: list[str]) -> list[str]:
    counts = Counter[str]()
    for module in modules:
        ours, polly = (regions(done.stdout) for done in both(module, options))
        for region in (region for region, body in polly.items() if body):
            if region not in ours:
                counts["other region"] += 1
            elif ours[region] is None:
                counts["dismissed by us"] += 1
            else:
                counts["same" if ours[region] == polly[region] else "other records"] += 1
        counts["only ours"] += sum(1 for region, body in ours.items() if body and not polly.get(region))
    total = counts.total() - counts["only ours"]
    title = " ".join([name, *(f"`{option}`" for option in options)])
    return [title, str(total), f"{counts['same'] / max(total, 1):.1%}", *(str(counts[key]) for key in OUTCOMES)]


def run(args: argparse.Namespace) -> None:
    # All functions of an unoptimised C module are `optnone`, and both sides skip them.
    modules = [module for module in corpus(args.only) if module.stem != "sqlite.O0"]
    print_ratios("module", {module.stem: ratios(module, args.runs) for module in modules})
    print(LEGEND)
    mid = [module for module in modules if module.stem.endswith("mid")]
    rows = [agreement("all modules", modules, [])]
    rows += [agreement("`mid` modules", mid, options) for options in ([], ["--unprofitable"], [*POLLY_OPTIONS])]
    if args.tests:
        tests = [test for folder in TEST_FOLDERS for test in sorted((args.tests / folder).rglob("*.ll"))]
        rows += [agreement("Polly's tests", tests, options) for options in (["--unprofitable"], [*POLLY_OPTIONS])]
    print_table(["input", "Polly's SCoPs", "share", *OUTCOMES], rows)
