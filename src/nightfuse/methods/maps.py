"""Running a graph that predicts coarse weight maps, and applying them at full size.

The graph always sees about the same number of pixels, so a scene fuses alike at any resolution.
"""

import math
import threading

import cv2
import numpy as np

from nightfuse.color import Size, size_of, to_luma
from nightfuse.methods.runtime import Graph, to_tensor
from nightfuse.parallel import parallel_map

WORKING_PIXELS = 320 * 240
SIZE_MULTIPLE, SIZE_SLACK = 8, 0.01
STRIP_PIXELS = 640 * 60  # at a time, so that the float maps stay in cache
THREADED_PIXELS = 1 << 20

_thread = threading.local()


def working_size(size: Size) -> Size:
    scale = min(1.0, math.sqrt(WORKING_PIXELS / (size[0] * size[1])))
    width, height = (max(1, int(side * scale / SIZE_MULTIPLE + SIZE_SLACK)) * SIZE_MULTIPLE for side in size)
    return width, height


class WeightMaps:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph

    def __call__(self, ir: np.ndarray, visible: np.ndarray) -> np.ndarray:
        luma, size = to_luma(visible), working_size(size_of(ir))
        reduced = (to_tensor(cv2.resize(image, size, interpolation=cv2.INTER_AREA)) for image in (ir, luma))
        maps = self._graph.run(*reduced)[0, : visible.ndim + 1]
        maps[2] *= 255
        height, width = ir.shape
        tall = [cv2.resize(plane, (plane.shape[1], height)) for plane in maps]
        result, rows = np.empty_like(visible), max(1, STRIP_PIXELS // width)

        def fuse_strip(top: int) -> None:
            strip = slice(top, top + rows)
            scratch = _scratch(ir[strip].shape)
            for plane, wide in zip(tall, scratch, strict=False):
                cv2.resize(plane[strip], size_of(wide), dst=wide)
            _mix(scratch, ir[strip], luma[strip], visible[strip], result[strip])

        list((parallel_map if ir.size > THREADED_PIXELS else map)(fuse_strip, range(0, height, rows)))
        return result


def _scratch(shape: tuple[int, ...]) -> np.ndarray:
    """Four float planes that this thread keeps: fresh memory would cost more than the arithmetic."""
    count = 4 * math.prod(shape)
    if len(getattr(_thread, "floats", ())) < count:
        _thread.floats = np.empty(count, np.float32)
    return _thread.floats[:count].reshape(4, *shape)


def _mix(maps: np.ndarray, ir: np.ndarray, luma: np.ndarray, visible: np.ndarray, out: np.ndarray) -> None:
    """out = ir_gain·ir + visible_gain·luma + offset + saturation·(visible − luma), using up `maps`."""
    ir_gain, visible_gain, fused, saturation = maps
    if visible.ndim == 3:
        visible_gain -= saturation
    fused += np.multiply(ir_gain, ir, out=ir_gain)
    fused += np.multiply(visible_gain, luma, out=visible_gain)
    if visible.ndim == 2:
        cv2.add(fused, 0, dst=out, dtype=cv2.CV_8U)
        return
    channels = cv2.split(visible)
    for channel in channels:
        cv2.add(np.multiply(saturation, channel, out=ir_gain), fused, dst=channel, dtype=cv2.CV_8U)
    cv2.merge(channels, dst=out)
