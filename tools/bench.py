#!/usr/bin/env python3
"""Measure memssa beside its peers and print Markdown tables.

Each module in benchmarks/ is one subcommand. Its docstring is the help, `run(args)` does the work,
and an optional `configure(parser)` adds options.
"""

import argparse
import importlib
import pkgutil

import benchmarks


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    commands = parser.add_subparsers(required=True, metavar="BENCHMARK")
    for found in pkgutil.iter_modules(benchmarks.__path__):
        module = importlib.import_module(f"benchmarks.{found.name}")
        command = commands.add_parser(found.name, help=module.__doc__, description=module.__doc__)
        command.add_argument("--runs", type=int, default=3, help="keep the best of this many (default: 3)")
        command.add_argument("--only", default="", metavar="REGEX", help="measure only the inputs that match")
        if hasattr(module, "configure"):
            module.configure(command)
        command.set_defaults(run=module.run)
    args = parser.parse_args()
    if args.runs < 1:
        parser.error("--runs must be at least 1")
    args.run(args)


if __name__ == "__main__":
    main()
