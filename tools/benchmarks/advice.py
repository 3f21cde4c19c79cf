"""The first groups of `memssa why --profile` on four programs, and the instructions that following them saves."""

import argparse
import json
import re
import sys
import tempfile
from pathlib import Path

from harness import ROOT, cachegrind, execute, memssa, print_table

PROGRAMS = ("bzip2", "tinyxml2", "miniz_oxide", "pulldown-cmark")
TOP = 5
LEGEND = """
Each program is profiled with callgrind and given to `memssa why` as a project. The patches in tools/corpus/remedies
follow the first three groups that have a remedy. Every program prints the same afterwards."""


def build(project: Path) -> tuple[Path, Path]:
    """Build a project. Give the file that describes it to `memssa why`, and the program."""
    if (manifest := project / "Cargo.toml").exists():
        execute(memssa(), "why", manifest)
        return manifest, project / "target/memssa/release/program"
    sources = [*project.glob("*_main.c*"), *project.glob("lib/*.c*")]
    execute("env", "-C", project, "clang-22", "@flags", *sorted(sources), "-lstdc++", "-o", "program")
    return project / "compile_commands.json", project / "program"


def row(folder: Path, name: str) -> list[str]:
    execute(ROOT / "tools/corpus/projects.sh", folder, name)
    project, profile = folder / name, folder / "callgrind.out"
    description, program = build(project)
    execute("valgrind", "--tool=callgrind", f"--callgrind-out-file={profile}", program)
    report = execute(memssa(), "why", description, "--profile", profile, f"--top={TOP}", "--format=json").stdout
    groups = json.loads(report)["groups"]
    helped = [group for group in groups if any(finding["remedies"] for finding in group["findings"])]

    before = cachegrind(folder, program)
    execute("patch", "--binary", "-p1", "-d", project, "-i", ROOT / f"tools/corpus/remedies/{name}.patch")
    after = cachegrind(folder, build(project)[1])
    if before.output != after.output:
        sys.exit(f"{name} prints something else after its patch")
    return [
        name,
        f"{len(helped)} of {len(groups)}",
        f"{sum(group['share'] for group in helped[:3]):.2%}",
        f"{before.instructions:,}",
        f"{after.instructions / before.instructions - 1:+.2%}",
        f"{after.accesses / before.accesses - 1:+.2%}",
    ]


def run(args: argparse.Namespace) -> None:
    header = ["program", "groups with a remedy", "share of three", "instructions", "after", "data accesses after"]
    with tempfile.TemporaryDirectory() as folder:
        print_table(header, (row(Path(folder), name) for name in PROGRAMS if re.search(args.only, name)))
    print(LEGEND)
