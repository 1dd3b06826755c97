"""Colour, made grey."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

#: The shares of red, green and blue in luma, from ITU-R BT.601, which JPEG and DICOM's YBR follow.
LUMA = (0.299, 0.587, 0.114)


def to_grey(pixels: NDArray[Any]) -> NDArray[Any]:
    """The last axis holds grey or RGB, with or without alpha, which is ignored.

    Grey that is stored as RGB keeps its values and its type. True colour becomes luma, in floats.
    """
    first = pixels[..., 0]
    if pixels.shape[-1] < 3 or all(np.array_equal(first, pixels[..., c]) for c in (1, 2)):
        return first.copy(order="K")
    # As differences from red, so that the grey pixels of a picture with coloured marks stay exact.
    red = first.astype(np.result_type(first, np.float32))
    grey: NDArray[Any] = red + LUMA[1] * (pixels[..., 1] - red) + LUMA[2] * (pixels[..., 2] - red)
    return grey
