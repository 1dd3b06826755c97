"""DICOM files give the right voxels in the right place, or a message that names the cause."""

import itertools
import os
import shutil
import subprocess
import sys
import tracemalloc

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from pydicom import uid
from pydicom.encaps import encapsulate, get_frame
from pydicom.fileset import FileSet
from pydicom.tag import Tag

import scans
from dicom_files import (
    changed,
    enhanced,
    grid,
    image,
    instance,
    item,
    mosaic,
    placing,
    save,
    save_all,
    slices,
    speckles,
)
from voxkiln.io import AmbiguousFileError, FileError
from voxkiln.io.colour import to_grey
from voxkiln.io.dicom import is_dicom, read_dicom

VOXELS, OTHER, MATRIX = speckles(7, 6, 5), speckles(7, 6, 5, seed=1), grid()
BOTH = np.stack([VOXELS, OTHER], axis=-1)
#: The same slices, from the last to the first.
REVERSED = MATRIX @ [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, -1, 4], [0, 0, 0, 1]]


def assert_read(path, voxels=VOXELS, matrix=MATRIX, series=None, volume=None, millimetres=1e-3):
    found = read_dicom(path, series, volume)
    assert found.voxels.shape == voxels.shape and found.voxels.flags.f_contiguous
    assert np.allclose(found.voxels, voxels, rtol=1e-6, atol=0)
    ends = [(0, max(side - 1, 1)) for side in voxels.shape[:3]]
    corners = np.array(list(itertools.product(*ends, [1]))).T
    assert np.linalg.norm((found.matrix - matrix) @ corners, axis=0).max() < millimetres
    return found


def refusal(path, series=None, volume=None):
    with pytest.raises(FileError) as caught:
        read_dicom(path, series, volume)
    assert not isinstance(caught.value, AmbiguousFileError)
    return str(caught.value)


def question(path, series=None):
    with pytest.raises(AmbiguousFileError) as caught:
        read_dicom(path, series, None)
    return caught.value.cause, caught.value.option, caught.value.choices


@pytest.mark.parametrize("seed", range(36))
def test_any_grid_in_any_container_lies_where_it_was_made(tmp_path, seed):
    random = np.random.default_rng(seed)
    voxels = speckles(*random.integers(2, 9, 3), seed=seed)
    spacing = random.uniform(0.4, 4, 3) * [1, 1, random.choice([-1, 1])]
    matrix = grid(spacing, random.uniform(-180, 180, 3), random.uniform(-300, 300, 3))
    container, decimals = seed % 3, random.choice([2, 6])
    if container < 2 and random.random() < 0.5:
        matrix[:3, 2] += random.uniform(-0.5, 0.5) * matrix[:3, 1]
    frames = slices(voxels, matrix, decimals)
    if container == 0:
        save_all(frames, tmp_path)
    else:
        save(enhanced(frames) if container == 1 else mosaic(voxels, matrix), tmp_path / "a")
    if container == 0 and spacing[2] < 0:
        matrix[:, 3] += (voxels.shape[2] - 1) * matrix[:, 2]
        matrix[:, 2] *= -1
        voxels = voxels[:, :, ::-1]
    assert_read(tmp_path, voxels, matrix, millimetres=1e-3 if decimals == 6 else 0.02)


@pytest.mark.parametrize("matrix", [MATRIX, REVERSED])
@pytest.mark.parametrize("is_enhanced", [False, True])
def test_voxels_are_in_the_order_that_itk_gives(tmp_path, matrix, is_enhanced):
    frames = slices(VOXELS, matrix, InstanceNumber=lambda k: k + 1)
    if is_enhanced:
        theirs = sitk.ReadImage(save(enhanced(frames), tmp_path / "a.dcm"))
    else:
        save_all(frames, tmp_path)
        theirs = sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(tmp_path)))
    found = read_dicom(tmp_path)
    assert np.array_equal(found.voxels.T, sitk.GetArrayFromImage(theirs))
    assert np.allclose(found.matrix[:3, 3], theirs.GetOrigin(), atol=1e-3)


