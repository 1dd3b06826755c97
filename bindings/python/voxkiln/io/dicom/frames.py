"""Says where each image of a file lies, and what sets it apart from others in that place."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset
from pydicom.tag import Tag

from ..errors import FileError
from .attributes import Attributes
from .datasets import read_dataset
from .files import DicomFile

Vector = NDArray[np.float64]

#: An enhanced file holds in these what a classic one holds at the top of its header.
FUNCTIONAL_GROUPS = """PlanePositionSequence PlaneOrientationSequence PixelMeasuresSequence
PixelValueTransformationSequence FrameContentSequence MREchoSequence MRDiffusionSequence
MRImageFrameTypeSequence MRTimingAndRelatedParametersSequence CardiacSynchronizationSequence
SegmentIdentificationSequence"""
#: Each gives the distance between rows, then that between columns. The first that is there counts.
SPACINGS = "PixelSpacing ImagerPixelSpacing ImagePlanePixelSpacing NominalScannedPixelSpacing"
#: These often tell volumes apart, but may also change within one.
SETTINGS = """ImageType FrameType EchoTime EffectiveEchoTime InversionTime FlipAngle SequenceName
DiffusionGradientOrientation ConvolutionKernel AcquisitionNumber"""
#: The words of an image's type for the parts of a complex or a Dixon image.
COMPONENTS = {"M", "P", "R", "I", "MAGNITUDE", "PHASE", "REAL", "IMAGINARY", "W", "F", "IP", "OP"}
#: Direction cosines are rounded, so axes that are this near a right angle are meant to have one.
RIGHT_ANGLE_TOLERANCE = 2e-3
#: The code of this unit in an ultrasound region.
CENTIMETRES = 3


@dataclass(frozen=True)
class Plane:
    """What the slices of a stack share. `spacing` is along x, then y."""

    columns: int
    rows: int
    orientation: tuple[float, ...]
    spacing: tuple[float, ...]
    is_placed: bool

    def axes(self) -> Vector:
        """As rows: the steps to the next column and the next row, and the unit normal."""
        x, y = np.reshape(self.orientation, (2, 3))
        normal = np.cross(x, y)
        if np.linalg.norm(normal) < 0.5:
            raise FileError("its ImageOrientationPatient is not two directions")
        x, y, normal = (axis / np.linalg.norm(axis) for axis in (x, y, normal))
        if abs(x @ y) < RIGHT_ANGLE_TOLERANCE:
            y = np.cross(normal, x)
        return np.array([x * self.spacing[0], y * self.spacing[1], normal])


@dataclass(frozen=True)
class Frame:
    """One 2D image. Two that are equal may be copies."""

    file: DicomFile = field(compare=False)
    instance_number: float
    #: Within its file.
    index: int
    #: The row and column at which it starts in a mosaic.
    corner: tuple[int, int]
    plane: Plane
    position: tuple[float, ...]
    #: The distance to the next slice, where no second position gives it.
    depth: float
    slope: float
    intercept: float
    #: What no volume has two of, by name.
    identity: tuple[tuple[str, Hashable], ...]
    settings: tuple[str, ...]
    dimension_indices: tuple[int, ...]
    #: Sorts the frames in one place as they were acquired.
    order: tuple[float, ...]
    #: In seconds, by each of several clocks. Those that it lacks are not finite.
    times: tuple[float, ...]


def frames_of(files: list[DicomFile]) -> list[Frame]:
    """Copies of a file count once."""
    frames: list[Frame] = []
    originals: dict[tuple[Frame, ...], list[DicomFile]] = {}
    for file in files:
        with file.blamed():
            own = tuple(_frames_in(file))
            alike = originals.setdefault(own, [])
            if not any(_have_same_pixels(file, other) for other in alike):
                alike.append(file)
                frames += own
    return frames


def _have_same_pixels(file: DicomFile, other: DicomFile) -> bool:
    return read_dataset(file.path).pixels == read_dataset(other.path).pixels


def _frames_in(file: DicomFile) -> Iterator[Frame]:
    content = read_dataset(file.path)
    dataset, count = content.dataset, content.frame_count
    top = Attributes(dataset)
    per_frame = top.values("PerFrameFunctionalGroupsSequence")
    if per_frame and len(per_frame) < count:
        raise FileError(f"it is damaged: it describes {len(per_frame)} of its {count} frames")
    shared = [
        *_functional_groups(top.values("SharedFunctionalGroupsSequence")),
        dataset,
        # Nuclear medicine keeps its position and orientation here.
        *top.values("DetectorInformationSequence")[:1],
    ]
    headers = [Attributes(*_functional_groups([own]), *shared) for own in per_frame[:count]]
    headers = headers or [Attributes(*shared)] * count
    frames = [_frame(file, index, header) for index, header in enumerate(headers)]
    if "MOSAIC" in top.values("ImageType"):
        for frame in frames:
            yield from _tiles(frame, top)
    elif count == 1 or (per_frame and frames[0].plane.is_placed):
        yield from frames
    elif times := _cine_times(top, count):
        yield from (replace(f, times=(time,)) for f, time in zip(frames, times, strict=True))
    else:
        normal = frames[0].plane.axes()[2]
        for frame, offset in zip(frames, _offsets(top, frames), strict=True):
            yield replace(frame, position=tuple(frame.position + offset * normal))


def _functional_groups(items: list[Dataset]) -> list[Dataset]:
    return [
        group
        for item in map(Attributes, items[:1])
        for keyword in FUNCTIONAL_GROUPS.split()
        for group in item.values(keyword)[:1]
    ]


def _frame(file: DicomFile, index: int, header: Attributes) -> Frame:
    position = header.numbers("ImagePositionPatient", 3)
    orientation = header.numbers("ImageOrientationPatient", 6)
    plane = Plane(
        int(header.number("Columns", 0)),
        int(header.number("Rows", 0)),
        orientation if any(orientation) else (1, 0, 0, 0, 1, 0),
        _pixel_spacing(header),
        bool(position),
    )
    time_point = header.hint("TemporalPositionIndex", "TemporalPositionIdentifier")
    echo, acquisition = header.hint("EchoNumbers"), header.hint("AcquisitionNumber")
    trigger = header.hint("NominalCardiacTriggerDelayTime", "TriggerTime") / 1000
    repetition = header.hint("RepetitionTime") / 1000
    acquired = header.acquired()
    component = header.text("ComplexImageComponent")
    component = component or " ".join(w for w in header.values("ImageType")[2:] if w in COMPONENTS)
    return Frame(
        file,
        header.hint("InstanceNumber"),
        index,
        (0, 0),
        plane,
        position or (0, 0, 0),
        depth=header.number("SpacingBetweenSlices", 0) or 1,
        slope=header.number("RescaleSlope", 0) or 1,
        intercept=header.number("RescaleIntercept", 0),
        identity=(
            ("time points", time_point),
            ("echoes", echo),
            ("b-values", header.hint("DiffusionBValue")),
            ("image types", component),
            ("segments", header.hint("ReferencedSegmentNumber")),
            ("dose scalings", header.hint("DoseGridScaling")),
        ),
        settings=tuple(map(header.text, SETTINGS.split())),
        dimension_indices=tuple(header.values("DimensionIndexValues")),
        order=(time_point, acquisition, acquired, trigger, echo),
        times=(trigger, acquired, time_point * repetition if repetition > 0 else -math.inf),
    )


def _pixel_spacing(header: Attributes) -> tuple[float, ...]:
    for keyword in SPACINGS.split():
        spacing = header.numbers(keyword, 2)
        if spacing and all(spacing):
            return spacing[::-1]
    for region in map(Attributes, header.values("SequenceOfUltrasoundRegions")):
        if all(region.hint(f"PhysicalUnits{axis}Direction") == CENTIMETRES for axis in "XY"):
            return tuple(10 * abs(region.number(f"PhysicalDelta{axis}", 0)) or 1 for axis in "XY")
    return 1, 1


def _cine_times(header: Attributes, count: int) -> list[float]:
    """In seconds, if the frames follow each other in time."""
    # Programs that save a volume as a secondary capture give it a frame time for want of better.
    is_capture = "Secondary Capture" in getattr(header.datasets[0].get("SOPClassUID"), "name", "")
    if is_capture or header.values("SpacingBetweenSlices"):
        return []
    pointers = header.values("FrameIncrementPointer")
    if Tag("FrameTimeVector") in pointers:
        return list(np.cumsum(header.numbers("FrameTimeVector", count)) / 1000)
    if Tag("FrameTime") in pointers:
        return [index * header.number("FrameTime", 0) / 1000 for index in range(count)]
    return []


def _offsets(header: Attributes, frames: list[Frame]) -> Vector:
    """Of frames that share one position, along their normal."""
    # A dose's offsets start at zero or at the first frame's own z (PS3.3 C.8.8.3.2).
    if offsets := header.numbers("GridFrameOffsetVector", len(frames)):
        return np.array(offsets, np.float64) - offsets[0]
    # In nuclear medicine the spacing's sign gives the direction (C.8.4.15).
    slices = header.numbers("SliceVector", len(frames)) or range(1, len(frames) + 1)
    return (np.array(slices, np.float64) - 1) * frames[0].depth


def _tiles(mosaic: Frame, header: Attributes) -> Iterator[Frame]:
    """Siemens lays a volume's slices side by side in one square of tiles."""
    from nibabel.nicom import csareader

    try:
        csa = csareader.get_csa_header(header.datasets[0])
        count = int(csareader.get_n_mosaic(csa))
        direction = csareader.get_slice_normal(csa).astype(float)
        side = math.isqrt(count - 1) + 1
    except Exception as error:
        raise FileError(
            "it is a Siemens mosaic without the CSA header that gives its slices' number and order"
        ) from error
    whole = mosaic.plane
    if whole.columns % side or whole.rows % side:
        raise FileError(
            f"it is a mosaic of {whole.columns}x{whole.rows} pixels, "
            f"which cannot hold its {count} slices as {side}x{side} tiles"
        )
    tile = replace(whole, columns=whole.columns // side, rows=whole.rows // side)
    x, y, normal = whole.axes()
    # The position is that of an image as large as the mosaic, with the first slice's centre.
    first = (
        mosaic.position + (x * (whole.columns - tile.columns) + y * (whole.rows - tile.rows)) / 2
    )
    depth = header.number("SpacingBetweenSlices", 0) or header.number("SliceThickness", 1)
    step = normal * math.copysign(depth, normal @ direction)
    for number in range(count):
        corner = (number // side * tile.rows, number % side * tile.columns)
        yield replace(mosaic, plane=tile, corner=corner, position=tuple(first + number * step))
