"""Each way of installing the Python package gives one that runs the three jobs."""

import re
import sys
from pathlib import Path

from .outside import ROOT, Variables, run


def check_installation(source: str | Path, folder: Path, variables: Variables) -> None:
    """Installs into a new environment, and runs the example on each job's page there."""
    python = folder / "venv/bin/python"
    run(sys.executable, "-m", "venv", folder / "venv")
    run(python, "-m", "pip", "install", "--no-compile", source, cwd=folder, variables=variables)
    package = Path(
        run(python, "-c", "import voxkiln; print(*voxkiln.__path__)", cwd=folder).strip()
    )
    assert package.is_relative_to(folder) and (package / "py.typed").exists()
    for job in ("registration", "segmentation", "nufft"):
        page = (ROOT / f"docs/{job}.md").read_text("utf-8")
        example = re.findall(r"```python\n(.*?)```", page, re.S)[0]
        assert "assert" in example
        run(python, "-c", example, cwd=folder)


def test_from_the_checkout(tmp_path: Path, developer: Variables) -> None:
    check_installation(ROOT, tmp_path, developer)


def test_from_a_git_url(tmp_path: Path, repository: str, newcomer: Variables) -> None:
    check_installation(f"git+{repository}", tmp_path, newcomer)


def test_from_the_wheel_without_rust(
    tmp_path: Path, release: Path, without_rust: Variables
) -> None:
    (wheel,) = release.glob("*.whl")
    # The home folder stays, as it may hold pip's settings.
    check_installation(wheel, tmp_path, {"PATH": without_rust["PATH"]})