@pytest.mark.parametrize(("decimals", "depth"), [(2, 0.3125), (1, 0.625)])
def test_rounded_positions_make_neither_a_gap_nor_a_shear(tmp_path, decimals, depth):
    voxels, matrix = speckles(3, 3, 14), grid((0.9, 0.9, depth), origin=(1.234, 5.678, 9.012))
    paths = save_all(slices(voxels, matrix, decimals), tmp_path)
    axes = assert_read(tmp_path, voxels, matrix, millimetres=2 * 10.0**-decimals).matrix[:3, :3]
    assert np.allclose(np.triu(axes.T @ axes, 1), 0, atol=1e-12)
    paths[6].unlink()
    message = refusal(tmp_path)
    assert "not evenly spaced" in message and f"{paths[5].name} and {paths[7].name}" in message


@pytest.mark.parametrize("shift", [(0, 0, 0.05), (0.2, 0, 0)])
def test_a_slice_out_of_line_is_refused(tmp_path, shift):
    frames = slices(VOXELS, MATRIX)
    frames[2].ImagePositionPatient = (MATRIX @ np.add([0, 0, 2, 1], [*shift, 0]))[:3].tolist()
    save_all(frames, tmp_path)
    assert "not evenly spaced" in refusal(tmp_path)


@pytest.mark.parametrize(("attributes", "depth"), [({"SpacingBetweenSlices": 3}, 3), ({}, 1)])
def test_a_slice_is_read_alone_though_its_series_lies_beside_it(tmp_path, attributes, depth):
    path = save_all(slices(VOXELS, MATRIX, **attributes), tmp_path)[0]
    assert assert_read(path, VOXELS[:, :, :1], grid((0.7, 1.1, depth))).files == (path,)


def test_a_disc_with_subfolders_copies_and_other_things(tmp_path):
    study = {"PatientID": "1", "StudyDate": "20200101", "StudyTime": "1200", "StudyID": "1"}
    study |= {"StudyInstanceUID": "1.2", "Modality": "MR", "InstanceNumber": lambda k: k + 1}
    frames, disc = slices(VOXELS, MATRIX, **study), FileSet()
    for frame in frames[:3]:
        disc.add(pydicom.dcmread(save(frame, tmp_path / "staged")))
    root = tmp_path / "disc"
    disc.write(root)
    save_all(frames[2:], root / "more é" / "deeper", "{} copy.png")
    save(instance(uid.RTStructureSetStorage, SeriesInstanceUID="1.4"), root / "contours.dcm")
    save(instance(uid.RTDoseStorage, DVHSequence=[item()]), root / "histograms.dcm")
    save(instance(uid.MRSpectroscopyStorage, Rows=1, Columns=1), root / "spectrum.dcm")
    save(instance("1.3.12.2.1107.5.9.1"), root / "private.dcm")
    report = save(instance(uid.BasicTextSRStorage, TextValue="x" * 99), root / "cut report.dcm")
    report.write_bytes(report.read_bytes()[:-50])
    dicom = {path for path in root.rglob("*") if path.is_file()}
    assert root / "DICOMDIR" in dicom and all(map(is_dicom, dicom))

    foreign = {
        "notes.dcm": b"words",
        "empty.txt": b"",
        "._a.dcm": b"\0\5\26\7",
        "a.raw": b"\10\0" * 99,
    }
    for name, content in foreign.items():
        (root / name).write_bytes(content)
        assert not is_dicom(root / name)
    save_all(slices(OTHER, MATRIX), root / ".snapshot")
    (root / "circle").symlink_to(root)
    os.mkfifo(root / "pipe")
    assert sorted(assert_read(root).files) == sorted(dicom)
    assert "give its folder" in refusal(root / "DICOMDIR")
    assert "without an image (RT Structure Set" in refusal(root / "contours.dcm")


@pytest.mark.parametrize(("implicit", "little"), [(True, True), (False, True), (False, False)])
def test_old_files_without_a_preamble(tmp_path, implicit, little):
    for k, frame in enumerate(slices(VOXELS, MATRIX)):
        del frame.file_meta
        frame.PixelData = VOXELS[:, :, k].T.astype("<u2" if little else ">u2").tobytes()
        pydicom.dcmwrite(tmp_path / f"IM{k}", frame, implicit_vr=implicit, little_endian=little)
    assert assert_read(tmp_path).voxels.dtype == np.dtype(np.uint16)


