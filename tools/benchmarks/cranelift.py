"""Heap loads, machine code and time of Cranelift on WebAssembly, with and without memssa before it."""

import argparse

from harness import Figures, execute, figures, print_table, wasm_bench, wasm_modules

HEADER = ["module", "heap loads alone", "with memssa", "change", "code size", "worst function", "our time", "both"]
HEADER += ["loads if memory lasts", "its code size"]
LEGEND = """
Loads are counted after Cranelift's own optimiser, at `opt_level=speed`. `worst function` is the greatest growth of one
function's code. `our time` is memssa's over that of `Context::compile` alone, with the verifier off, and `both` is the
change in the time of the whole when memssa runs first. The last two columns are for
`Optimizer::with_lasting_memory`, a promise that holds for WebAssembly."""


def row(name: str, found: Figures) -> list[str]:
    def change(figure: str, extra: float = 0, side: str = "helped") -> str:
        return f"{(found[f'{side}_{figure}'] + extra) / found[f'alone_{figure}'] - 1:+.1%}"

    counts = [f"{found[f'{side}_loads']:,.0f}" for side in ("alone", "helped")]
    times = [f"{found['ours_seconds'] / found['alone_seconds']:.1%}", change("seconds", found["ours_seconds"])]
    lasting = [f"{found['lasting_loads']:,.0f} ({change('loads', side='lasting')})", change("bytes", side="lasting")]
    return [name, *counts, change("loads"), change("bytes"), f"{found['growth']:.2f}x", *times, *lasting]


def run(args: argparse.Namespace) -> None:
    rows = (
        row(module.stem, figures(execute(wasm_bench(), "measure", module, str(args.runs)).stdout))
        for module in wasm_modules(args.only)
    )
    print_table(HEADER, rows)
    print(LEGEND)
