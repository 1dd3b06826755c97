"""Runs programs as a user outside the checkout would."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
#: The public headers, and every adapter.
HEADERS = sorted(
    path.name
    for pattern in ("include/voxkiln.*", "bindings/*/voxkiln_*.hpp")
    for path in ROOT.glob(pattern)
)

Variables = Mapping[str, str | Path | None]


def run(*words: str | Path, cwd: Path | None = None, variables: Variables | None = None) -> str:
    """Returns all that a program printed. A variable that is None is unset."""
    changed = {**os.environ, "PYTHONPATH": None, "CMAKE_GENERATOR": "Ninja", **(variables or {})}
    environment = {name: str(value) for name, value in changed.items() if value is not None}
    done = subprocess.run(
        words, cwd=cwd, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    assert done.returncode == 0, done.stdout
    return done.stdout
