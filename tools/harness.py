"""What the benchmarks share: the programs, the corpus, measuring and tables."""

import functools
import itertools
import os
import re
import shlex
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
REFEREE = ROOT / "tools/referee/referee"
SHAPES = ROOT / "tools/corpus/shapes.py"
HARD_SHAPES = ROOT / "tools/corpus/hard_shapes.py"
CORPUS_MODULES = 12
# The programs whose executed instructions are counted.
FROM_CORPUS = ("json.O2", "regex.O3", "sqlite.O2", "zstd.O2")
OTHER_PROGRAMS = ("brotli.O2", "bzip2.O2", "lua.O2", "miniz_oxide.O3", "pulldown-cmark.O3", "tinyxml2.O2")
FIXED_SEED = ROOT / "tools/corpus/drivers/fixed_seed.c"
# LLVM's passes that do the work of `memssa opt`.
PIPELINE = "-passes=function(sroa,early-cse<memssa>,loop-mssa(licm),gvn,memcpyopt,dse,sroa)"

Word = str | Path
Figures = dict[str, float]


@dataclass(frozen=True)
class Finished:
    """A process that exited with status 0."""

    seconds: float
    stdout: str
    stderr: str


@dataclass(frozen=True)
class Run:
    """What a program did under cachegrind."""

    instructions: int
    accesses: int
    output: str


def execute(*command: Word, keep_output: bool = True, stdin: str | None = None) -> Finished:
    """Run and time a whole process. Its failure ends the benchmark."""
    stdout = subprocess.PIPE if keep_output else subprocess.DEVNULL
    start = time.perf_counter()
    done = subprocess.run(
        command, input=stdin, stdout=stdout, stderr=subprocess.PIPE, text=True, errors="replace", check=False
    )
    seconds = time.perf_counter() - start
    if done.returncode != 0:
        sys.exit(f"{shlex.join(map(str, command))} failed with status {done.returncode}:\n{done.stderr}")
    return Finished(seconds, done.stdout or "", done.stderr)


def peak_megabytes(*command: Word) -> float:
    """The peak resident memory of a process. GNU time keeps Python's own out of the figure."""
    return int(execute("/usr/bin/time", "-f", "%M", *command, keep_output=False).stderr.split()[-1]) / 1024


def cachegrind(folder: Path, *command: Word) -> Run:
    """Run a process in `folder`, and keep its profile and its output there."""
    valgrind = (shutil.which("valgrind") or "valgrind", "--tool=cachegrind", "--cache-sim=yes")
    # The environment and the path lie on the stack, and so would shift the counts.
    done = execute("env", "-i", "-C", folder, *valgrind, "--cachegrind-out-file=cachegrind.out", *command)
    (folder / "output").write_text(done.stdout)
    return kept_run(folder) or sys.exit(f"cachegrind has left no summary in {folder}")


def kept_run(folder: Path) -> Run | None:
    """The last run that `cachegrind` has finished in `folder`."""
    if not (folder / "output").exists():
        return None
    fields = dict(re.findall(r"^(events|summary): (.*)", (folder / "cachegrind.out").read_text(), re.MULTILINE))
    if "summary" not in fields:
        return None
    counts = dict(zip(fields["events"].split(), map(int, fields["summary"].split()), strict=True))
    return Run(counts["Ir"], counts["Dr"] + counts["Dw"], (folder / "output").read_text())


def figures(text: str) -> Figures:
    """The `name=number` pairs that the referee and `--time-phases` print."""
    return {name: float(number) for name, number in re.findall(r"(\w+)=([\d.]+)", text)}


@functools.cache
def memssa() -> Path:
    """The binary under test: $MEMSSA, or else a fresh release build."""
    if given := os.environ.get("MEMSSA"):
        return Path(given)
    execute("cargo", "build", "--release", "--manifest-path", ROOT / "Cargo.toml")
    return ROOT / "target/release/memssa"


@functools.cache
def timing_example() -> Path:
    """The program that times the library's calls: $MEMSSA_TIMING, or else a fresh release build."""
    if given := os.environ.get("MEMSSA_TIMING"):
        return Path(given)
    manifest = ROOT / "crates/memssa-llvm/Cargo.toml"
    execute("cargo", "build", "--release", "--example", "timing", "--manifest-path", manifest)
    return ROOT / "target/release/examples/timing"


