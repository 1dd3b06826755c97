"""Loads the C library, and declares it to ctypes from its own header."""

from __future__ import annotations

import ctypes
import re
import sys
from pathlib import Path
from types import SimpleNamespace
from typing import Any

_HERE = Path(__file__).parent
_FILE = {"win32": "voxkiln.dll", "darwin": "libvoxkiln.dylib"}.get(sys.platform, "libvoxkiln.so")


class _Declarations:
    """Reads the few forms of C that cbindgen writes."""

    def __init__(self, header: str) -> None:
        self.library = ctypes.CDLL(str(_HERE / _FILE))
        self.names: dict[str, Any] = {}
        self.types: dict[str, Any] = {
            "void": None,
            "char": ctypes.c_char,
            "float": ctypes.c_float,
            "double": ctypes.c_double,
            "size_t": ctypes.c_size_t,
            "int32_t": ctypes.c_int32,
            "int64_t": ctypes.c_int64,
            "uint32_t": ctypes.c_uint32,
            "uint64_t": ctypes.c_uint64,
        }
        for name, value in re.findall(r"^#define VOXKILN_(\w+) (-?\d+)", header, re.M):
            self.names[name] = int(value)
        code = re.sub(r"//.*|^#.*|^extern .*|\b(const|struct)\b", "", header, flags=re.M)
        for statement in re.findall(r"[^;{]+(?:\{[^}]*\}[^;]*)?(?=;)", code):
            self._declare(" ".join(statement.split()))

    def _declare(self, statement: str) -> None:
        if found := re.fullmatch(r"typedef (\w+) \{(.*);\s*\} \w+", statement):
            fields = [self._variable(member) for member in found[2].split(";")]
            self._name(found[1], type(found[1], (ctypes.Structure,), {"_fields_": fields}))
        elif found := re.fullmatch(r"typedef (\w+) \(\*(\w+)\)\((.*)\)", statement):
            self._name(found[2], ctypes.CFUNCTYPE(self.types[found[1]], *self._list(found[3])))
        elif found := re.fullmatch(r"typedef (\w+) (\w+)", statement):
            self._name(found[2], self.types.get(found[1]))
        elif found := re.fullmatch(r"(.*)\((.*)\)", statement):
            name, result = self._variable(found[1])
            function = self.library[name]
            function.restype, function.argtypes = result, self._list(found[2])
            self.names[name.removeprefix("voxkiln_")] = function

    def _name(self, name: str, declared: Any) -> None:
        self.types[name] = self.names[name.removeprefix("voxkiln_")] = declared

    def _list(self, parameters: str) -> list[Any]:
        return [self._variable(one)[1] for one in parameters.split(",") if one != "void"]

    def _variable(self, declaration: str) -> tuple[str, Any]:
        found = re.fullmatch(r"\s*(\w+) +(\**)(\w+)(?:\[(\d+)\])?\s*", declaration)
        assert found, declaration
        base, stars, name, length = found.groups()
        if stars:
            return name, ctypes.c_char_p if base == "char" else ctypes.c_void_p
        return name, self.types[base] * int(length) if length else self.types[base]


#: The header's functions, structs and constants, without their prefix.
c = SimpleNamespace(**_Declarations((_HERE / "voxkiln.h").read_text(encoding="utf-8")).names)
