"""Heat drawn in amber. Coarse maps say where and how strongly; the outline and texture are the infrared's.

The maps are an opacity, and a floor and a span on 0-1. A pixel's warmth is (ir - floor) / span.
"""

from collections.abc import Callable

import cv2
import numpy as np

from nightfuse.imaging.color import quantise
from nightfuse.methods.strips import strips_of, widened

AMBER = 62, -16, -80  # added to a grey, it leaves the luma as it is
COOLEST, WARMEST = 90, 210  # the luma at a warmth of 0 and 1: short of white, which could hold no colour
OUTLINE = 0.14, 0.32  # the warmth at which the tint begins, and at which it has its whole opacity

_PALETTE = quantise(np.add.outer(np.arange(256), AMBER))
_PIXEL = np.dtype("V3")  # three bytes as one item, which NumPy moves faster than a row


def add_tint(picture: np.ndarray, ir: np.ndarray, maps: np.ndarray) -> None:
    """In place, on a contiguous RGB picture."""
    pixels = picture.view(_PIXEL).reshape(-1)

    def paint(places: np.ndarray, luma: np.ndarray, share: np.ndarray) -> None:
        colours = pixels.take(places).view(np.uint8).reshape(1, -1, 3)
        pixels.put(places, cv2.blendLinear(_PALETTE.take(luma, 0), colours, share, 255 - share).view(_PIXEL))

    _for_warm_pixels(paint, ir, maps)


def tint_luma(picture: np.ndarray, ir: np.ndarray, maps: np.ndarray) -> np.ndarray:
    """The same on luma alone. Returns amber's share of each pixel as uint8, for whoever holds the colour."""
    shares = np.zeros(picture.shape, np.uint8)

    def paint(places: np.ndarray, luma: np.ndarray, share: np.ndarray) -> None:
        picture.put(places, cv2.blendLinear(luma, picture.take(places)[None], share, 255 - share))
        shares.put(places, cv2.convertScaleAbs(share))

    _for_warm_pixels(paint, ir, maps)
    return shares


def _for_warm_pixels(
    paint: Callable[[np.ndarray, np.ndarray, np.ndarray], None], ir: np.ndarray, maps: np.ndarray
) -> None:
    """Gives `paint` lists of pixels: their flat places, and as one row amber's luma and its share on 0-255.

    Most of a picture has no opacity, and costs nothing.
    """
    tinted_rows = maps[0].any(axis=1).tolist()
    if not any(tinted_rows):
        return
    wide = widened(255 * maps, ir.shape[1])

    for strip in strips_of(maps.shape[1], *ir.shape):
        if not any(tinted_rows[strip.source]):
            continue
        columns = np.flatnonzero(wide[0, strip.source].any(axis=0))
        opacity, floor, span = strip.heightened(wide[:, strip.source].take(columns, axis=2))
        warmth = np.subtract(ir[strip.rows].take(columns, axis=1), floor, out=floor)
        warmth /= span
        warm = np.flatnonzero((warmth > OUTLINE[0]) & (opacity > 0))
        if len(warm):
            rows = warm // len(columns)
            places = (rows + strip.rows.start) * ir.shape[1] + columns.take(warm - rows * len(columns))
            warmth, share = warmth.take(warm)[None], opacity.take(warm)[None]
            share *= np.minimum((warmth - OUTLINE[0]) / (OUTLINE[1] - OUTLINE[0]), 1)
            paint(places, cv2.convertScaleAbs(warmth, alpha=WARMEST - COOLEST, beta=COOLEST), share)
