"""NIfTI 1 and 2, and Analyze, by nibabel."""

from __future__ import annotations

import io
import logging
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...foreign import along_lps, lacks_orientation
from ...grid import to_4x4
from ...host_image import FLIP_XY
from ..errors import AmbiguousFileError, FileError
from .stored import (
    ROUNDING,
    Contents,
    Matrix,
    StoredImage,
    count_volumes,
    damaged,
    in_seconds,
    is_grid,
    looks_like_colour,
    millimetres_in,
    shear,
    slice_in_space,
    with_normal,
)
from .voxel_data import packing, read_voxels, unpacked, write_voxels

#: A header starts with its own length, in either byte order.
SIGNATURES = tuple(np.array(size, f"{order}i4").tobytes() for size in (348, 540) for order in "<>")

_SCANNER = 1
_DISPLACEMENT, _VECTOR = 1006, 1007
#: The intents whose fifth axis holds the parts of one value: matrices, vectors, and so on.
_COMPOUND = range(1004, 1011)
_COLOUR = (2003, 2004)
_CIFTI = range(3000, 3100)
#: These programs use the intent "vector" too, for positions or displacements in RAS.
_FOREIGN_INTENT_NAMES = {b"Mapping": "SPM", b"NREG_TRANS": "NiftyReg"}
#: Origins that are closer than this share of a voxel differ by rounding.
_ORIGIN_ROUNDING = 0.02
#: nibabel mends a header's lesser faults, and logs each. From this level on, it raises.
_GRAVE = 40
_PAIR = re.compile(r"(.*\.)(hdr|img)(\.gz|)", re.IGNORECASE | re.DOTALL)


def other_of_pair(path: Path) -> Path | None:
    """The .img of a .hdr, or the reverse, as it is named when both are written."""
    if not (parts := _PAIR.fullmatch(path.name)):
        return None
    other = "img" if parts[2].lower() == "hdr" else "hdr"
    return path.with_name(parts[1] + (other.upper() if parts[2].isupper() else other) + parts[3])


def header_and_data(path: Path) -> tuple[Path, Path]:
    """A pair's other file may differ in compression, and in the case of its ending."""
    if (other := other_of_pair(path)) is None:
        return path, path
    stem, ending, _ = _PAIR.findall(other.name)[0]
    names = [stem + case + gz for case in (ending, ending.swapcase()) for gz in ("", ".gz", ".GZ")]
    other = next(filter(Path.is_file, [other, *map(path.with_name, names)]), other)
    return (path, other) if ending.lower() == "img" else (other, path)


def open_image(path: Path, geometry: str | None) -> StoredImage:
    from nibabel import Nifti1Header

    header_file, data_file = header_and_data(path)
    if not data_file.is_file():
        raise FileError(f"its data file {data_file} is missing")
    header = _read_header(header_file, is_single=header_file == data_file)
    files = tuple(dict.fromkeys([path, header_file, data_file]))
    sizes = [int(size) for size in header.get_data_shape()]
    if not sizes or min(sizes) < 1:
        raise damaged(f"its header gives the sizes {sizes}")
    shape, further = (*sizes, 1)[: max(2, min(3, len(sizes)))], sizes[3:]

    is_nifti = isinstance(header, Nifti1Header)
    intent = int(header["intent_code"]) if is_nifti else 0
    if intent in _CIFTI:
        raise FileError("it is a CIFTI matrix, and not an image")
    dtype, components = _sample_type(header)
    is_interleaved = components > 1
    if intent in (*_COMPOUND, *_COLOUR) and len(further) > 1 and not is_interleaved:
        components = further.pop(1)
    volumes = count_volumes(further)

    time_unit = ""
    if is_nifti:
        length_unit, time_unit = _units(header)
        matrix = _placement(header, shape, geometry)
        matrix[:3] *= millimetres_in(length_unit)
    else:
        matrix, sidecars = _analyze_placement(header, header_file)
        files += sidecars
    if len(shape) == 2 or (components == 2 and shape[2] == 1):
        shape, matrix = slice_in_space(shape[:2], matrix)

    def read() -> NDArray[Any]:
        offset = header.get_data_offset()
        if is_interleaved:
            pixels = read_voxels(data_file, offset, dtype, (components, *shape, volumes))
            return np.moveaxis(pixels, 0, -1)
        voxels = read_voxels(data_file, offset, dtype, (*shape, volumes, components))
        return _scaled(voxels, *header.get_slope_inter())

    return StoredImage(
        shape,
        matrix,
        files,
        read,
        volumes,
        components,
        time_step=in_seconds(header["pixdim"][4], time_unit),
        is_colour=intent in _COLOUR or looks_like_colour(dtype, components),
        # As in ITK, this intent's vectors are in RAS, and those of any other in LPS.
        vector_frame=FLIP_XY[:3, :3] if intent == _DISPLACEMENT and components == 3 else None,
        foreign_field=_foreign_field(header, volumes) if is_nifti else None,
        is_oriented=not lacks_orientation(header),
    )