def test_a_series_is_chosen_by_number_or_uid(tmp_path):
    first = save_all(slices(VOXELS, MATRIX, SeriesDescription="T1"), tmp_path / "a")
    second = {"SeriesInstanceUID": "1.2.4", "SeriesNumber": 12, "SeriesDescription": "T2"}
    paths = save_all(slices(OTHER, MATRIX, **second), tmp_path)
    choices = "3: T1 7x6, 5 images; 12: T2 7x6, 5 images"
    assert question(tmp_path) == ("the folder has 2 DICOM series", "series", choices)
    assert set(assert_read(tmp_path, series=3).files) == {*first, *paths}
    for name in "12", "1.2.4":
        assert_read(tmp_path, OTHER, series=name)
    for name in "4", "", "1.2":
        assert f"no DICOM series '{name}' (it has {choices})" in refusal(tmp_path, name)

    paths[0].write_bytes(paths[0].read_bytes()[:-9])
    assert_read(tmp_path, series=3)
    assert "truncated" in refusal(tmp_path, 12)

    save_all(slices(OTHER, MATRIX, SeriesInstanceUID="1.2.5"), tmp_path / "another study")
    cause, _, choices = question(tmp_path, 3)
    assert "2 DICOM series with the number 3" in cause
    assert choices == "1.2.3: T1 7x6, 5 images; 1.2.5: 7x6, 5 images"


@pytest.mark.parametrize(
    ("voxels", "matrix"),
    [
        (OTHER[:, :, :1], grid((0.7, 1.1, 1), (21, -35, 50))),
        (OTHER[:4, :, :1], grid((0.7, 1.1, 1))),
        (OTHER[:, :, :1], grid((0.8, 1.1, 1))),
    ],
    ids=["orientation", "size", "spacing"],
)
def test_a_localiser_among_the_slices_is_a_stack_of_its_own(tmp_path, voxels, matrix):
    frames = slices(VOXELS, MATRIX, InstanceNumber=lambda k: k + 2)
    save_all(frames + slices(voxels, matrix, InstanceNumber=1), tmp_path)
    cause, option, choices = question(tmp_path)
    assert "unlike orientation" in cause and option == "series"
    assert choices == f"3.1: axial {len(voxels)}x6, 1 image; 3.2: axial 7x6, 5 images"
    assert_read(tmp_path, voxels, matrix, "3.1")
    assert_read(tmp_path, series="3.2")
    assert choices in refusal(tmp_path, "3.3")


@pytest.mark.parametrize(
    ("keyword", "values", "time_step"),
    [
        ("EchoNumbers", (1, 2), 1),
        ("EchoTime", (5, 10), 1),
        ("DiffusionBValue", (0, 1000), 1),
        ("ImageType", (["ORIGINAL", "PRIMARY", "M"], ["ORIGINAL", "PRIMARY", "P"]), 1),
        ("AcquisitionNumber", (1, 2), 1),
        ("TemporalPositionIdentifier", (1, 2), 0.8),
        ("TriggerTime", (0, 40), 0.04),
        ("AcquisitionDateTime", ("20201231235959", "20210101000001.5"), 2.5),
        ("AcquisitionTime", ("095959", "100002"), 3),
    ],
)
def test_volumes_are_never_mixed_however_their_slices_are_numbered(
    tmp_path, keyword, values, time_step
):
    frames = []
    for v in 0, 1:
        # In every other place the second volume's slice has the lower number.
        labels = {keyword: values[v], "InstanceNumber": lambda k, v=v: 2 * k + (k + v) % 2}
        frames += slices(BOTH[..., v], MATRIX, RepetitionTime=800, **labels)
    save_all(frames, tmp_path)
    assert question(tmp_path) == ("it has 2 volumes", "volume", "0 to 1")
    assert assert_read(tmp_path, BOTH, volume="all").time_step == pytest.approx(time_step)
    assert_read(tmp_path, OTHER, volume=1)


def test_volumes_without_labels_follow_their_numbers_or_are_refused(tmp_path):
    frames = slices(VOXELS, MATRIX) + slices(OTHER, MATRIX)
    save_all(frames, tmp_path)
    assert "nothing says which volume" in refusal(tmp_path, volume=0)
    paths = save_all([changed(f, InstanceNumber=n + 6) for n, f in enumerate(frames)], tmp_path)
    assert_read(tmp_path, BOTH, volume="all")
    for absent in -1, 2:
        assert f"no volume {absent}" in refusal(tmp_path, volume=absent)
    paths[4].unlink()
    assert "one may be missing" in refusal(tmp_path, volume=0)


