"""Coarse maps enlarged to a picture's size: a large one a few rows at a time, so that floats stay cached."""

import math
import threading
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from nightfuse.core.parallel import parallel_map
from nightfuse.imaging.geometry import size_of

STRIP_PIXELS = 640 * 120
# Multiplications in one matrix product. Past this OpenBLAS starts threads, which spin and cost more.
STEP_PRODUCTS = 1 << 18
WHOLE_PIXELS = 1 << 20  # up to this, strips and their threads cost more than they save

_thread = threading.local()


class Strip(NamedTuple):
    rows: slice  # of the picture
    source: slice  # the rows of the maps that reach them
    # Linear interpolation down the columns, as small matrices: from rows of `source` to rows of the strip.
    steps: list[tuple[slice, slice, np.ndarray]]

    def heightened(self, sources: np.ndarray) -> np.ndarray:
        """The `source` rows of `widened` maps, at full size. This thread's next call overwrites them."""
        full = _scratch("strip", (len(sources), self.rows.stop - self.rows.start, sources.shape[2]))
        for source, rows, weights in self.steps:
            np.matmul(weights, sources[:, source], out=full[:, rows])
        return full


def widened(maps: np.ndarray, width: int) -> np.ndarray:
    """OpenCV interpolates slowly along rows, so that is done first, while there are few of them."""
    wide = _scratch("wide", (*maps.shape[:2], width))
    rows = wide.reshape(-1, width)  # the height stays, so all the maps can go as one
    cv2.resize(maps.reshape(len(rows), -1), size_of(rows), dst=rows)
    return wide


def with_enlarged(
    work: Callable[[slice, np.ndarray], None], maps: np.ndarray, shape: tuple[int, ...], threads: int
) -> None:
    """Gives `work` each part of a picture's rows, and the maps over it, which it may overwrite."""
    if math.prod(shape) <= WHOLE_PIXELS:
        full = _scratch("strip", (len(maps), *shape))
        for coarse, plane in zip(maps, full, strict=True):
            cv2.resize(coarse, size_of(plane), dst=plane)
        work(slice(None), full)
        return
    wide = widened(maps, shape[1])

    def on_strip(strip: Strip) -> None:
        work(strip.rows, strip.heightened(wide[:, strip.source]))

    list(parallel_map(on_strip, strips_of(maps.shape[1], *shape), threads=threads))


@lru_cache(maxsize=8)
def strips_of(map_rows: int, height: int, width: int) -> Sequence[Strip]:
    rows = step = max(1, STRIP_PIXELS // width)
    while step > 1 and step * (step * map_rows / height + 2) * width > STEP_PRODUCTS:
        step = (step + 1) // 2
    places = ((np.arange(height) + 0.5) * map_rows / height - 0.5).clip(0, map_rows - 1)
    strips = []
    for top in range(0, height, rows):
        at = places[top : top + rows]
        source = _reach(at)
        steps = [_step(at[start : start + step] - source.start, start) for start in range(0, len(at), step)]
        strips.append(Strip(slice(top, top + len(at)), source, steps))
    return strips


def _reach(places: np.ndarray) -> slice:
    return slice(math.floor(places[0]), math.ceil(places[-1]) + 1)


def _step(places: np.ndarray, top: int) -> tuple[slice, slice, np.ndarray]:
    source = _reach(places)
    weights = (1 - np.abs(places[:, None] - np.arange(source.start, source.stop))).clip(0)
    return source, slice(top, top + len(places)), weights.astype(np.float32)


def _scratch(name: str, shape: tuple[int, ...]) -> np.ndarray:
    """Floats that this thread keeps: fresh memory would cost more than the arithmetic."""
    count = math.prod(shape)
    if len(getattr(_thread, name, ())) < count:
        setattr(_thread, name, np.empty(count, np.float32))
    return getattr(_thread, name)[:count].reshape(shape)