def _read_header(path: Path, is_single: bool) -> Any:
    import nibabel

    with unpacked(path) as stream:
        start = stream.read(nibabel.Nifti2Header.sizeof_hdr)
    kinds: list[Any] = [nibabel.Nifti2Header, nibabel.Nifti1Header, nibabel.Spm2AnalyzeHeader]
    kind = next((kind for kind in kinds if kind.may_contain_header(start)), None)
    if kind is None:
        raise damaged("it ends within its header")
    header = kind(start[: kind.sizeof_hdr], check=False)
    if is_single:
        # The standard reads a smaller offset as the first byte past the header.
        header["vox_offset"] = max(header["vox_offset"], kind.sizeof_hdr + 4)
    code = int(header["datatype"])
    if code in nibabel.nifti1.data_type_codes.value_set() and not _is_supported(header):
        label = nibabel.nifti1.data_type_codes.label[code]
        raise FileError(f"its voxels' type, {label}, is not supported")
    unheard = logging.Logger("nibabel", logging.CRITICAL + 1)
    header.check_fix(logger=unheard, error_level=_GRAVE)
    return header


def _is_supported(header: Any) -> bool:
    try:
        dtype = header.get_data_dtype()
    except KeyError:  # One of NIfTI's types, in an Analyze header.
        return False
    return bool(dtype.names) or (dtype.kind in "iuf" and dtype.itemsize <= 8)


def _sample_type(header: Any) -> tuple[np.dtype[Any], int]:
    """And how many samples of a voxel lie together, as RGB's do."""
    dtype = header.get_data_dtype()
    return (dtype[0], len(dtype.names)) if dtype.names else (dtype, 1)


def _units(header: Any) -> tuple[str, str]:
    from nibabel.nifti1 import unit_codes

    code = int(header["xyzt_units"])
    return str(unit_codes.label.get(code & 0o7, "")), str(unit_codes.label.get(code & 0o70, ""))


def _scaled(voxels: NDArray[Any], slope: float | None, intercept: float | None) -> NDArray[Any]:
    if slope in (None, 1) and not intercept:
        return voxels
    scaled = voxels.astype(np.result_type(voxels, np.float32), copy=False)
    scaled *= slope or 1
    scaled += intercept or 0
    return scaled


def _placement(header: Any, shape: tuple[int, ...], geometry: str | None) -> Matrix:
    """In LPS, in the header's unit."""
    if lacks_orientation(header):
        return along_lps(header)
    forms = _forms(header, is_slice=shape[2:] in ((), (1,)))
    if not forms:
        raise damaged("neither its sform nor its qform is a grid")
    if len(forms) == 2 and geometry not in forms:
        sform, qform = forms["sform"], forms["qform"]
        # Some programs declare a qform and never fill it in. Where the sform is the scanner's,
        # ITK takes it as all others do.
        is_blank = not qform[:3, 3].any() and header["sform_code"] == _SCANNER
        if not is_blank and not _agree(sform, qform, shape):
            raise AmbiguousFileError("its sform and qform disagree", "geometry", "sform or qform")
    return FLIP_XY @ forms.get(geometry or "", next(iter(forms.values())))


