"""The examples of docs/slicer.md run, and their results are right."""

import re
from pathlib import Path

import numpy as np
import pytest
import slicer

import scenes
from segments import points_of

PAGE = (Path(__file__).parents[2] / "docs/slicer.md").read_text("utf-8")
REGISTER, FILL, RECONSTRUCT = re.findall(r"```python\n(.*?)```", PAGE, re.S)


def test_register():
    _, moving = scenes.add_pair("deformable")
    own, truth = scenes.anatomy(moving, "deformable")
    exec(REGISTER, {})
    assert scenes.misplacement(moving, own, truth) < 0.2


def test_fill():
    fixed, _ = scenes.add_pair("rigid")
    exec(FILL, {})
    found = points_of(slicer.util.getNode("labels"), "head")
    # The surface is smoothed, which moves it by a fraction of a voxel.
    assert scenes.head(found).min() > 10
    assert len(found) == pytest.approx(np.sum(scenes.voxels_of(fixed) >= 20), rel=0.05)


def test_reconstruct(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    _, truth, _ = scenes.write_scan(tmp_path, (32, 24, 1))
    exec(RECONSTRUCT, {})
    image = slicer.util.getNode("image")
    assert scenes.relative_error(scenes.voxels_of(image), truth) < 0.02
    assert image.GetSpacing() == pytest.approx((7.5, 7.5, 1))
