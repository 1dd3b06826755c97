"""The choice among a file's volumes."""

from __future__ import annotations

import numpy as np

from .errors import AmbiguousFileError, FileError


def chosen_volume(count: int, volume: int | str | None) -> int | None:
    """None stands for all of several."""
    if volume is None and count > 1:
        raise AmbiguousFileError(f"it has {count} volumes", "volume", f"0 to {count - 1}")
    if volume is None or volume == "all":
        return 0 if count == 1 else None
    if not isinstance(volume, int | np.integer) or not 0 <= volume < count:
        held = f"{count} volumes, 0 to {count - 1}" if count > 1 else "one volume, 0"
        raise FileError(f"it has {held}, and no volume {volume!r}")
    return int(volume)
