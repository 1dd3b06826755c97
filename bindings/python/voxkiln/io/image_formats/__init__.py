"""The image formats: how each is told, read and written, and what it can hold."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from . import itk, metaimage, mgh, minc, nifti, nrrd, pictures, plain_grids, secondary_capture
from .stored import Contents, StoredImage

Opener = Callable[[Path, str | None], StoredImage]
Writer = Callable[[Path, Contents], None]

_INTEGERS = ("u1", "i1", "u2", "i2", "u4", "i4")
_ALL_TYPES = (*_INTEGERS, "u8", "i8", "f4", "f8")


@dataclass(frozen=True)
class Format:
    name: str
    endings: tuple[str, ...]
    #: Whether a file's first bytes, unpacked, are of this format or of what a cut leaves of it.
    recognises: Callable[[bytes], bool]
    open: Opener | None
    write: Writer
    #: The types that it is written in, with the narrowest first.
    types: tuple[str, ...] = _ALL_TYPES
    #: Those for more than one slice, if they are fewer.
    volume_types: tuple[str, ...] = ()
    #: The grids that it places, each kind within the one before. "aligned" runs along LPS.
    grids: Literal["any", "orthogonal", "right-handed", "aligned", "none"] = "any"
    has_single_precision: bool = False
    #: It takes a volume of one slice for a 2D image, and loses that slice's place.
    flattens: bool = False
    longest_axis: int = 2**31 - 1
    dimensions: Literal[2, 3, 4] = 3
    holds_vectors: bool = False
    is_lossy: bool = False
    #: The second file that writing makes.
    companion: Callable[[Path], Path | None] = lambda _: None


def _starts_with(signatures: tuple[bytes, ...]) -> Callable[[bytes], bool]:
    return lambda start: any(each.startswith(start[: len(each)]) for each in signatures)


def _by_itk(io: str, read_back: Callable[[Path], StoredImage]) -> Writer:
    def write(path: Path, contents: Contents) -> None:
        itk.write(path, contents, io)
        try:
            is_whole = read_back(path).read().size == contents.voxels.size
        except Exception as error:
            raise itk.incomplete() from error
        if not is_whole:
            raise itk.incomplete()

    return write


_is_picture = _starts_with(pictures.SIGNATURES)

NIFTI = Format(
    "NIfTI",
    (".nii", ".nii.gz", ".hdr", ".img", ".hdr.gz", ".img.gz"),
    _starts_with(nifti.SIGNATURES),
    nifti.open_image,
    nifti.write,
    # An sform holds a shear, but ITK then refuses the file or drops the shear.
    grids="orthogonal",
    has_single_precision=True,
    longest_axis=2**15 - 1,
    dimensions=4,
    holds_vectors=True,
    companion=nifti.other_of_pair,
)
#: Its reader, as each picture format's, takes any picture.
PNG = Format(
    "PNG",
    (".png",),
    _is_picture,
    pictures.open_image,
    _by_itk("PNGImageIO", pictures.open_image),
    ("u1", "u2"),
    grids="none",
    dimensions=2,
)
FORMATS = (
    NIFTI,
    Format(
        "NRRD",
        (".nrrd", ".nhdr"),
        _starts_with(nrrd.SIGNATURES),
        nrrd.open_image,
        nrrd.write,
        dimensions=4,
        holds_vectors=True,
        companion=nrrd.data_file,
    ),
    Format(
        "MetaImage",
        (".mha", ".mhd"),
        metaimage.is_header,
        metaimage.open_image,
        metaimage.write,
        dimensions=4,
        holds_vectors=True,
        companion=metaimage.data_file,
    ),
    Format(
        "MGH",
        (".mgz", ".mgh", ".mgh.gz"),
        _starts_with(mgh.SIGNATURES),
        mgh.open_image,
        mgh.write,
        ("u1", "i2", "i4", "f4"),
        has_single_precision=True,
        dimensions=4,
    ),
    Format(
        "MINC",
        (".mnc", ".mnc2", ".mnc.gz"),
        _starts_with(minc.SIGNATURES),
        minc.open_image,
        minc.write,
        (*_INTEGERS, "f4", "f8"),
        dimensions=4,
    ),
    Format(
        "VTK",
        (".vtk",),
        _starts_with(plain_grids.VTK_SIGNATURES),
        plain_grids.open_vtk,
        _by_itk("VTKImageIO", plain_grids.open_vtk),
        grids="aligned",
        flattens=True,
    ),
    Format(
        "GIPL",
        (".gipl", ".gipl.gz"),
        plain_grids.is_gipl,
        plain_grids.open_gipl,
        _by_itk("GiplImageIO", plain_grids.open_gipl),
        ("u1", "i1", "u2", "i2", "f4", "f8"),
        grids="aligned",
        longest_axis=2**16 - 1,
    ),
    Format(
        "MRC",
        (".mrc", ".rec"),
        plain_grids.is_mrc,
        plain_grids.open_mrc,
        _by_itk("MRCImageIO", plain_grids.open_mrc),
        ("u1", "u2", "i2", "f4"),
        grids="aligned",
        has_single_precision=True,
    ),
    Format(
        "DICOM",
        (".dcm", ".dicom"),
        lambda _: False,
        None,
        secondary_capture.write,
        _INTEGERS,
        volume_types=("u1", "u2"),
        grids="right-handed",
        longest_axis=2**16 - 1,
    ),
    Format(
        "TIFF",
        (".tif", ".tiff"),
        _is_picture,
        pictures.open_image,
        _by_itk("TIFFImageIO", pictures.open_image),
        (*_INTEGERS, "f4"),
        grids="none",
    ),
    PNG,
    Format(
        "JPEG",
        (".jpg", ".jpeg"),
        _is_picture,
        pictures.open_image,
        pictures.write_with_pillow,
        ("u1",),
        grids="none",
        longest_axis=65500,
        dimensions=2,
        is_lossy=True,
    ),
    Format(
        "BMP",
        (".bmp",),
        _is_picture,
        pictures.open_image,
        pictures.write_with_pillow,
        ("u1",),
        grids="none",
        dimensions=2,
    ),
)


def format_named(path: Path) -> Format | None:
    """By its ending, in any case."""
    return next((each for each in FORMATS if path.name.lower().endswith(each.endings)), None)
