"""Running a graph that predicts coarse weight maps, and applying them at full size.

The graph always sees about the same number of pixels, so a scene fuses alike at any resolution.
"""

import math

import cv2
import numpy as np

from nightfuse.color import Size, size_of, to_luma
from nightfuse.methods.runtime import Graph, to_tensor
from nightfuse.parallel import parallel_map

WORKING_PIXELS = 320 * 240
SIZE_MULTIPLE = 8
STRIP_PIXELS = 640 * 120  # at a time, so that the float maps stay in cache
THREADED_PIXELS = 1 << 20


def working_size(size: Size) -> Size:
    scale = min(1.0, math.sqrt(WORKING_PIXELS / (size[0] * size[1])))
    width, height = (max(1, int(side * scale / SIZE_MULTIPLE + 0.01)) * SIZE_MULTIPLE for side in size)
    return width, height


class WeightMaps:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph

    def __call__(self, ir: np.ndarray, visible: np.ndarray) -> np.ndarray:
        luma, size = to_luma(visible), working_size(size_of(ir))
        reduced = (to_tensor(cv2.resize(image, size, interpolation=cv2.INTER_AREA)) for image in (ir, luma))
        maps = self._graph.run(*reduced)[0]
        maps[2] *= 255
        height, width = ir.shape
        wide = [cv2.resize(plane, (width, plane.shape[0])) for plane in maps[: visible.ndim + 1]]
        result = np.empty_like(visible)
        rows = max(1, STRIP_PIXELS // width)

        def fuse_strip(top: int) -> None:
            strip = slice(top, min(top + rows, height))
            source, weights = _row_weights(strip, height, maps.shape[1])
            _mix([weights @ plane[source] for plane in wide], ir[strip], luma[strip], visible[strip], result[strip])

        list((parallel_map if ir.size > THREADED_PIXELS else map)(fuse_strip, range(0, height, rows)))
        return result


def _row_weights(strip: slice, height: int, map_height: int) -> tuple[slice, np.ndarray]:
    """Linear interpolation for these output rows, as the map rows it needs and a matrix on them."""
    at = ((np.arange(strip.start, strip.stop) + 0.5) * (map_height / height) - 0.5).clip(0, map_height - 1)
    first, last = int(at[0]), math.ceil(at[-1])
    weights = (1 - np.abs(at[:, None] - np.arange(first, last + 1))).clip(0)
    return slice(first, last + 1), weights.astype(np.float32)


def _mix(maps: list[np.ndarray], ir: np.ndarray, luma: np.ndarray, visible: np.ndarray, out: np.ndarray) -> None:
    ir_gain, visible_gain, fused, *colour = maps
    grey = luma.astype(np.float32)
    fused += np.multiply(ir_gain, ir, out=ir_gain)
    fused += np.multiply(visible_gain, grey, out=visible_gain)
    if not colour:
        cv2.add(fused, 0, dst=out, dtype=cv2.CV_8U)
        return
    fused -= np.multiply(colour[0], grey, out=grey)
    channels = [cv2.add(colour[0] * channel, fused, dtype=cv2.CV_8U) for channel in cv2.split(visible)]
    cv2.merge(channels, dst=out)
