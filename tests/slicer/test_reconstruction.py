"""K-space from the direct sum gives the image back, in the right place."""

import numpy as np
import pytest

import scenes
import voxkiln
from scenes import add, relative_error, voxels_of, write_cfl, write_scan
from voxkiln_slicer import reconstruct


@pytest.mark.parametrize("method", ["gridding", "cg", "tv"])
def test_a_slice(method, tmp_path):
    files, image, _ = write_scan(tmp_path, (32, 24, 1))
    output = add("ScalarVolume")
    reconstruct(*files, output, method=method)
    assert relative_error(voxels_of(output), image) < (0.3 if method == "gridding" else 0.02)


def test_a_volume_with_coils_and_a_field_of_view(tmp_path):
    (trajectory, kspace), image, maps = write_scan(tmp_path, (14, 11, 10), coils=3)
    output = add("ScalarVolume")
    scenes.put_under(output, scenes.RIGID)
    reconstruct(
        f"{trajectory}.hdr",
        f"{kspace}.cfl",
        output,
        size=(14, 11, 10),
        field_of_view=(28, 33, 40),
        maps=write_cfl(tmp_path / "maps", maps),
    )
    assert relative_error(voxels_of(output), image) < 0.02
    shown = scenes.shown_centres(output)
    assert np.allclose(shown[7, 5, 5], 0) and np.allclose(shown[8, 6, 6], (-2, -3, 4))


def test_other_forms_of_the_files(tmp_path):
    (trajectory, kspace), image, _ = write_scan(tmp_path, (20, 16, 1))
    points = np.fromfile(f"{trajectory}.cfl", np.complex64).reshape(3, -1, order="F")
    write_cfl(trajectory, points[:2])
    header = "# Dimensions\r\n# a remark\r\n1 40 32 1 1 1 \r\n# Command\r\nscale 2 a b\r\n"
    kspace.with_suffix(".hdr").write_text(header)
    output = add("ScalarVolume")
    reconstruct(trajectory, kspace, output, size=(20, 16))
    assert relative_error(voxels_of(output), image) < 0.02


def test_bad_input_and_cancelling_change_nothing(tmp_path):
    (trajectory, kspace), _, _ = write_scan(tmp_path, (20, 16, 1))
    output = scenes.add_volume("kept", np.ones((2, 2, 2)), np.eye(4))

    def refused(cause, *files, error=voxkiln.ArgumentError, **options):
        before = scenes.snapshot()
        with pytest.raises(error, match=cause):
            reconstruct(*files, output, **options)
        assert scenes.snapshot() == before

    def cancel(fraction):
        raise InterruptedError("cancelled")

    def pair(array):
        return write_cfl(tmp_path / "bad", array)

    refused("cancelled", trajectory, kspace, error=InterruptedError, progress=cancel)
    refused("absent.hdr: No such file", tmp_path / "absent", kspace)
    refused("a trajectory is 3 x samples", kspace, trajectory)
    refused("real and finite", pair(np.full((3, 40, 32), 1j)), kspace)
    refused("makes it 1 x 40 x 32", trajectory, pair(np.ones((1, 32, 40))))
    refused("has 2 frames", trajectory, pair(np.ones((1, 40, 32, 1, 1, 2))))
    refused("maps has shape", trajectory, kspace, maps=pair(np.ones((16, 20))))
    refused("size", trajectory, kspace, size=(20, 0))
    refused("field_of_view", trajectory, kspace, field_of_view=(-1, 5))
    refused("three sides", trajectory, kspace, size=(20, 16, 4), field_of_view=(5, 5))
    refused("trajectory", trajectory, kspace, size=(8, 8))
    for header, cause in [("1 40 33", "bytes"), ("1 40 x", "whole numbers"), ("1 0", "zero")]:
        kspace.with_suffix(".hdr").write_text(f"# Dimensions\n{header}\n")
        refused(cause, trajectory, kspace)
