"""Sorts the files below a folder into series, from the start of each header alone."""

from __future__ import annotations

import math
import os
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from pydicom import Dataset
from pydicom.filereader import read_file_meta_info, read_partial
from pydicom.tag import BaseTag, Tag
from pydicom.uid import UID, MediaStorageDirectoryStorage, RTDoseStorage

from ..errors import AmbiguousFileError, FileError
from .attributes import Attributes
from .datasets import read_dataset
from .files import TRUNCATED, DicomFile, is_dicom, start_of

SUMMARY = "SOPClassUID SeriesDescription SeriesInstanceUID SeriesNumber NumberOfFrames Rows Columns"
SUMMARY_TAGS: list[BaseTag | int] = [Tag(keyword) for keyword in SUMMARY.split()]
LAST_TAG, DIRECTORY_GROUP = int(SUMMARY_TAGS[-1]), 4
#: The names of the standard's classes of object that can have pixels.
IMAGE_CLASS = re.compile(r"Image Storage|Volume Storage|^Segmentation|Parametric Map|RT Dose")
#: A message lists no more choices than this.
MOST_LISTED = 20


@dataclass
class Series:
    uid: str
    number: str
    description: str
    size: str
    #: What chooses it: its number, or its UID where that would not do.
    name: str = ""
    images: int = 0
    files: list[DicomFile] = field(default_factory=list)

    def __str__(self) -> str:
        return f"{self.name}: " + f"{self.description} {sized(self.size, self.images)}".lstrip()


@dataclass
class Survey:
    subject: str
    series: list[Series]
    dicom_files: tuple[Path, ...]
    other_files: list[DicomFile]


def sized(size: str, images: int) -> str:
    return f"{size}, {images} image{'s' * (images != 1)}"


def listing(choices: list[str]) -> str:
    more = len(choices) - MOST_LISTED
    return "; ".join(choices[:MOST_LISTED]) + (f"; and {more} more" if more > 0 else "")


def survey(path: Path) -> Survey:
    is_folder = path.is_dir()
    found: dict[str, Series] = {}
    dicom_files, other_files = [], []
    for file in _files_below(path) if is_folder else [DicomFile(path, "")]:
        with file.blamed():
            file.path.stat()
            if not is_dicom(file.path):
                if not is_folder:
                    raise FileError("it is not a DICOM file")
                other_files.append(file)
                continue
            dicom_files.append(file.path)
            header = _summary(file.path)
            if isinstance(header, UID):
                if not is_folder:
                    raise FileError(_why_no_image(header))
                continue
            uid, number = header.text("SeriesInstanceUID"), header.text("SeriesNumber")
            number = str(int(number)) if number.isdecimal() else number
            if (uid or number) not in found:
                size = "x".join(header.text(side) or "0" for side in ("Columns", "Rows"))
                found[uid or number] = Series(uid, number, header.text("SeriesDescription"), size)
            found[uid or number].files.append(file)
            found[uid or number].images += int(max(header.hint("NumberOfFrames"), 1))

    series = sorted(found.values(), key=lambda one: (len(one.number), one.number, one.uid))
    uses = Counter(one.number for one in series)
    for one in series:
        one.name = (one.number if uses[one.number] == 1 else "") or one.uid or one.number or "0"
    return Survey("the folder" if is_folder else "it", series, tuple(dicom_files), other_files)


def choose_series(found: Survey, choice: str | None) -> tuple[Series, int | None]:
    """Also gives the number of the stack, if the choice ends with one."""

    def named(name: str | None) -> list[Series]:
        return [one for one in found.series if name in (None, one.name, one.number, one.uid)]

    if not found.series:
        raise FileError(f"{found.subject} has 0 DICOM series")
    matches, stack = named(choice) if choice != "" else [], None
    if not matches and (parts := re.fullmatch(r"(.+)\.(\d+)", choice or "")):
        matches, stack = named(parts[1]), int(parts[2])
    if not matches:
        there = listing([str(one) for one in found.series])
        raise FileError(f"{found.subject} has no DICOM series '{choice}' (it has {there})")
    if len(matches) > 1:
        cause = f"{found.subject} has {len(matches)} DICOM series"
        cause += f" with the number {matches[0].number}" if choice else ""
        raise AmbiguousFileError(cause, "series", listing([str(one) for one in matches]))
    _require_no_remains(matches[0], found.other_files)
    return matches[0], stack