def test_halves_of_two_echoes_are_not_one_volume(tmp_path):
    save_all(slices(VOXELS, MATRIX, EchoNumbers=lambda k: 1 + k // 3), tmp_path)
    assert "different echoes" in refusal(tmp_path)


def test_volumes_that_are_shifted_are_refused(tmp_path):
    shifted = MATRIX + np.outer(MATRIX[:, 0], [0, 0, 0, 1])
    frames = slices(VOXELS, MATRIX, EchoNumbers=1) + slices(OTHER, shifted, EchoNumbers=2)
    save_all(frames, tmp_path)
    assert "do not lie in one place" in refusal(tmp_path, volume="all")


def test_one_volume_may_be_taken_in_several_acquisitions(tmp_path):
    save_all(slices(VOXELS, MATRIX, AcquisitionNumber=lambda k: k // 2), tmp_path)
    assert_read(tmp_path, volume="all")


def test_an_enhanced_file_with_two_volumes_follows_its_dimension_indices(tmp_path):
    frames = slices(VOXELS, MATRIX) + slices(OTHER, MATRIX, RescaleSlope=0.25)
    order = np.random.default_rng(0).permutation(10).tolist()
    indices = [[1, n % 5 + 1, n // 5 + 1] for n in order]
    path = save(enhanced([frames[n] for n in order], indices), tmp_path / "a.dcm")
    assert question(path) == ("it has 2 volumes", "volume", "0 to 1")
    assert_read(path, BOTH * [1, 0.25], volume="all")
    assert assert_read(path, volume=0).voxels.dtype == np.uint16


@pytest.mark.scans
def test_a_real_magnitude_and_field_map():
    path = scans.DATA / "files/IM_0027_fMAP.dcm"
    if not path.exists():
        pytest.skip("the real scans lack the enhanced DICOM file")
    assert question(path)[0] == "it has 2 volumes"
    dataset, found = pydicom.dcmread(path), read_dicom(path, None, "all")
    assert found.voxels.shape == (64, 64, 32, 2)
    assert np.allclose(np.linalg.norm(found.matrix[:3, :3], axis=0), 4, atol=1e-3)
    for n, groups in enumerate(dataset.PerFrameFunctionalGroupsSequence):
        scaling = groups.PixelValueTransformationSequence[0]
        values = dataset.pixel_array[n] * scaling.RescaleSlope + scaling.RescaleIntercept
        assert np.allclose(found.voxels[:, :, n % 32, n // 32].T, values, atol=1e-3)
        position = groups.PlanePositionSequence[0].ImagePositionPatient
        assert np.allclose(found.matrix[:3] @ [0, 0, n % 32, 1], position, atol=1e-3)


def test_a_run_of_mosaics(tmp_path):
    times = "120000", "120002"
    run = [mosaic(BOTH[..., v], REVERSED, AcquisitionTime=times[v]) for v in (0, 1)]
    save_all(run, tmp_path)
    assert assert_read(tmp_path, BOTH, REVERSED, volume="all").time_step == 2
    run[0].remove_private_tags()
    assert "mosaic without the CSA header" in refusal(save(run[0], tmp_path / "anonymous.dcm"))


@pytest.mark.parametrize(
    ("attributes", "matrix"),
    [
        ({"GridFrameOffsetVector": [0, 2.5, 5, 7.5, 10]}, MATRIX),
        ({"GridFrameOffsetVector": [0, -2.5, -5, -7.5, -10]}, REVERSED),
        ({"GridFrameOffsetVector": [11, 13.5, 16, 18.5, 21]}, grid(angles=(0, 0, 0))),
        ({"SpacingBetweenSlices": 2.5}, MATRIX),
    ],
)
def test_frames_that_share_one_position(tmp_path, attributes, matrix):
    kind = uid.RTDoseStorage if "GridFrameOffsetVector" in attributes else uid.MRImageStorage
    dataset = image(VOXELS.T, kind, **placing(matrix), **attributes)
    assert_read(save(dataset, tmp_path / "a.dcm"), VOXELS, matrix)


def test_a_dose_keeps_its_stored_values_as_in_itk(tmp_path):
    dose = image(VOXELS.T, uid.RTDoseStorage, DoseGridScaling=0.01, **placing(MATRIX))
    dose.GridFrameOffsetVector = [0, 2.5, 5, 7.5, 10]
    path = save(dose, tmp_path / "a.dcm")
    assert_read(path, sitk.GetArrayFromImage(sitk.ReadImage(path)).T)


def test_a_dose_with_uneven_planes_is_refused(tmp_path):
    dose = image(VOXELS.T, uid.RTDoseStorage, GridFrameOffsetVector=[0, 2, 4, 8, 10])
    assert "frame 3 and frame 4 are 4 mm apart" in refusal(save(dose, tmp_path / "a.dcm"))


def test_gated_spect_with_a_negative_spacing(tmp_path):
    place = placing(REVERSED)
    dataset = image(
        np.concatenate([VOXELS.T, OTHER.T]),
        uid.NuclearMedicineImageStorage,
        PixelSpacing=place.pop("PixelSpacing"),
        DetectorInformationSequence=[item(**place)],
        SpacingBetweenSlices=-2.5,
        SliceVector=[1, 2, 3, 4, 5] * 2,
    )
    assert_read(save(dataset, tmp_path / "a.dcm"), BOTH, REVERSED, volume="all")


def test_the_frames_of_a_cine_loop_are_time_points(tmp_path):
    units = {"PhysicalUnitsXDirection": 3, "PhysicalUnitsYDirection": 3}
    regions = [item(PhysicalDeltaX=0.02, PhysicalDeltaY=0.03, **units)]
    loop = image(VOXELS.T, uid.UltrasoundMultiFrameImageStorage, FrameTime=40)
    loop.FrameIncrementPointer, loop.SequenceOfUltrasoundRegions = Tag("FrameTime"), regions
    path, matrix = save(loop, tmp_path / "a.dcm"), np.diag([0.2, 0.3, 1, 1])
    assert assert_read(path, VOXELS[:, :, None], matrix, volume="all").time_step == 0.04
    loop.SOPClassUID = uid.MultiFrameGrayscaleWordSecondaryCaptureImageStorage
    assert_read(save(loop, path), VOXELS, matrix)


def test_a_volume_that_itk_wrote(tmp_path):
    written = sitk.GetImageFromArray(VOXELS.T)
    written.SetSpacing((0.7, 1.1, 2.5))
    written.SetOrigin(MATRIX[:3, 3])
    written.SetDirection((MATRIX[:3, :3] / written.GetSpacing()).ravel())
    sitk.WriteImage(written, tmp_path / "a.dcm")
    assert_read(tmp_path / "a.dcm")


@pytest.mark.parametrize(
    ("slopes", "intercept", "kind"),
    [
        ([1] * 5, 0, np.uint16),
        ([1] * 5, -1024, np.int16),
        ([1, 1, 20, 1, 1], -1024, np.int32),
        ([1, 20, 0.5, 1, 3], -1024, np.float32),
        ([1] * 5, 0.5, np.float32),
        ([1e6] * 5, 0, np.float32),
    ],
)
def test_each_slice_is_rescaled_into_a_type_that_holds_them_all(tmp_path, slopes, intercept, kind):
    scaling = {"RescaleSlope": slopes.__getitem__, "RescaleIntercept": intercept}
    save_all(slices(VOXELS, MATRIX, **scaling), tmp_path)
    assert assert_read(tmp_path, VOXELS * np.array(slopes) + intercept).voxels.dtype == kind


@pytest.mark.parametrize(("kind", "bits"), [(np.uint16, 12), (np.uint16, 16), (np.int16, 16)])
def test_monochrome1_is_inverted_as_in_itk(tmp_path, kind, bits):
    dataset = image(VOXELS.T[0].astype(kind), uid.CTImageStorage, "MONOCHROME1", RescaleSlope=2)
    dataset.BitsStored, dataset.HighBit, dataset.RescaleIntercept = bits, bits - 1, -7
    path = save(dataset, tmp_path / "a.dcm")
    assert np.array_equal(read_dicom(path).voxels.T, sitk.GetArrayFromImage(sitk.ReadImage(path)))


def test_a_table_of_values_is_applied(tmp_path):
    table = item(LUTDescriptor=[3, 1, 16])
    table.add_new("LUTData", "US", [10, 500, 70])
    dataset = image(np.uint16([[0, 1, 2, 3, 9]]), ModalityLUTSequence=[table])
    found = read_dicom(save(dataset, tmp_path / "a.dcm")).voxels
    assert found.ravel().tolist() == [10, 10, 500, 70, 70]


def test_colour_and_palettes_are_made_grey(tmp_path):
    colours = np.uint8([[255, 0, 0], [0, 200, 0], [0, 0, 100], [77, 77, 77]])
    indices = np.uint8([[0, 1, 2], [3, 3, 0]])
    palette = image(indices, colours="PALETTE COLOR")
    for name, values in zip(("Red", "Green", "Blue"), colours.T, strict=True):
        palette.add_new(f"{name}PaletteColorLookupTableDescriptor", "US", [4, 0, 16])
        palette.add_new(f"{name}PaletteColorLookupTableData", "OW", values.astype("<u2").tobytes())
    grey = np.array([76.245, 117.4, 11.4, 77])[indices].T[..., None]
    for dataset in image(colours[indices], colours="RGB"), palette:
        assert assert_read(save(dataset, tmp_path / "a.dcm"), grey, np.eye(4)).voxels[0, 1, 0] == 77


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_grey_that_is_stored_as_colour_keeps_its_values_and_type(channels):
    pixels = np.stack({1: [VOXELS], 2: [VOXELS, OTHER]}.get(channels, [VOXELS] * 3 + [OTHER]), -1)
    grey = to_grey(pixels[..., :channels])
    assert grey.dtype == VOXELS.dtype and np.array_equal(grey, VOXELS)


def compressed(dataset, method, folder):
    if method == "deflate":
        dataset.file_meta.TransferSyntaxUID = uid.DeflatedExplicitVRLittleEndian
    elif method == "RLE":
        dataset.compress(uid.RLELossless)
    elif method:
        path, streams = folder / "packed.dcm", []
        for pixels in dataset.pixel_array.reshape(-1, dataset.Rows, dataset.Columns):
            sitk.WriteImage(sitk.GetImageFromArray(pixels), path, True, compressor=method)
            packed = pydicom.dcmread(path)
            streams.append(get_frame(packed.PixelData, 0, number_of_frames=1))
            path.unlink()
        assert packed.file_meta.TransferSyntaxUID.is_compressed
        dataset.file_meta.TransferSyntaxUID = packed.file_meta.TransferSyntaxUID
        dataset.PixelData = encapsulate(streams, has_bot=False)
    return dataset


@pytest.mark.parametrize("method", ["deflate", "RLE", "JPEG", "JPEG2000"])
def test_compressed_slices_and_frames(tmp_path, method):
    voxels = speckles(40, 36, 3).astype(np.int16) - 2000
    frames = slices(voxels, MATRIX, RescaleSlope=lambda k: k + 1)
    save(compressed(enhanced(frames), method, tmp_path), tmp_path / "one.dcm")
    save_all([compressed(frame, method, tmp_path) for frame in frames], tmp_path / "many")
    for name in "one.dcm", "many":
        assert_read(tmp_path / name, voxels * [1, 2, 3])


@pytest.mark.parametrize("method", ["RLE", "JPEG", "JPEG2000"])
def test_a_broken_stream_in_a_whole_file_is_refused_in_silence(tmp_path, capfd, method):
    dataset = compressed(image(speckles(40, 36)), method, tmp_path)
    stream = get_frame(dataset.PixelData, 0, number_of_frames=1)
    # With the marker that ends a JPEG stream, after which its library makes up the rest.
    dataset.PixelData = encapsulate([stream[: len(stream) // 2] + b"\xff\xd9"])
    save(dataset, tmp_path / "a.dcm")
    assert refusal(tmp_path).startswith(("a.dcm: its pixels cannot", "a.dcm: its compressed pix"))
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("method", "name"), [(None, "{}.dcm"), (None, "1.2.{}"), ("RLE", "IM{}"), ("deflate", "IM{}")]
)
def test_the_last_slice_cut_anywhere_is_never_passed_over(tmp_path, method, name):
    frames = slices(VOXELS[:, :, :3], MATRIX, ReferencedImageSequence=[item(PatientID="12")])
    frames[-1]["ReferencedImageSequence"].is_undefined_length = True
    last = save_all([compressed(frame, method, tmp_path) for frame in frames], tmp_path, name)[-1]
    content = last.read_bytes()
    for size in range(0, len(content) - 8, 7):
        last.write_bytes(content[:size])
        message = refusal(tmp_path)
        # A file that ends just before its pixels is like a header that was saved alone.
        is_header = content[size:].startswith(b"\xe0\x7f\x10\x00")
        assert message.startswith(f"{last.name}: "), size
        assert ("without pixels" if is_header else "truncated") in message, size


@pytest.mark.parametrize("name", ["{}.dcm", "IM{}"])
def test_a_blanked_or_overwritten_last_slice_is_never_passed_over(tmp_path, name):
    last = save_all(slices(VOXELS, MATRIX), tmp_path, name)[-1]
    content = last.read_bytes()
    # Without its mark, only its ending tells an overwritten slice from a foreign file.
    kept = [132, 0] if last.suffix else [132]
    for broken in bytes(len(content)), *(content[:n].ljust(len(content), b"\xf3") for n in kept):
        last.write_bytes(broken)
        assert refusal(tmp_path) == f"{last.name}: it is truncated or damaged"


def test_a_slice_whose_link_leads_nowhere(tmp_path):
    save_all(slices(VOXELS, MATRIX), tmp_path)
    (tmp_path / "5.dcm").symlink_to("gone")
    assert refusal(tmp_path) == "5.dcm: No such file or directory"


@pytest.mark.parametrize(
    ("attributes", "cause"),
    [
        ({"Rows": 7}, "damaged: its pixels are not as many"),
        ({"Rows": 3}, "damaged: its pixels are not as many"),
        ({"NumberOfFrames": 2**30}, "damaged: its pixels are not as many"),
        ({"ImagePositionPatient": [1, 2]}, "ImagePositionPatient is not 3 numbers"),
        ({"ImageOrientationPatient": [1, 0, 0, 1, 0, 0]}, "is not two directions"),
    ],
)
def test_a_wrong_header_is_named(tmp_path, attributes, cause):
    save(changed(slices(VOXELS, MATRIX)[0], **attributes), tmp_path / "in" / "a.dcm")
    message = refusal(tmp_path)
    assert message.startswith(os.path.join("in", "a.dcm: ")) and cause in message


def test_whole_files_that_cannot_be_read_are_not_called_damaged(tmp_path):
    assert refusal(tmp_path) == "the folder has 0 DICOM series"
    video = compressed(image(VOXELS.T[0]), "RLE", tmp_path)
    video.file_meta.TransferSyntaxUID = uid.MPEG2MPML
    assert "not supported: MPEG2" in refusal(save(video, tmp_path / "a.dcm"))
    del video.PixelData
    assert refusal(save(video, tmp_path / "a.dcm")) == "it is a DICOM header without pixels"


def test_memory_is_that_of_the_chosen_voxels(tmp_path):
    voxels = speckles(256, 256, 24)
    save_all(slices(voxels, MATRIX, RescaleIntercept=-1024), tmp_path)
    other = enhanced(slices(voxels, MATRIX))
    save(changed(other, SeriesInstanceUID="1.2.4", SeriesNumber=4), tmp_path / "other")
    read_dicom(tmp_path / "0.dcm")
    tracemalloc.start()
    try:
        read_dicom(tmp_path, 3)
        assert tracemalloc.get_traced_memory()[1] < 1.6 * voxels.nbytes
    finally:
        tracemalloc.stop()


def test_libraries_are_imported_on_need_and_say_nothing(tmp_path):
    shutil.copy(__file__, tmp_path / "foreign")
    save(mosaic(VOXELS, MATRIX), tmp_path / "mosaic")
    program = (
        "import sys, pathlib; from voxkiln.io.dicom import is_dicom, read_dicom\n"
        "foreign, mosaic = map(pathlib.Path, sys.argv[1:])\n"
        "assert not is_dicom(foreign) and is_dicom(mosaic) and 'pydicom' not in sys.modules\n"
        "read_dicom(mosaic); assert 'SimpleITK' not in sys.modules"
    )
    words = [sys.executable, "-c", program, tmp_path / "foreign", tmp_path / "mosaic"]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run(words, env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
