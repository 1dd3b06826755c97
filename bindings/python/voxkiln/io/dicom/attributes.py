"""The values of a header, as plain numbers and words."""

from __future__ import annotations

import math
from datetime import datetime
from functools import cache
from typing import Any

from pydicom import Dataset
from pydicom.errors import BytesLengthException
from pydicom.multival import MultiValue
from pydicom.tag import Tag
from pydicom.valuerep import DT

from ..errors import FileError

_tag = cache(Tag)


class Attributes:
    """Each is taken from the first of `datasets` that has it. An empty one counts as absent."""

    def __init__(self, *datasets: Dataset) -> None:
        self.datasets = datasets
        self._owners = {tag: one for one in reversed(datasets) for tag in one.keys()}  # noqa: SIM118

    def values(self, keyword: str) -> list[Any]:
        """Those of an attribute, or the items of a sequence."""
        tag = _tag(keyword)
        if tag not in self._owners:
            return []
        element = self._owners[tag][tag]
        if element.is_empty:
            return []
        is_several = element.VR == "SQ" or isinstance(element.value, MultiValue | list)
        return list(element.value) if is_several else [element.value]

    def text(self, keyword: str) -> str:
        return "\\".join(map(str, self.values(keyword))).strip()

    def numbers(self, keyword: str, count: int) -> tuple[float, ...]:
        """For what the image rests on: there are `count` of them or none, or it is an error."""
        try:
            numbers = tuple(map(float, self.values(keyword)))
            if len(numbers) in (0, count) and all(map(math.isfinite, numbers)):
                return numbers
        except (BytesLengthException, TypeError, ValueError):
            pass
        raise FileError(f"its {keyword} is not {'a number' if count == 1 else f'{count} numbers'}")

    def number(self, keyword: str, default: float) -> float:
        return (*self.numbers(keyword, 1), default)[0]

    def hint(self, *keywords: str) -> float:
        """For what only sorts images: the first that is legible, or else minus infinity."""
        for keyword in keywords:
            try:
                if numbers := self.numbers(keyword, 1):
                    return numbers[0]
            except FileError:
                continue
        return -math.inf

    def acquired(self) -> float:
        """When, in seconds from an arbitrary day, or else minus infinity."""
        text = self.text("FrameAcquisitionDateTime") or self.text("AcquisitionDateTime")
        if not text and (time := self.text("AcquisitionTime")):
            text = (self.text("AcquisitionDate") or "20000101") + time
        try:
            moment: datetime | None = DT(text) if text else None
        except ValueError:
            moment = None
        if moment is None:
            return -math.inf
        return (moment - datetime(2000, 1, 1, tzinfo=moment.tzinfo)).total_seconds()
