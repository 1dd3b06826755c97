"""The files inside pydicom and nibabel read as in those libraries, or are refused for a reason."""

import gzip
import warnings
from pathlib import Path

import nibabel
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from pydicom.pixels import apply_color_lut, apply_modality_lut

from voxkiln.io import FileError
from voxkiln.io.dicom import read_dicom

pytestmark = pytest.mark.filterwarnings("ignore")

PYDICOM = Path(pydicom.__file__).parent / "data/test_files"
NIBABEL = Path(nibabel.__file__).parent / "nicom/tests/data"
REFUSED = {
    "0.dcm": "cannot hold its 48 slices",
    "1.dcm": "cannot hold its 48 slices",
    "badVR.dcm": "NumberOfFrames is not a number",
    "JPEG2000-embedded-sequence-delimiter.dcm": "cannot be decoded",
    "MR_truncated.dcm": "truncated",
    # The first has a stray byte before its header, and the others have no rows or columns.
    "no_meta.dcm": "not a DICOM file",
    "meta_missing_tsyntax.dcm": "no Rows",
    "nested_priv_SQ.dcm": "no Rows",
}


def read_quietly(path):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            return read_dicom(path, None, "all")
        finally:
            assert not caught


def grey_values(dataset):
    try:
        pixels = dataset.pixel_array
    except RuntimeError:
        pixels = sitk.GetArrayFromImage(sitk.ReadImage(dataset.filename))
    else:
        if dataset.PhotometricInterpretation == "PALETTE COLOR":
            return apply_color_lut(pixels, dataset) @ [0.299, 0.587, 0.114]
        pixels = apply_modality_lut(pixels, dataset)
    return pixels @ [0.299, 0.587, 0.114] if dataset.SamplesPerPixel == 3 else pixels


@pytest.mark.parametrize(
    "path", sorted([*PYDICOM.glob("*.dcm"), *NIBABEL.glob("*.dcm")]), ids=lambda path: path.name
)
def test_a_sample_file(path, capfd):
    dataset = pydicom.dcmread(path, force=True)
    if path.name in REFUSED or "PixelData" not in dataset:
        cause = REFUSED.get(path.name, "without (an image|pixels|them)")
        with pytest.raises(FileError, match=cause):
            read_quietly(path)
        assert capfd.readouterr() == ("", "")
        return
    found = read_quietly(path)
    assert capfd.readouterr() == ("", "")
    assert found.voxels.shape[:2] == (dataset.Columns, dataset.Rows)
    assert np.allclose(found.voxels.T.ravel(), grey_values(dataset).ravel(), rtol=1e-5, atol=0)
    if "ImagePositionPatient" in dataset:
        axes = np.reshape(dataset.ImageOrientationPatient, (2, 3)).T * dataset.PixelSpacing[::-1]
        assert np.allclose(found.matrix[:3, :2], axes, atol=1e-3)
        assert np.allclose(found.matrix[:3, 3], dataset.ImagePositionPatient)


@pytest.mark.parametrize("name", ["siemens_dwi_0", "siemens_dwi_1000", "philips_mprage"])
def test_a_real_mosaic_or_enhanced_header_lies_where_nibabel_puts_it(tmp_path, name):
    from nibabel.nicom.dicomwrappers import wrapper_from_data

    with gzip.open(NIBABEL / f"{name}.dcm.gz") as file:
        dataset = pydicom.dcmread(file)
    # These files' pixels are blank.
    count = len(dataset.PixelData) // 2
    dataset.PixelData = np.random.default_rng(0).integers(0, 4000, count, np.uint16).tobytes()
    dataset.save_as(tmp_path / "a.dcm")
    found, theirs = read_quietly(tmp_path / "a.dcm"), wrapper_from_data(dataset)
    # nibabel indexes by row first.
    voxels, matrix = theirs.get_data().swapaxes(0, 1), theirs.affine[:, [1, 0, 2, 3]]
    if name == "philips_mprage":
        # It also sorts an enhanced file's frames along its own normal, where we keep their order.
        # And it leaves out Philips's rescaling, which ITK applies.
        voxels = voxels[:, :, ::-1] * 2.1079365
        matrix = matrix @ [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, -1, 175], [0, 0, 0, 1]]
    assert np.allclose(found.matrix, matrix, atol=1e-3)
    assert found.voxels.shape == voxels.shape and np.allclose(found.voxels, voxels, rtol=1e-6)


def test_the_series_of_a_real_disc():
    disc = PYDICOM / "dicomdirtests"
    theirs = sitk.ReadImage(
        sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(disc / "98892001/CT5N"))
    )
    found = read_dicom(disc, 5)
    assert np.array_equal(found.voxels.T, sitk.GetArrayFromImage(theirs))
    corner = theirs.TransformIndexToPhysicalPoint((15, 15, 4))
    assert np.allclose(found.matrix[:3] @ [15, 15, 4, 1], corner, atol=1e-3)
    with pytest.raises(FileError, match=r"4\.1: sagittal 16x16, 1 image; 4\.2: coronal"):
        read_dicom(disc, 4)
