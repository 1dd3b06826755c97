"""The Dask example registers each subject, on more than one worker."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import SimpleITK as sitk

import cases
import voxkiln
from scans import Scan

ROOT = Path(__file__).parents[2]


def write(scan: Scan, path: Path) -> Path:
    sitk.WriteImage(voxkiln.Image(scan.voxels, scan.matrix).simpleitk(), path)
    return path


def test_a_cohort_with_one_bad_subject(tmp_path: Path) -> None:
    pairs = [cases.rigid_pair((256, 256), seed) for seed in range(1, 5)]
    # The pairs share their moving head, so here it is the atlas.
    fixed = write(pairs[0].moving, tmp_path / "atlas.nii.gz")
    moving = [write(pair.fixed, tmp_path / f"s{i}.nii.gz") for i, pair in enumerate(pairs)]
    device = ["--device", str(voxkiln.default_device().info.index)]
    words = [fixed, *moving, tmp_path / "lost.nii", "-o", tmp_path / "out", *device, *device]
    done = subprocess.run(
        [sys.executable, str(ROOT / "examples/cohort.py"), *map(str, words)],
        env={**os.environ, "PYTHONPATH": str(ROOT / "build/python")},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1 and "lost.nii: " in done.stderr, done.stderr
    assert set(re.findall(r"worker (\d+)", done.stdout)) == {"0", "1"}
    assert len(list((tmp_path / "out").iterdir())) == len(pairs)
    for i, pair in enumerate(pairs):
        move = sitk.ReadTransform(tmp_path / f"out/s{i}.tfm").TransformPoint
        errors = np.array([move(point) for point in pair.truth]) - pair.points
        assert np.linalg.norm(errors, axis=1).mean() < 0.05