def _files_below(root: Path) -> Iterator[DicomFile]:
    """Hidden folders hold other things: snapshots, rubbish, and our own unfinished outputs."""
    visited, folders = set(), [root]
    while folders:
        folder = folders.pop()
        # Links may lead in a circle.
        if (real := folder.resolve()) in visited:
            continue
        visited.add(real)
        name = "" if folder == root else str(folder.relative_to(root))
        with DicomFile(folder, name).blamed():
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
            folders += [Path(e) for e in entries if e.is_dir() and not e.name.startswith(".")]
            # A slice whose link leads nowhere must fail, and not be passed over.
            files = [e for e in entries if e.is_file() or (e.is_symlink() and _is_lost_slice(e))]
        yield from (DicomFile(Path(entry), os.path.join(name, entry.name)) for entry in files)


def _is_lost_slice(link: os.DirEntry[str]) -> bool:
    return link.name.lower().endswith(".dcm") and not os.path.exists(link)


def _summary(path: Path) -> Attributes | UID:
    """The start of an image's header, or else the class of an object that has no pixels."""
    last_tag, goes_on = 0, False

    def is_past_summary(tag: BaseTag, *_: object) -> bool:
        nonlocal last_tag, goes_on
        last_tag = int(tag)
        goes_on = last_tag > LAST_TAG or last_tag >> 16 == DIRECTORY_GROUP
        return goes_on

    header: Dataset
    with path.open("rb") as file:
        try:
            header = read_partial(file, is_past_summary, force=True, specific_tags=SUMMARY_TAGS)
            meta = header.file_meta
        except Exception:
            # A broken report or plan is no reason to refuse the images beside it.
            header, meta, goes_on = Dataset(), read_file_meta_info(path), False
    kind = UID(meta.get("MediaStorageSOPClassUID") or header.get("SOPClassUID") or "")
    is_known = kind.type == "SOP Class"
    if not last_tag:
        raise FileError(TRUNCATED)
    if is_known and not IMAGE_CLASS.search(kind.name):
        return kind
    if "Rows" in header:
        return Attributes(header)
    # A dose may be histograms alone, and a vendor's own class may be anything.
    if (goes_on and kind == RTDoseStorage) or (kind.is_valid and not is_known):
        return kind
    # With its series known, a broken image spoils no other.
    if "SeriesNumber" in header:
        return Attributes(header)
    read_dataset(path)  # It names the cause more closely, if it can.
    raise FileError(TRUNCATED)


def _why_no_image(kind: UID) -> str:
    if kind == MediaStorageDirectoryStorage:
        return "it is a DICOMDIR, which only lists images; give its folder"
    return "it is a DICOM object without an image" + (f" ({kind.name})" if kind else "")


def _require_no_remains(series: Series, others: list[DicomFile]) -> None:
    """A slice that has lost its mark is known by its likeness to the slices beside it."""

    def pattern(path: Path) -> tuple[Path, str]:
        return path.parent, re.sub(r"^\.\d+$", ".0", path.suffix)

    siblings = {pattern(file.path): file.path for file in series.files}
    for file in others:
        sibling = siblings.get(pattern(file.path))
        with file.blamed():
            if sibling and not file.path.name.startswith(".") and _resembles(file.path, sibling):
                raise FileError(TRUNCATED)


def _resembles(path: Path, sibling: Path) -> bool:
    """Whether it is the start of a file like `sibling`, or as long and was overwritten."""
    start, sizes = start_of(path), [one.stat().st_size for one in (path, sibling)]
    is_suspect = not any(start) or path.suffix.lower() == ".dcm"
    return (is_suspect and math.isclose(*sizes, rel_tol=0.05)) or start_of(sibling).startswith(
        start
    )
