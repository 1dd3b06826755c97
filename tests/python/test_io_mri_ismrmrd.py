"""ISMRMRD files as other tools write them give each sample its place in k-space, or a refusal."""

import subprocess
import sys
from pathlib import Path

import h5py
import ismrmrd
import numpy as np
import pytest

from kspace import noise, radial
from raw_files import LINES, readouts, space, write_raw
from voxkiln.io import AmbiguousFileError, FileError
from voxkiln.io.ismrmrd import read_ismrmrd

#: In cycles per field of view, for an image of 16 x 16.
SPOKES = radial((16, 16), 4, 16)[..., ::-1]


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def assert_places(scan, truth):
    truth = truth.reshape(-1, truth.shape[-1])
    assert np.allclose(scan.trajectory.T, np.pad(truth, [(0, 0), (0, 3 - len(truth.T))]), atol=1e-4)


def refused(cause, path="raw.h5", **options):
    with pytest.raises(FileError, match=f"^{path}: .*{cause}") as caught:
        read_ismrmrd(path, **options)
    return caught.value


def test_samples_of_readouts_that_differ_in_length():
    samples = noise((4, 3, 16), 0)
    lines = readouts(SPOKES, samples)
    lines[1].discard_pre, lines[2].discard_post, lines[3].discard_pre = 2, 5, 16
    kept = [slice(16), slice(2, 16), slice(11), slice(0)]
    scan = read_ismrmrd(write_raw(lines))
    assert_places(scan, np.concatenate([SPOKES[n, part] for n, part in enumerate(kept)]))
    truth = np.concatenate([samples[n, :, part] for n, part in enumerate(kept)], axis=1)
    assert np.array_equal(scan.kspace, truth.T[None, :, None])


def test_every_kind_of_navigator_is_left_out():
    flags = [19, 20, 23, 24, 26, 27, 28, 29, 30, 31]
    others = [readouts(SPOKES[:1], flag=flag)[0] for flag in flags]
    assert_places(read_ismrmrd(write_raw(others + readouts(SPOKES))), SPOKES)
    refused("no imaging data", write_raw(others))


def test_frames_count_slices_first():
    lines = []
    for number in 3, 0, 2, 1:
        for line in readouts(SPOKES, np.full((4, 1, 16), number)):
            line.idx.repetition, line.idx.slice = divmod(number, 2)
            lines.append(line)
    error = refused("4 images", write_raw(lines))
    assert (error.option, error.choices) == ("frame", "0 to 3")
    for number in range(4):
        assert (read_ismrmrd("raw.h5", frame=number).kspace == number).all()
    for number in -1, 4:
        refused(f"no frame {number}", frame=number)


@pytest.mark.parametrize(
    ("units", "per_mm", "pixel", "is_clear"),
    [
        ("cycles-per-mm", 1, 1.5, False),
        ("cycles-per-mm", 1, 3, True),
        ("cycles-per-cm", 10, 2, False),
        ("cycles-per-m", 1000, 1.5, True),
        ("radians-per-mm", 2 * np.pi, 1.5, False),
        ("radians-per-m", 2000 * np.pi, 1.5, True),
    ],
)
def test_physical_units_are_found_or_asked_for(units, per_mm, pixel, is_clear):
    write_raw(readouts(SPOKES * per_mm / (16 * pixel)), space(pixel=pixel))
    assert_places(read_ismrmrd("raw.h5", units=units), SPOKES)
    if is_clear:
        assert_places(read_ismrmrd("raw.h5"), SPOKES)
    else:
        error = refused("fits several units")
        assert isinstance(error, AmbiguousFileError) and units in error.choices.split(", ")


@pytest.mark.parametrize("pixel", [0.8, 1, 1.2, 5])
def test_a_trajectory_that_ends_at_a_half_is_normalised(pixel):
    assert_places(read_ismrmrd(write_raw(readouts(SPOKES / 16), space(pixel=pixel))), SPOKES)


def test_physical_units_need_a_field_of_view():
    write_raw(readouts(SPOKES), space(pixel=0))
    refused("no field of view", units="cycles-per-m")
    assert np.array_equal(np.diag(read_ismrmrd("raw.h5").matrix), np.ones(4))


def test_an_image_that_is_finer_than_the_scan():
    scan = read_ismrmrd(write_raw(readouts(SPOKES / 16), space(), space((32, 32, 1), pixel=1)))
    assert_places(scan, SPOKES)
    assert scan.shape == (32, 32, 1)


@pytest.mark.parametrize("unit", [(1, 1), (2, 1), (2, 2), (1 / 16, 1 / 12), None])
def test_lines_that_are_oversampled_and_fewer_than_the_images(unit):
    steps = np.stack(np.meshgrid(np.arange(-16, 16), np.arange(-6, 6)), axis=-1)
    truth = steps / (2, 1)
    lines = readouts(truth * (unit or 1), with_trajectory=bool(unit))
    write_raw(lines, space((32, 12, 1), sides=(64, 32, 2)), space(), "cartesian")
    assert_places(read_ismrmrd("raw.h5"), truth)


