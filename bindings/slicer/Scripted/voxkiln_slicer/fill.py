"""Click to fill, with a live preview: all of the Segment Editor effect but its widgets."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

import voxkiln

from .editor import Source, area_state, check, source_state
from .images import part_of
from .preview import Preview

# Steps between two drawings of the preview: the fill crosses up to 4 voxels in each.
_STEPS_PER_FRAME = 16


@dataclass(frozen=True)
class FillSettings:
    """As in `voxkiln.Segmentation.start`. Lengths are in mm, and no window means an estimate."""

    window: tuple[float, float] | None = None
    method: Literal["fill", "level-set"] = "fill"
    leak_radius: float = 0
    smoothing: float = 0
    surface_smoothness: float = 0


class Fill:
    """Grows a region for the segment that a `vtkMRMLSegmentEditorNode` has selected.

    The region never crosses what the editor's masking locks. It follows `settings`, the editor and
    the scene: any change to them starts it again, so what is applied is never stale.
    """

    def __init__(self, editor: Any, settings: FillSettings | None = None) -> None:
        self.editor = editor
        self.settings = settings or FillSettings()
        self.clicks: list[tuple[float, ...]] = []
        self.preview = Preview()
        #: Of the region that the preview shows.
        self.report: voxkiln.SegmentationReport | None = None
        self._loaded: tuple[object, Source, voxkiln.Segmentation] | None = None
        self._area: tuple[object, voxkiln.Image | None] | None = None
        self._started: object = None
        self._growing = False

    def click(self, ras: Sequence[float]) -> None:
        """Adds a seed at a point of the world."""
        source, _ = self._load()
        index, locked = source.index(ras), source.locked()
        if locked is not None and locked[index]:
            raise voxkiln.ArgumentError("the click is outside the editable area")
        self.clicks.append(tuple(ras))

    def clear(self) -> None:
        """Forgets the clicks, and removes the preview."""
        self.clicks.clear()
        self._stop()
        self._started = None

    def advance(self) -> bool:
        """Grows a little, for a timer. Returns whether the preview has changed.

        A failure is raised once, and leaves no preview.
        """
        return self._run(_STEPS_PER_FRAME)

    def finish(self) -> voxkiln.SegmentationReport:
        """Grows to the end."""
        if not self.clicks:
            raise voxkiln.ArgumentError("click in the region first")
        if self.report is None:
            self._started = None
        self._run(None)
        assert self.report is not None
        return self.report

    def apply(self) -> voxkiln.SegmentationReport:
        """Adds the finished region to the segment, and clears."""
        report = self.finish()
        self._load()[0].add(self._labelmap(report))
        self.clear()
        return report

    def _state(self) -> object:
        return self.settings, [*self.clicks], source_state(self.editor), area_state(self.editor)

    def _load(self) -> tuple[Source, voxkiln.Segmentation]:
        """The volume stays on the device for as long as it is unchanged."""
        check(self.editor)
        if self._loaded is None or self._loaded[0] != source_state(self.editor):
            self._loaded = self._area = self._started = None
            source = Source(self.editor)
            self._loaded = source_state(self.editor), source, voxkiln.Segmentation(source.image)
        return self._loaded[1:]

    def _barrier(self, source: Source) -> voxkiln.Image | None:
        """What is locked stays there too, so that a slider costs no pass over it on the host."""
        if self._area is None or self._area[0] != area_state(self.editor):
            locked = source.locked()
            image = None if locked is None else voxkiln.Image(locked, source.image.grid.matrix)
            self._area = area_state(self.editor), image
        return self._area[1]

    def _run(self, steps: int | None) -> bool:
        is_stale = bool(self.clicks) and self._started != self._state()
        if not is_stale and not self._growing:
            return False
        try:
            source, job = self._load()
            if is_stale:
                seeds = [source.index(ras) for ras in self.clicks]
                job.start(seeds, barrier=self._barrier(source), **asdict(self.settings))
            self._growing = not job.run(steps)
            self.report = job.report
            segment = self.editor.GetSelectedSegmentID()
            if self.report.voxels:
                labelmap = self._labelmap(self.report)
                self.preview.show(labelmap, self.editor.GetSegmentationNode(), segment)
            else:
                self.preview.hide()
        except BaseException:
            self._stop()
            raise
        finally:
            self._started = self._state()
        return True

    def _stop(self) -> None:
        self._growing, self.report = False, None
        self.preview.hide()

    def _labelmap(self, report: voxkiln.SegmentationReport) -> Any:
        source, job = self._load()
        first = [span.start for span in report.bounds]
        return part_of(source.data, job.mask(report.bounds).numpy(), first)
