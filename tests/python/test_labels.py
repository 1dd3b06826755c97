"""Label maps are told from images of intensities."""

from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk

import scans
from voxkiln.labels import is_label_map

TEMPLATES = Path(scans.COLIN27).parent


def read(path):
    return sitk.GetArrayFromImage(sitk.ReadImage(path))


@pytest.mark.parametrize(
    ("name", "truth"), [("aal", True), ("brodmann", True), ("ch2", False), ("ch2bet", False)]
)
def test_atlases_and_heads_at_any_resolution_and_in_any_order(name, truth):
    values = read(TEMPLATES / f"{name}.nii.gz")
    for shown in values, values.T, values[::3, ::3, ::3], values[90], values.astype(np.float32):
        assert is_label_map(shown) == truth


def test_a_ct_that_is_mostly_padding_and_clipped_air():
    values = np.full((40, 64, 64), -3024, np.int16)
    values[:, 4:60, 4:60] = -1024
    values[:, 24:40, 24:40] = np.random.default_rng(0).normal(40, 15, (40, 16, 16))
    assert not is_label_map(values)


@pytest.mark.parametrize("background", [0, np.nan])
def test_single_voxels_in_an_empty_volume(background):
    values = np.full((128, 128, 128), background, np.float32)
    values[tuple(np.random.default_rng(0).integers(1, 128, (3, 300)))] = range(1, 301)
    assert is_label_map(values) and not is_label_map(values / 7)


@pytest.mark.scans
def test_the_real_scans_and_their_labels():
    for case in scans.segmentation_cases().values():
        for part in "image", "truth":
            assert is_label_map(read(scans.DATA / "segmentation" / case[part])) == (part == "truth")