def test_counters_place_a_partial_echo_and_partial_lines():
    truth = LINES[5:, 3:]
    lines = readouts(truth, with_trajectory=False, center_sample=5)
    limits = "<encodingLimits><kspace_encoding_step_1><center>3</center></kspace_encoding_step_1>"
    write_raw(lines, kind="cartesian", more=f"{limits}</encodingLimits>")
    assert_places(read_ismrmrd("raw.h5"), truth)
    write_raw(readouts(LINES, with_trajectory=False, center_sample=0), kind="cartesian")
    assert_places(read_ismrmrd("raw.h5"), LINES)


def test_lines_that_counters_cannot_place():
    lines = readouts(LINES, with_trajectory=False)
    refused("no trajectory", write_raw(lines))
    lines[1].set_flag(ismrmrd.ACQ_IS_REVERSE)
    refused("reversed", write_raw(lines, kind="cartesian"))


@pytest.mark.parametrize(
    ("calibrated", "mode", "is_used"),
    [((5, 7, 9, 11), "embedded", True), ((7, 9), "separate", False), (range(5, 12), "", False)],
)
def test_calibration_lines_are_data_if_they_share_the_contrast(calibrated, mode, is_used):
    extra = readouts(LINES, flag=ismrmrd.ACQ_IS_PARALLEL_CALIBRATION)
    lines = readouts(LINES)[::2] + [extra[number] for number in calibrated]
    more = f"<parallelImaging><calibrationMode>{mode}</calibrationMode></parallelImaging>"
    scan = read_ismrmrd(write_raw(lines, kind="cartesian", more=more))
    assert_places(scan, LINES[[*range(0, 16, 2), *(calibrated if is_used else ())]])
    assert scan.lacks_central_lines != is_used


@pytest.mark.parametrize("third", ["zeros", "weights", "kz"])
def test_a_stack_with_a_third_column(third):
    truth = np.stack([np.insert(SPOKES, 2, plane - 2, axis=-1) for plane in range(4)])
    stored = truth / (16, 16, 4)
    if third != "kz":
        stored[..., 2] = np.hypot(stored[..., 0], stored[..., 1]) * (third == "weights")
    lines = [line for plane in range(4) for line in readouts(stored[plane], plane=plane)]
    assert_places(read_ismrmrd(write_raw(lines, space((16, 16, 4)))), truth)


def test_third_columns_that_do_not_suit_the_header():
    ball = radial((16, 16, 16), 12, 16)[..., ::-1]
    refused("one slice, but its trajectory is 3D", write_raw(readouts(ball)))
    ball[..., 2] = np.abs(ball[..., 2])
    halves = readouts(ball[:6]) + readouts(ball[6:], plane=1)
    refused("kz or a weight", write_raw(halves, space((16, 16, 16))))


def test_a_header_in_utf8_with_only_an_encoded_space():
    write_raw(readouts(LINES, with_trajectory=False), kind="Cartesian", vendor="Δ é")
    scan = read_ismrmrd("raw.h5")
    assert_places(scan, LINES)
    assert scan.shape == (16, 16, 1) and np.array_equal(np.diag(scan.matrix), (2, 2, 2, 1))


@pytest.mark.parametrize("side", [0.03, 30])
def test_komamri_pads_an_odd_matrix_and_may_give_metres(side):
    spaces = [space((size, size, 1), sides=(side, side, 1)) for size in (15, 16)]
    scan = read_ismrmrd(write_raw(readouts(SPOKES / 16), *spaces, vendor="KomaMRI.jl"))
    assert_places(scan, SPOKES)
    assert np.allclose(np.diag(scan.matrix), (2, 2, 1, 1))


def test_whole_files_that_cannot_be_read_are_not_called_damaged():
    def whole(cause, path="raw.h5"):
        message = str(refused(cause, path))
        assert "damaged" not in message and "truncated" not in message

    Path("text.h5").write_text("# Dimensions\n3 4\n")
    whole("not an HDF5 file", "text.h5")
    whole("No such file", "absent.h5")
    whole("not well-formed", write_raw(readouts(SPOKES), kind="<"))
    whole("matrixSize/x is 'wide'", write_raw(readouts(SPOKES), space(("wide", 1, 1), (1, 1, 1))))
    whole("no matrix size", write_raw(readouts(SPOKES), space((0, 0, 0))))
    whole("encoding 1", write_raw(readouts(SPOKES, encoding_space_ref=1)))
    whole("not finite", write_raw(readouts(np.where(SPOKES > 5, np.inf, SPOKES))))
    whole("number of coils", write_raw(readouts(SPOKES) + readouts(SPOKES, noise((4, 2, 16), 0))))
    with h5py.File(write_raw(readouts(SPOKES)), "r+") as file:
        row = file["dataset/data"][0]
        row["head"]["number_of_samples"] = 15
        file["dataset/data"][0] = row
    whole("has 32 numbers, but its head needs 30")
    with h5py.File("raw.h5", "r+") as file:
        del file["dataset/xml"]
    whole("no XML header")
    with h5py.File("raw.h5", "w") as file:
        file["dataset/data"] = np.zeros(1, [("head", "u2"), ("traj", "f4"), ("data", "f4")])
    whole("does not hold ISMRMRD's acquisitions")


def test_a_file_that_another_program_is_writing():
    holder = "import h5py; file = h5py.File('raw.h5', 'r+'); print(flush=True); input()"
    write_raw(readouts(SPOKES))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", holder], **pipes) as writer:
        writer.stdout.readline()
        try:
            refused("open for writing")
        finally:
            writer.communicate(b"\n")
