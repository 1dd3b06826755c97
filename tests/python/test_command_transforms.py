"""The command on saved transforms, with SimpleITK and nitransforms as the judges."""

import os
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk

from cuts import assert_no_cut_is_misread


@pytest.mark.parametrize("name", ["in.tfm", "in.mat", "in.h5", "in.field.tfm", "in.field.h5"])
def test_a_truncated_transform(command, name):
    transform = sitk.Euler3DTransform((1.25, 2.25, 3.25), 0.1, 0.2, 0.3, (4.5, 5.5, 6.5))
    if "field" in name:
        vectors = sitk.GetImageFromArray(np.random.default_rng(0).random((4, 4, 4, 3)), True)
        transform = sitk.CompositeTransform([transform, sitk.DisplacementFieldTransform(vectors)])
    sitk.WriteTransform(transform, name)
    words = ["map", name, "--point", "3,3,3"]
    assert np.allclose(command(*words)["points"], [transform.TransformPoint((3, 3, 3))], atol=1e-4)
    assert_no_cut_is_misread(command, [Path(name)], words, lambda report: report["points"])


def test_a_transform_under_a_name_that_itk_does_not_know(command):
    sitk.WriteTransform(sitk.AffineTransform(3), "in.tfm")
    os.rename("in.tfm", "IN.TFM")
    command.fails("lower case", "map", "IN.TFM", "--point", "0,0,0")
