"""FreeSurfer's MGH and MGZ, by nibabel."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from ...grid import to_4x4
from ...host_image import FLIP_XY
from .stored import Contents, StoredImage, damaged, in_seconds
from .voxel_data import packing, read_voxels, unpacked

#: The format's version.
SIGNATURES = (b"\0\0\0\1",)


def open_image(path: Path, _geometry: str | None) -> StoredImage:
    from nibabel.freesurfer import mghformat

    kind: Any = mghformat.MGHHeader
    with unpacked(path) as stream:
        start = stream.read(mghformat.DATA_OFFSET)
        if len(start) < mghformat.DATA_OFFSET:
            raise damaged("it ends within its header")
        header = kind(start[: mghformat.header_dtype.itemsize])
        *shape, volumes = map(int, header["dims"])
        if min(*shape, volumes) < 1:
            raise damaged(f"its header gives the sizes {[*shape, volumes]}")
        if volumes > 1:  # The time step follows the voxels, which only a series need skip twice.
            stream.seek(0)
            header = kind.from_fileobj(stream)
    return StoredImage(
        tuple(shape),
        FLIP_XY @ header.get_affine(),
        (path,),
        lambda: read_voxels(path, len(start), header.get_data_dtype(), (*shape, volumes, 1)),
        volumes,
        time_step=in_seconds(header["tr"], "ms"),
    )


def write(path: Path, contents: Contents) -> None:
    from nibabel.freesurfer import mghformat

    kind: Any = mghformat.MGHImage
    image = kind(contents.voxels, FLIP_XY @ to_4x4("matrix", contents.matrix, len(contents.shape)))
    if contents.is_series:
        image.header["tr"] = 1e3 * contents.time_step
    with packing(path) as stream:
        stream.write(image.to_bytes())
