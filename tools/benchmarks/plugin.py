"""The instructions that programs execute when clang has the plugin, and its share of the compile time."""

import argparse
import json
import os
import sys
import tempfile
from pathlib import Path

from harness import FIXED_SEED, ROOT, cachegrind, execute, front_end_files, print_table, program, program_names

LEGEND = """
C and C++ are compiled file by file with `clang-22 -O2`, and Rust by the Cargo recipe of the manual. Cachegrind counts
what each program executes. The share is the time in the pass over that of the whole build, on one thread."""


def plugin() -> Path:
    """$MEMSSA_PLUGIN, or else a fresh release build."""
    if given := os.environ.get("MEMSSA_PLUGIN"):
        return Path(given)
    execute("cargo", "build", "--release", "-p", "memssa-plugin", "--manifest-path", ROOT / "Cargo.toml")
    return ROOT / "target/release/libmemssa_plugin.so"


def pass_seconds(trace: Path) -> float:
    """The time that a trace of clang or lld gives to the pass."""
    events = json.loads(trace.read_text())["traceEvents"]
    return sum(float(event["dur"]) for event in events if event["name"] == "Total memssa") / 1e6


def build_with_clang(name: str, library: Path | None, folder: Path) -> float:
    """Write `program` and the traces into `folder`, and give the seconds that it took."""
    flags = [f"-fpass-plugin={library}", "-ftime-trace"] if library else []
    files = front_end_files(program(name.replace(".O2", ".mid")))
    compiled = execute("env", "-C", folder, "clang-22", "-w", "-O2", "-c", *flags, *files)
    execute("clang++-22", *sorted(folder.glob("*.o")), "-lm", "-o", folder / "program")
    return compiled.seconds


def build_with_cargo(name: str, library: Path | None, folder: Path) -> float:
    """The same for a program in Rust."""
    manifest = program(name).parent / "scratch" / name / "Cargo.toml"
    linker = ["-fuse-ld=lld", "-Wl,--threads=1", str(FIXED_SEED)]
    linker += [f"-Wl,--load-pass-plugin={library},--time-trace={folder / 'lld.json'}"] if library else []
    flags = " ".join(["-Clinker-plugin-lto", "-Clinker=clang-22", *(f"-Clink-arg={it}" for it in linker)])
    host = execute("rustc", "--print", "host-tuple").stdout.strip()
    options = ("-j1", "--release", "--target", host, "--manifest-path", manifest, "--target-dir", folder)
    built = execute("env", f"RUSTFLAGS={flags}", "cargo", "build", *options)
    (folder / host / "release/program").rename(folder / "program")
    return built.seconds


def row(name: str, library: Path) -> list[str]:
    build = build_with_cargo if name.endswith(".O3") else build_with_clang
    with tempfile.TemporaryDirectory() as plain, tempfile.TemporaryDirectory() as helped:
        build(name, None, Path(plain))
        seconds = build(name, library, Path(helped))
        share = sum(map(pass_seconds, Path(helped).glob("[!.]*.json"))) / seconds
        before, after = (cachegrind(Path(folder), "./program") for folder in (plain, helped))
    if before.output != after.output:
        sys.exit(f"{name} prints something else with the plugin")
    changes = (after.instructions / before.instructions, after.accesses / before.accesses)
    return [Path(name).stem, *(f"{it - 1:+.2%}" for it in changes), f"{share:.1%}"]


def run(args: argparse.Namespace) -> None:
    library = plugin()
    rows = (row(name, library) for name in program_names(args.only))
    print_table(["program", "instructions", "data accesses", "share of compile time"], rows)
    print(LEGEND)
