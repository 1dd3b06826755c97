"""The HDF5 container of an ISMRMRD file."""

from __future__ import annotations

import errno
import os
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from ismrmrd.hdf5 import acquisition_dtype
from numpy.typing import NDArray

from .errors import FileError

_SIGNATURE = b"\x89HDF\r\n\x1a\n"


def read_dataset(path: Path) -> tuple[bytes, NDArray[Any]]:
    """The XML header, and a record of `head`, `traj` and `data` for each acquisition."""
    with path.open("rb") as start:
        signature = start.read(len(_SIGNATURE))
    if not signature:
        raise FileError("it is empty, so it was truncated or never written")
    # A file may keep a block of its own in front of the signature.
    if not _SIGNATURE.startswith(signature) and not h5py.is_hdf5(path):
        raise FileError("it is not an HDF5 file, as ISMRMRD's are")
    try:
        with h5py.File(path, "r") as file:
            return _read(file)
    except FileError:
        raise
    except (OSError, RuntimeError, KeyError, ValueError, TypeError) as error:
        number = getattr(error, "errno", None)
        if number == errno.EAGAIN or "already open" in str(error):
            raise FileError("a program has it open for writing") from error
        if number:
            raise FileError(os.strerror(number)) from error
        raise FileError(f"it is truncated or damaged. HDF5 says: {error}") from error


def _read(file: h5py.File) -> tuple[bytes, NDArray[Any]]:
    if "dataset" not in file or not isinstance(file["dataset"], h5py.Group):
        raise FileError("it is HDF5, but has no ISMRMRD dataset")
    # `get` would take a damaged member for a missing one.
    members = {name: file["dataset"][name] for name in ("xml", "data") if name in file["dataset"]}
    xml, data = members.get("xml"), members.get("data")
    if not isinstance(data, h5py.Dataset) or not data.size:
        raise FileError("it has no imaging data")
    if not _has_fields(data.dtype, acquisition_dtype):
        raise FileError("its dataset does not hold ISMRMRD's acquisitions")
    if not isinstance(xml, h5py.Dataset) or xml.size != 1 or not h5py.check_string_dtype(xml.dtype):
        raise FileError("its dataset has no XML header")
    # One read is many times as quick as the `ismrmrd` package's one for each acquisition. To read
    # the heads alone first would save nothing: HDF5 loads their samples too.
    return bytes(np.ravel(xml[()])[0]), np.ravel(data[()])


def _has_fields(found: np.dtype[Any], standard: np.dtype[Any]) -> bool:
    """At every depth. Writers differ in their padding, so the two need not be equal."""
    return all(
        name in (found.names or ()) and _has_fields(found[name], standard[name])
        for name in standard.names or ()
    )
