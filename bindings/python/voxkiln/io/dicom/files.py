"""Tells DICOM files from others, and names the one that fails."""

from __future__ import annotations

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from ..errors import FileError, about

#: A DICOM file has this mark after a preamble, which is usually blank.
MARK, START_BYTES = b"DICM", 132
#: Older files have neither, and begin with a tag of group 2 or 8.
BARE_STARTS = (b"\x02\x00", b"\x08\x00", b"\x00\x08")
TRUNCATED = "it is truncated or damaged"
NO_PIXELS = "it ends before any pixels: it is truncated, or was saved without them"

# Python's warning filters, like standard error, belong to the whole process.
_silence = threading.RLock()


@dataclass(frozen=True)
class DicomFile:
    """`name` is its path within the folder that is being read, and empty if it is read alone."""

    path: Path
    name: str

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Puts the name in front of what goes wrong, and keeps pydicom's exceptions in."""
        with about(self.name) if self.name else nullcontext():
            try:
                yield
            except (FileError, MemoryError):
                raise
            except Exception as error:
                # pydicom raises a dozen types for bad bytes, among them OSError without a number.
                raise FileError(getattr(error, "strerror", None) or TRUNCATED) from error


@contextmanager
def without_warnings() -> Iterator[None]:
    """pydicom warns of each harmless breach of the standard, and nibabel of its own youth."""
    with _silence, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


def start_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(START_BYTES)


def is_dicom(path: Path) -> bool:
    """By its content. A `.dcm` file that begins with nothing but zeros is the remains of one."""
    if not path.is_file():
        return False
    start = start_of(path)
    if start[START_BYTES - len(MARK) :] == MARK:
        return True
    if not any(start):
        return path.suffix.lower() == ".dcm"
    return start.startswith(BARE_STARTS) and _is_bare_dataset(path)


def _is_bare_dataset(path: Path) -> bool:
    from pydicom import dcmread

    signs = ["SOPClassUID", "Modality", "Rows"]
    try:
        with without_warnings():
            dataset = dcmread(path, force=True, stop_before_pixels=True, specific_tags=signs)
    except Exception:
        return False
    return any(keyword in dataset for keyword in signs)
