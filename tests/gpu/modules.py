"""The SPIR-V that the built library holds."""

import re
from dataclasses import dataclass
from pathlib import Path

from toolchain import ROOT, ToolError


@dataclass(frozen=True, order=True)
class Module:
    #: As in "nufft/merge". A kernel may have a second module, for devices with 64-bit integers.
    kernel: str
    path: Path


@dataclass(frozen=True, order=True)
class Pipeline:
    module: Module
    #: The id and the value of each specialisation constant.
    constants: tuple[tuple[int, int], ...] = ()

    def __str__(self) -> str:
        return f"{self.module.kernel}({', '.join(f'{id}={value}' for id, value in self.constants)})"


def built_modules() -> list[Module]:
    """Those of every shader. Cargo lists them among the files that the library was made from."""
    cache = (ROOT / "build/CMakeCache.txt").read_text()
    target = Path(re.findall(r"^VOXKILN_CARGO_DIR:PATH=(.*)", cache, re.M)[0])
    words = re.findall(r"(?:\\ |\S)+", (target / "release/libvoxkiln.d").read_text())
    files = [Path(word.replace("\\ ", " ")) for word in words if word.endswith(".spv")]
    modules = []
    for shader in sorted(ROOT.glob("shaders/*/*.comp")):
        folder, name = shader.parent.name, shader.stem
        own = [file for file in files if file.stem.rpartition("_")[0] == f"{folder}_{name}"]
        if not own:
            raise ToolError(f"the library was built without {shader}")
        modules += [Module(f"{folder}/{name}", file) for file in own]
    return modules
