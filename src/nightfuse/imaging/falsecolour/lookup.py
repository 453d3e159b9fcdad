"""The level of a palette that lies nearest to each colour."""

from functools import lru_cache

import cv2
import numpy as np

from nightfuse.imaging.palettes import colours

BITS = 7  # of each channel that tell colours apart
UNSEEN = 0xFFFF
COLOURS_AT_ONCE = 4096
# Codecs keep luma for every pixel but smear chroma, so a difference in luma counts for more.
LUMA_WEIGHT = 2.5
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def nearest(rgb: np.ndarray, table: np.ndarray, luma_weight: float) -> np.ndarray:
    """For (N, 3) colours, the index of the nearest in `table`."""
    stretch = np.eye(3, dtype=np.float32) + (luma_weight - 1) * _LUMA[:, None]
    points = table.astype(np.float32) @ stretch
    nearness = rgb.astype(np.float32) @ stretch @ points.T
    nearness -= (points**2).sum(axis=1) / 2
    return nearness.argmax(axis=1)


def look_up(picture: np.ndarray, palette: str) -> tuple[np.ndarray, np.ndarray]:
    """uint8 levels, and each pixel's distance in RGB from the colour of its level."""
    red, green, blue = cv2.split(picture >> (8 - BITS))
    cells: np.ndarray = red.astype(np.int32) << 2 * BITS | green.astype(np.int32) << BITS | blue
    memo, table = _memo(palette), colours(palette)
    found = memo.take(cells)
    if (unseen := found == UNSEEN).any():
        fresh = np.unique(cells[unseen])
        for part in np.split(fresh, range(COLOURS_AT_ONCE, len(fresh), COLOURS_AT_ONCE)):
            rgb = (part[:, None] >> [2 * BITS, BITS, 0]) % 2**BITS * (255 / (2**BITS - 1))
            levels = nearest(rgb, table, LUMA_WEIGHT)
            memo[part] = levels | np.linalg.norm(rgb - table[levels], axis=1).clip(0, 254).astype(int) << 8
        found = memo.take(cells)
    return found.astype(np.uint8), (found >> 8).astype(np.uint8)


@lru_cache(maxsize=4)
def _memo(palette: str) -> np.ndarray:
    """Filled as colours are met: a picture has few of them, and a video soon has no new ones."""
    return np.full(2 ** (3 * BITS), UNSEEN, np.uint16)
