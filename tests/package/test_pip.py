"""Each way of installing the Python package gives one that runs the three jobs."""

import re
import subprocess
import sys
from pathlib import Path

from .outside import ROOT, Variables, run

# The command's inputs, and then the judge of its outputs, which does not use our files' code.
MAKE = """
import numpy as np, SimpleITK as sitk, voxkiln.io
y, x = np.indices((64, 64)) - 32
disc = (np.sin(x / 3) + np.sin(y / 4) + 4) * (x * x + 2 * y * y < 600)
sitk.WriteImage(sitk.GetImageFromArray(disc), "fixed.nii.gz")
sitk.WriteImage(sitk.GetImageFromArray(np.roll(disc, 3, axis=1)), "moving.nrrd")
voxkiln.io.write_bart("traj", np.stack([x, y, 0 * x]))
voxkiln.io.write_bart("kspace", np.fft.fftshift(np.fft.fft2(np.fft.ifftshift(disc)))[None] / 64)
"""
JOBS = [
    "register fixed.nii.gz moving.nrrd -o found.h5",
    "segment moving.nrrd --seed 32,32 --window 1,7 -o mask.mha",
    "recon traj kspace --size 64,64 -o image.nii",
]
JUDGE = """
import numpy as np, SimpleITK as sitk
read = lambda name: sitk.GetArrayFromImage(sitk.ReadImage(name))
assert np.allclose(sitk.ReadTransform("found.h5").TransformPoint((32, 32)), (35, 32), atol=0.05)
assert np.array_equal(read("mask.mha"), read("moving.nrrd") > 0)
assert np.allclose(read("image.nii"), read("fixed.nii.gz"), atol=0.1)
"""


def check_command(folder: Path) -> None:
    run(folder / "venv/bin/python", "-c", MAKE, cwd=folder)
    for words in JOBS:
        run(folder / "venv/bin/voxkiln", *words.split(), cwd=folder)
    run(folder / "venv/bin/python", "-c", JUDGE, cwd=folder)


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
    (tmp_path / "a.nii").write_bytes(bytes(400))
    words = [tmp_path / "venv/bin/voxkiln", "segment", "a.nii", "-o", "b.nii"]
    done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1 and 'pip install "voxkiln[files]"' in done.stderr


def test_from_a_git_url(tmp_path: Path, repository: str, newcomer: Variables) -> None:
    check_installation(f"voxkiln[files] @ git+{repository}", tmp_path, newcomer)
    check_command(tmp_path)


def test_from_the_wheel_without_rust(
    tmp_path: Path, release: Path, without_rust: Variables
) -> None:
    (wheel,) = release.glob("*.whl")
    # The home folder stays, as it may hold pip's settings.
    check_installation(f"{wheel}[files]", tmp_path, {"PATH": without_rust["PATH"]})
    check_command(tmp_path)