def library(mode: str, module: Path) -> Figures:
    """The seconds that the library's calls take."""
    return figures(execute(timing_example(), mode, module).stdout)


def shape_names(generator: Path, only: str) -> list[str]:
    """The shapes of `generator` whose names match `only`."""
    listed = re.findall(r"^([a-z_]+) +[A-Z]", execute(generator, "--help").stdout, re.MULTILINE)
    return [name for name in listed if re.search(only, name)]


def write_shape(generator: Path, name: str, size: int, folder: Path) -> Path:
    """Write a shape into `folder`, over any other of that size."""
    path = folder / f"{size}.ll"
    path.write_text(execute(generator, name, str(size)).stdout)
    return path


def corpus_folder() -> Path:
    """$MEMSSA_CORPUS, or else target/corpus."""
    return Path(os.environ.get("MEMSSA_CORPUS", ROOT / "target/corpus"))


def corpus(only: str = "") -> list[Path]:
    """The modules whose names match `only`, built in the corpus's folder if they are missing."""
    folder = corpus_folder()
    if len(list(folder.glob("*.ll"))) < CORPUS_MODULES:
        print(f"building the corpus in {folder}", file=sys.stderr)
        execute(ROOT / "tools/corpus/build.sh", folder)
    modules = [module for module in sorted(folder.glob("*.ll")) if re.search(only, module.stem)]
    if not modules:
        sys.exit(f"no module in {folder} matches {only!r}")
    return modules


def program_names(only: str) -> list[str]:
    """Those of the counted programs that match `only`."""
    names = [name for name in sorted(FROM_CORPUS + OTHER_PROGRAMS) if re.search(only, name)]
    return names or sys.exit(f"no program matches {only!r}")


def program(name: str) -> Path:
    """The module of a counted program, or of its `mid` stage, built if it is missing."""
    if name.replace(".mid", ".O2") in FROM_CORPUS:
        return corpus(f"^{name}$")[0]
    folder = corpus_folder() / "programs"
    execute(ROOT / "tools/corpus/programs.sh", folder, name)
    return folder / f"{name}.ll"


def front_end_files(module: Path) -> list[Path]:
    """The bitcode of each source file of a `mid` module, as the front end leaves it."""
    return sorted((module.parent / "scratch" / module.stem).glob("*.bc"))


@functools.cache
def wasm_bench() -> Path:
    """Wasmtime with memssa in its pipeline, freshly built."""
    return Path(execute(ROOT / "tools/wasm/build.sh").stdout.strip())


def wasm_modules(only: str) -> list[Path]:
    """The WebAssembly modules whose names match `only`, built in $MEMSSA_WASM or else in target/wasm."""
    folder = Path(os.environ.get("MEMSSA_WASM", ROOT / "target/wasm"))
    execute(ROOT / "tools/corpus/wasm.sh", folder)
    return [module for module in sorted(folder.glob("*.wasm")) if re.search(only, module.stem)]


def best_of(runs: int, measure: Callable[[], Figures]) -> Figures:
    """The least of each figure. `measure` runs all contestants in turn, so that they share the machine's noise."""
    rounds = [measure() for _ in range(runs)]
    return {name: min(one[name] for one in rounds) for name in rounds[0]}


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print a Markdown table whose first column holds names and the others numbers."""
    for row in itertools.chain((header, ["---"] + ["---:"] * (len(header) - 1)), rows):
        print(f"| {' | '.join(row)} |", flush=True)


def print_ratios(title: str, rows: Mapping[str, Figures]) -> None:
    """Print a table of ratios that ends with the geometric mean of each column."""
    columns = list(next(iter(rows.values())))
    means = {column: statistics.geometric_mean(row[column] for row in rows.values()) for column in columns}
    named = [*rows.items(), ("**geometric mean**", means)]
    print_table([title, *columns], ([name, *(f"{row[column]:.2f}x" for column in columns)] for name, row in named))
