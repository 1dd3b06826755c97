"""Tells DICOM files from others, and names the one that fails."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from ..errors import FileError, about
from ..image_formats.quiet import quietly

#: A DICOM file has this mark after a preamble, which is usually blank.
MARK, PREAMBLE_BYTES = b"DICM", 128
#: Older files have neither, and begin with a tag of group 2 or 8.
BARE_STARTS = (b"\x02\x00", b"\x08\x00", b"\x00\x08")
TRUNCATED = "it is truncated or damaged"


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
            except (FileError, ImportError, MemoryError):
                raise
            except Exception as error:
                # pydicom raises a dozen types for bad bytes, among them OSError without a number.
                raise FileError(getattr(error, "strerror", None) or TRUNCATED) from error


def start_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(PREAMBLE_BYTES + len(MARK))


def is_dicom(path: Path) -> bool:
    """By its content. A `.dcm` file with a blank start and no mark is the remains of one."""
    if not path.is_file():
        return False
    start = start_of(path)
    if start[PREAMBLE_BYTES:] == MARK:
        return True
    if not any(start[:PREAMBLE_BYTES]):
        return path.suffix.lower() == ".dcm"
    return start.startswith(BARE_STARTS) and _is_bare_dataset(path)


def _is_bare_dataset(path: Path) -> bool:
    from pydicom import dcmread

    signs = ["SOPClassUID", "Modality", "Rows"]
    try:
        with quietly():
            dataset = dcmread(path, force=True, stop_before_pixels=True, specific_tags=signs)
    except Exception:
        return False
    return any(keyword in dataset for keyword in signs)
