#!/usr/bin/env python3
"""Prints crates/memssa-llvm/src/builtin/intrinsics.txt from LLVM 22's description of its intrinsics.

The format is explained in crates/memssa-llvm/src/builtin/mod.rs. Needs the Debian packages llvm-22 and llvm-22-dev.
"""

import json
import subprocess
from typing import Any

Record = dict[str, Any]

INCLUDE = "/usr/include/llvm-22"
PLACES = {"IntrArgMemOnly": "a", "IntrInaccessibleMemOnly": "i", "IntrInaccessibleMemOrArgMemOnly": "ai"}
FLAGS = {
    "IntrWillReturn": "w",
    "IntrNoSync": "s",
    "IntrNoFree": "f",
    "IntrNoCallback": "c",
    "IntrNoReturn": "n",
    "IntrConvergent": "v",
    "IntrSpeculatable": "p",
}
DEFAULTS = {"IntrWillReturn", "IntrNoSync", "IntrNoFree", "IntrNoCallback"}
PROMISES = {"ReadOnly": "r", "WriteOnly": "w", "ReadNone": "n", "NoCapture": "k", "Returned": "R"}


def memory(properties: set[str]) -> str:
    if "IntrNoMem" in properties:
        return "aieoAIEO" if "IntrHasSideEffects" in properties else "-"
    places = next((letters for name, letters in PLACES.items() if name in properties), "aieo")
    reads = "" if "IntrWriteMem" in properties else places
    writes = "" if "IntrReadMem" in properties else places.upper()
    return reads + writes


def line(intrinsic: Record, records: dict[str, Record]) -> str:
    def referred(*fields: str) -> list[Record]:
        return [records[item["def"]] for field in fields for item in intrinsic[field]]

    name = intrinsic["LLVMName"].removeprefix("llvm.") or intrinsic["!name"].removeprefix("int_").replace("_", ".")
    properties = {item["!name"] for item in referred("IntrProperties")}
    if not intrinsic["DisableDefaultAttributes"]:
        properties |= DEFAULTS
    flags = "*" * any(item["isAny"] for item in referred("RetTypes", "ParamTypes"))
    flags += "u" * ("Throws" not in properties)
    flags += "".join(letter for flag, letter in FLAGS.items() if flag in properties)
    promises: dict[int, str] = {}
    for item in referred("IntrProperties"):
        if letter := PROMISES.get(item["!superclasses"][-1]):
            promises[item["ArgNo"]] = promises.get(item["ArgNo"], "") + letter
    parameters = [promises.get(number + 1, "-") for number in range(max(promises, default=0))]
    return " ".join([name, memory(properties), flags or "-", *parameters])


def main() -> None:
    command = ["llvm-tblgen-22", "--dump-json", "-I", INCLUDE, f"{INCLUDE}/llvm/IR/Intrinsics.td"]
    records = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    print(*sorted(line(records[name], records) for name in records["!instanceof"]["Intrinsic"]), sep="\n")


if __name__ == "__main__":
    main()
