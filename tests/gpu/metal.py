"""Translates a module to Metal, as MoltenVK does, and parses that as C++ with metal.hpp."""

import re
import subprocess
from pathlib import Path

from modules import Module
from toolchain import UNPACKED, ToolError, run_unpacked

_TRANSLATE = ["--msl", "--msl-version", "30100", "--msl-dispatch-base"]
_PARSE = [
    *("clang++-16", "-x", "c++", "-std=c++14", "-fsyntax-only", "-fno-builtin", "-w"),
    # As in Metal, 1.0 is a float.
    *("-Xclang", "-cl-single-precision-constant"),
    *("-include", str(Path(__file__).with_name("metal.hpp")), "-"),
]
# metal.hpp stands for the includes, and for the array whose methods differ only by address space.
_REPLACED = re.compile(
    r"^#include [^\n]*|^template<[^\n]*\nstruct spvUnsafeArray\n.*?^};", re.M | re.S
)
# C++ wants a value for these, which must not be known at compile time either.
_FUNCTION_CONSTANT = re.compile(r"\[\[function_constant\(\d+\)\]\]")
_CONSTRUCTOR = re.compile(r"\b(?:packed_)?(?:bool|half|float|u?(?:char|short|int|long))[2-4](?=\()")


def metal_fault(module: Module) -> str | None:
    """The first reason why Metal would refuse a module, if there is one."""
    translated = run_unpacked(UNPACKED / "bin/spirv-cross", module.path, *_TRANSLATE)
    if "SPIRV-Cross threw an exception" in translated.stderr:
        return translated.stderr.strip()
    if translated.returncode != 0 or "kernel void" not in translated.stdout:
        raise ToolError(f"SPIRV-Cross did not translate {module.path}: {translated.stderr}")

    source = _FUNCTION_CONSTANT.sub("= specialised()", _REPLACED.sub("", translated.stdout))
    source = _CONSTRUCTOR.sub(r"construct<\g<0>>", source)
    parsed = subprocess.run(_PARSE, input=source, capture_output=True, text=True)
    if parsed.returncode == 0:
        return None
    if error := re.search(r"^<stdin>:\d+:\d+: error: (.*)\n\s*(.*)", parsed.stderr, re.M):
        return f"{error[1]}, in: {error[2]}"
    raise ToolError(f"clang did not parse the Metal of {module.path}: {parsed.stderr}")
