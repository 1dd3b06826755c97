"""ITK's transform files, through SimpleITK."""

from __future__ import annotations

import re
import tempfile
from pathlib import Path
from typing import Any

from ...transform import Transform
from ..errors import FileError
from ..image_formats.itk import name_for_itk

_TEXT, _HDF5 = (".tfm", ".txt"), (".h5", ".hdf5", ".hdf", ".hd5", ".he5", ".h4", ".hdf4", ".he4")
ENDINGS = (*_TEXT, *_HDF5, ".mat")

# Kinds that ITK 5 no longer reads, and those that have the same parameters.
_RENAMED = {
    b" BSplineDeformableTransform_": b" BSplineTransform_",
    b" Rigid3DTransform_": b" AffineTransform_",
}
# These kinds do not count their parameters, and read on past the end of too few. None stands for
# one to each dimension.
_PARAMETERS = {
    **dict.fromkeys(["Translation", "Scale", "ScaleLogarithmic"]),
    **dict.fromkeys(["Euler2D", "Rigid2D", "Versor"], 3),
    "Similarity2D": 4,
    "CenteredRigid2D": 5,
    **dict.fromkeys(["CenteredSimilarity2D", "Euler3D", "VersorRigid3D"], 6),
    **dict.fromkeys(["QuaternionRigid", "Similarity3D"], 7),
    **dict.fromkeys(["CenteredEuler3D", "ScaleVersor3D"], 9),
    "ComposeScaleSkewVersor3D": 12,
    "ScaleSkewVersor3D": 15,
}
_NOT_A_NUMBER = re.compile(rb"(?<!\S)(?![-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?(?!\S))\S+")
_SEVERAL = "it holds several transforms that are not one composite"
_TRUNCATED = "it is truncated or damaged"


def read(file: Path) -> Any:
    """ITK would take what is left in a truncated file, and the first of several transforms."""
    ending, text = file.suffix.lower(), None
    if ending in _TEXT:
        text = _whole_text(file.read_bytes())
    else:
        (_require_one_in_hdf5 if ending in _HDF5 else _require_one_in_matlab)(file)
    # ITK knows endings in lower case alone.
    if file.suffix == ending and (text is None or text == file.read_bytes()):
        return _read(file)
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, f"transform{ending}")
        copy.write_bytes(text or file.read_bytes())
        return _read(copy)


def _read(file: Path) -> Any:
    import SimpleITK

    try:
        with name_for_itk(file) as name:
            # The public function fails on the kinds that have no Python class.
            return SimpleITK._SimpleITK.ReadTransform(name)
    except RuntimeError as error:
        if kind := re.search(r'create an instance of "?(\w+_\d)\b', str(error)):
            raise FileError(f"a transform of the kind {kind[1]} is not supported") from None
        if "InputSpaceDimension" in str(error):
            raise FileError("the transform is neither 2D nor 3D") from None
        raise FileError(f"it is not ITK's, or {_TRUNCATED}") from None


def _whole_text(text: bytes) -> bytes:
    text = text.removeprefix(b"\xef\xbb\xbf")
    if text and not text[-1:].isspace():
        raise FileError(
            "its last line has no end, so it may be truncated; if not, add a line break"
        )
    kinds = re.findall(rb"(?m)^\s*Transform\s*:\s*(\w+)", text)
    numbers = re.findall(rb"(?m)^\s*(?:Fixed)?Parameters\s*:(.*)", text)
    parts = [kind for kind in kinds if not kind.startswith(b"Composite")]
    if not parts or len(numbers) < 2 * len(parts) or text.count(b"#Transform ") > len(kinds):
        raise FileError(
            f"it lacks a transform or its parameters, so it is not ITK's, or {_TRUNCATED}"
        )
    if len(kinds) > 1 and kinds[0] in parts:
        raise FileError(_SEVERAL)
    # ITK would stop at a decimal comma or a typeset minus, and make up the rest of the line.
    for word in filter(None, map(_NOT_A_NUMBER.search, numbers)):
        raise FileError(
            f"{word[0][:40].decode(errors='replace')!r} is not a number like -1.5; ITK needs "
            "decimal points, no commas, and plain spaces between its numbers"
        )
    _require_all_parameters(text)
    for old, new in _RENAMED.items():
        text = text.replace(old, new)
    return text


def _require_all_parameters(text: bytes) -> None:
    for part in re.split(rb"(?m)^\s*Transform\s*:\s*", text)[1:]:
        kind = re.match(rb"(\w+)Transform_[a-z]+_(\d)", part)
        line = re.search(rb"(?m)^\s*Parameters\s*:(.*)", part)
        if kind and line and (name := kind[1].decode()) in _PARAMETERS:
            given, needed = len(line[1].split()), _PARAMETERS[name] or int(kind[2])
            if given != needed:
                raise FileError(f"its {name}Transform has {given} parameters, and needs {needed}")


def _require_one_in_hdf5(file: Path) -> None:
    import h5py

    try:
        with h5py.File(file, locking=False) as content:
            group = content["TransformGroup"]
            count, first = len(group), group["0/TransformType"][0]
    except KeyError:
        raise FileError("it is HDF5, but holds no transform of ITK's") from None
    except OSError:
        raise FileError(f"it is not HDF5, or {_TRUNCATED}") from None
    if count > 1 and not first.startswith(b"Composite"):
        raise FileError(_SEVERAL)


def _require_one_in_matlab(file: Path) -> None:
    """A transform is two matrices, of which the second is called "fixed"."""
    import scipy.io

    try:
        names = [name for name, *_ in scipy.io.whosmat(file)]
        scipy.io.loadmat(file)
    except Exception:  # SciPy has many for a short file.
        raise FileError(f"it is neither ITK's nor FSL's, or {_TRUNCATED}") from None
    if not any("Transform" in name for name in names[:1]):
        raise FileError("it is MATLAB's but not ITK's, and other programs' are not supported")
    if len(names) != 2:
        raise FileError(_SEVERAL if len(names) > 2 else _TRUNCATED)


def write(file: Path, transform: Transform) -> None:
    """ITK does not report a full disk, so the file is read back."""
    import SimpleITK

    lower = file.with_suffix(file.suffix.lower())
    try:
        with name_for_itk(lower) as name:
            SimpleITK.WriteTransform(transform.simpleitk(), name)
        read(lower)
    except (RuntimeError, FileError):
        raise FileError("it came out incomplete, so the disk may be full") from None
    lower.rename(file)