def _forms(header: Any, is_slice: bool) -> dict[str, Matrix]:
    """Those that are set and usable, with the sform first."""
    forms = {}
    if header["sform_code"]:
        sform = header.get_sform()
        forms["sform"] = with_normal(sform) if is_slice and not is_grid(sform) else sform
    if header["qform_code"]:
        with suppress(ValueError):  # A quaternion that is longer than 1 is no rotation.
            forms["qform"] = header.get_qform()
    return {name: form for name, form in forms.items() if is_grid(form)}


def _agree(sform: Matrix, qform: Matrix, shape: tuple[int, ...]) -> bool:
    """A qform holds no shear, so each of its axes may miss the sform's by about that angle."""
    axes = [axis for axis, size in enumerate(shape) if size > 1]
    lengths = np.linalg.norm(sform[:3, :3], axis=0)
    gaps = np.linalg.norm((sform - qform)[:3], axis=0)
    return bool(
        (gaps[axes] <= (ROUNDING + 1.5 * shear(sform)) * lengths[axes]).all()
        and gaps[3] <= _ORIGIN_ROUNDING * lengths.min()
    )


def _analyze_placement(header: Any, header_file: Path) -> tuple[Matrix, tuple[Path, ...]]:
    """As in SPM, which may keep the matrix in a MATLAB file beside the pair."""
    from nibabel import Spm2AnalyzeImage
    from nibabel.fileholders import FileHolder

    sidecar = header_file.with_name(_PAIR.sub(r"\1", header_file.name) + "mat")
    # FSL's matrices, which are text, and ITK's transforms have the same ending.
    if sidecar.is_file() and not sidecar.read_bytes().isascii():
        from scipy.io import whosmat

        if {"M", "mat"} & {name for name, *_ in whosmat(sidecar)}:
            held = FileHolder(fileobj=io.BytesIO(header.binaryblock))
            files = {"header": held, "image": held, "mat": FileHolder(str(sidecar))}
            return FLIP_XY @ Spm2AnalyzeImage.from_file_map(files).affine, (sidecar,)
    return FLIP_XY @ header.get_best_affine(), ()


def _foreign_field(header: Any, volumes: int) -> str | None:
    if program := _FOREIGN_INTENT_NAMES.get(header["intent_name"].item()):
        return f"it is a field in {program}'s convention"
    if volumes == 3:
        return "it has three volumes, as a warp of FSL's FNIRT or of SPM has"
    return None


def write(path: Path, contents: Contents) -> None:
    from nibabel.nifti1 import Nifti1Header, Nifti1PairHeader

    other = other_of_pair(path)
    header: Any = Nifti1PairHeader() if other else Nifti1Header()
    voxels = contents.voxels
    header.set_data_dtype(voxels.dtype)
    if contents.is_vector:
        header.set_data_shape((*(*contents.shape, 1)[:3], 1, voxels.shape[-1]))
        header["intent_code"] = _VECTOR
    else:
        header.set_data_shape(voxels.shape)
    matrix = FLIP_XY @ to_4x4("matrix", contents.matrix, len(contents.shape))
    header.set_sform(matrix, _SCANNER)
    header.set_qform(matrix, _SCANNER)
    header.set_xyzt_units("mm", "sec")
    header["pixdim"][4] = contents.time_step

    header_file, data_file = header_and_data(path)
    with packing(header_file) as stream:
        header.write_to(stream)
        if not other:
            write_voxels(stream, voxels)
    if other:
        with packing(data_file) as stream:
            write_voxels(stream, voxels)
