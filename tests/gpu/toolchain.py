"""Runs programs on the libraries that scripts/setup-gpu-compilers unpacks."""

import platform
import subprocess
from collections.abc import Mapping
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILT = ROOT / "build/gpu"
UNPACKED = ROOT / ".deps/gpu-compilers/usr"
LIBRARIES = UNPACKED / f"lib/{platform.machine()}-linux-gnu"


class ToolError(Exception):
    """A tool did not work, so nothing is known of the kernels."""


def run_unpacked(
    *command: str | Path,
    given: str = "",
    variables: Mapping[str, str] | None = None,
    preload: Path | None = None,
) -> subprocess.CompletedProcess[str]:
    """Runs a program on the unpacked libraries, with no variable of ours to steer Mesa."""
    linkers = sorted(LIBRARIES.glob("ld-linux*"))
    if not linkers:
        raise ToolError(f"{LIBRARIES} has no dynamic linker; run scripts/setup-gpu-compilers")
    # The linker only warns of that.
    if preload and not preload.exists():
        raise ToolError(f"{preload} is missing")
    options: list[str | Path] = ["--preload", preload] if preload else []
    return subprocess.run(
        [linkers[0], "--library-path", LIBRARIES, *options, *command],
        input=given,
        env=variables or {},
        capture_output=True,
        text=True,
    )
