"""What the tests of image files share."""

import numpy as np
import pytest

from voxkiln.io import FileError, read_image

RAS = np.diag([-1.0, -1, 1, 1])
VOXELS = np.arange(4 * 5 * 6, dtype=np.int16).reshape(4, 5, 6)
#: No axis lies along the world's, and the three spacings differ.
OBLIQUE = np.eye(4)
OBLIQUE[:3, :3] = np.array([[2, -1, 2], [2, 2, -1], [-1, 2, 2]]) / 3 * [0.8, 1.5, 2.5]
OBLIQUE[:3, 3] = -31, 22, 13
SHEARED = OBLIQUE @ [[1, 0, 0, 0], [0, 1, 0.6, 0], [0, 0, 1, 0], [0, 0, 0, 1]]


@pytest.fixture(autouse=True)
def in_an_empty_folder_with_no_noise(tmp_path, monkeypatch, capfd, recwarn):
    monkeypatch.chdir(tmp_path)
    yield
    assert capfd.readouterr() == ("", "")
    assert not [
        str(warning.message) for warning in recwarn if warning.category is not ResourceWarning
    ]


def assert_reads_as(path, voxels, matrix, **options):
    """`matrix` is to LPS."""
    image = read_image(path, **options)
    assert image.voxels.dtype == voxels.dtype and image.voxels.flags.writeable
    np.testing.assert_array_equal(image.voxels, voxels, strict=True)
    np.testing.assert_allclose(image.matrix, matrix, atol=1e-4)
    return image


def assert_refused(path, cause, read=read_image, **options):
    with pytest.raises(FileError, match=cause) as refusal:
        read(path, **options)
    message = str(refusal.value)
    assert message.startswith(f"{path}: ")
    message = message.removeprefix(str(path))
    assert ("damaged" in message or "truncated" in message) == ("truncated" in cause), message
    return refusal.value


def matrix_of(image):
    """Of a SimpleITK image's first three axes."""
    count = image.GetDimension()
    axes = np.reshape(image.GetDirection(), (count, count)) * image.GetSpacing()
    matrix = np.eye(min(count, 3) + 1)
    matrix[:-1] = np.column_stack([axes[:3, :3], image.GetOrigin()[:3]])
    return matrix
