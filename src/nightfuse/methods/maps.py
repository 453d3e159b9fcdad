"""Running a graph that predicts coarse weight maps, and applying them at full size.

The graph always sees about the same number of pixels, so a scene fuses alike at any resolution. Its first
output holds a gain for the infrared, one for the visible, and an offset on 0-1. Either a saturation follows
them, or a second output holds the maps of `tint`. A third is then the mix to use under it, if there is one.
The level of white is its `context`, which a video may replace.
"""

import math

import cv2
import numpy as np

from nightfuse.imaging.color import recolor, to_luma
from nightfuse.imaging.geometry import Size, halved_towards, size_of
from nightfuse.methods.contract import Look
from nightfuse.methods.spec import MethodSpec
from nightfuse.methods.strips import with_enlarged
from nightfuse.methods.tint import add_tint, tint_luma
from nightfuse.runtime.metadata import CONTEXT_INPUT, CONTEXT_OUTPUT
from nightfuse.runtime.session import Graph, to_tensor

WORKING_PIXELS = 320 * 240
SIZE_SLACK = 0.01  # of a multiple, so that rounding in another runtime cannot choose another size
TINT_OUTPUT, CRISP_OUTPUT = "tint", "crisp"


def working_size(size: Size, multiple: int) -> Size:
    scale = min(1.0, math.sqrt(WORKING_PIXELS / (size[0] * size[1])))
    width, height = (max(1, int(side * scale / multiple + SIZE_SLACK)) * multiple for side in size)
    return width, height


def reduced(plane: np.ndarray, size: Size) -> np.ndarray:
    return to_tensor(cv2.resize(halved_towards(plane, size), size, interpolation=cv2.INTER_AREA))


class WeightMaps:
    def __init__(self, graph: Graph) -> None:
        self._graph, self._multiple = graph, MethodSpec.of_model(graph.path, graph.metadata).multiple
        self._threads: int = graph.session.get_session_options().intra_op_num_threads

    def look(self, ir: np.ndarray, luma: np.ndarray) -> Look:
        return self._look(self._reduced(ir, luma))

    def plain(self, ir: np.ndarray, visible: np.ndarray, look: Look | None = None) -> np.ndarray:
        luma = to_luma(visible)
        mix = self._remixed(look).mix if look else self._graph.run(*self._reduced(ir, luma))[0]
        return _mixed(mix, ir, luma, visible, self._threads)

    def tinted(self, ir: np.ndarray, visible: np.ndarray, look: Look | None = None) -> np.ndarray:
        luma = to_luma(visible)
        look = look or self.look(ir, luma)
        result = _mixed(self._remixed(look).crisp, ir, luma, visible, self._threads)
        add_tint(result, ir, look.tint)
        return result

    def layers(
        self, ir: np.ndarray, luma: np.ndarray, look: Look | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        look = look or self.look(ir, luma)
        result = _mixed(self._remixed(look).crisp, ir, luma, luma, self._threads)
        return result, tint_luma(result, ir, look.tint)

    def _look(self, pair: tuple[np.ndarray, np.ndarray], **optional: np.ndarray) -> Look:
        maps = self._graph.run_named(dict(zip(self._graph.inputs, pair, strict=True)) | optional)
        mix, crisp, tint = (
            maps[name][0] for name in (self._graph.outputs[0], mix_under_tint(self._graph), TINT_OUTPUT)
        )
        white = maps[CONTEXT_OUTPUT].item() if CONTEXT_OUTPUT in maps else 1.0
        return Look(pair, mix, crisp, tint, white, white)

    def _remixed(self, look: Look) -> Look:
        """For its mixes. The network runs again, since merely scaling them leaves half of a flash."""
        if look.white == look.own_white:
            return look
        return self._look(look.pair, **{CONTEXT_INPUT: np.full((1, 1), look.white, np.float32)})

    def _reduced(self, ir: np.ndarray, luma: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        size = working_size(size_of(ir), self._multiple)
        return reduced(ir, size), reduced(luma, size)


def mix_under_tint(graph: Graph) -> str:
    return CRISP_OUTPUT if CRISP_OUTPUT in graph.outputs else graph.outputs[0]


def _mixed(
    maps: np.ndarray, ir: np.ndarray, luma: np.ndarray, visible: np.ndarray, threads: int
) -> np.ndarray:
    """ir_gain·ir + visible_gain·luma + offset, in the visible's colours."""
    maps = maps.copy()
    maps[2] *= 255
    result = np.empty(visible.shape, np.uint8)

    def mix(rows: slice, enlarged: np.ndarray) -> None:
        ir_gain, visible_gain, fused, *saturation = enlarged
        grey, colour = luma[rows], visible[rows]
        fused += cv2.multiply(ir_gain, ir[rows], dst=ir_gain, dtype=cv2.CV_32F)
        cv2.multiply(visible_gain, grey, dst=visible_gain, dtype=cv2.CV_32F)
        if colour.ndim == 2:
            cv2.add(fused, visible_gain, dst=result[rows], dtype=cv2.CV_8U)
        elif not saturation:
            recolor(colour, grey, cv2.add(fused, visible_gain, dtype=cv2.CV_8U), out=result[rows])
        else:
            fused += visible_gain
            fused -= np.multiply(saturation[0], grey, out=visible_gain)
            channels = [
                cv2.add(np.multiply(saturation[0], each, out=ir_gain), fused, dtype=cv2.CV_8U)
                for each in cv2.split(colour)
            ]
            cv2.merge(channels, dst=result[rows])

    with_enlarged(mix, maps, ir.shape, threads)
    return result
