"""Time of `memssa why` against `memssa print`, and how quickly the page of `memssa view` responds."""

import argparse
import json
import tempfile
from functools import partial
from pathlib import Path

from harness import ROOT, Figures, best_of, corpus, execute, figures, memssa, print_ratios, print_table

LEGEND = """
Seconds of `why` over those of `print`, so lower is better. `--at` asks about the survey's first finding, and
`--function` about the function with the most accesses. The page is timed in Chromium, which needs `npm ci` first."""


def largest_function(module: Path) -> str:
    functions = json.loads(execute(memssa(), "print", "--format", "json", module).stdout)["functions"]
    return str(max(functions, key=lambda function: len(function["accesses"]))["name"])


def measure(module: Path, questions: dict[str, list[str]]) -> Figures:
    return {name: execute(memssa(), *words, module, keep_output=False).seconds for name, words in questions.items()}


def ratios(module: Path, function: str, runs: int) -> Figures:
    place = json.loads(execute(memssa(), "why", "--format", "json", module).stdout)["groups"][0]["findings"][0]["place"]
    frame = place["frames"][place["lead"]]
    questions = {
        "print": ["print"],
        "survey": ["why"],
        "`--at`": ["why", "--at", f"{frame['file']}:{frame['line']}"],
        "`--function`": ["why", "--function", function],
    }
    seconds = best_of(runs, partial(measure, module, questions))
    return {name: seconds[name] / seconds["print"] for name in questions if name != "print"}


def page_row(module: Path, function: str, runs: int) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        page = Path(folder, "page.html")
        written = execute(memssa(), "view", module, "-o", page).seconds
        times = best_of(
            runs, lambda: figures(execute("node", ROOT / "tools/benchmarks/page.mjs", page, function).stdout)
        )
        return [
            module.stem,
            f"{page.stat().st_size / 1e6:.1f} MB",
            *(f"{it:.2f} s" for it in (written, *times.values())),
        ]


def run(args: argparse.Namespace) -> None:
    functions = {module: largest_function(module) for module in corpus(args.only or "O2g")}
    print_ratios("module", {module.stem: ratios(module, name, args.runs) for module, name in functions.items()})
    print()
    header = ["module", "page", "writing it", "opening it", "showing the largest function", "a step in that"]
    print_table(header, (page_row(module, name, args.runs) for module, name in functions.items()))
    print(LEGEND)
