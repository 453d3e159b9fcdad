"""A video's memory of the tint and of the dimming of whites, which would come and go with each frame.

The last frame's tint is moved along the infrared's optical flow, and blended in where the infrared still
looks the same. What has changed is judged afresh, so a person who appears is tinted at once.
"""

import math
import threading
from typing import NamedTuple

import cv2
import numpy as np

from nightfuse.imaging.color import ramp
from nightfuse.imaging.geometry import size_of
from nightfuse.methods.contract import Look

# Time constants in seconds, for coming and for going. A missed person costs more than a late fade.
AMBER_SECONDS, DIMMING_SECONDS = (0.05, 0.3), (0.15, 1.0)
# Each pair is where the memory is dropped, and where it is wholly trusted.
CELL_CHANGE = 0.6, 0.25  # of a cell's level, in spans of the tint
SCENE_CHANGE = 0.45, 0.25  # the mean over all cells, in the scene's mean deviations: a cut
FAINTEST = 0.02  # a fading opacity ends here, since only cells without any cost nothing to draw
SAME_WHITE = 1 / 255  # any other white than a frame's own costs a second run of the network
LEAST_WEIGHT = 1e-3  # of a cell's floor and span, which otherwise count by its opacity
LEAST_DEVIATION = 2 / 255  # or a blank scene's noise would pass for a cut
FLOW_SIZE = 80, 60  # whatever the picture's shape: OpenCV's flow fails on small and narrow ones


class _Frame(NamedTuple):
    seconds: float
    glance: np.ndarray  # the infrared, for the flow
    cells: np.ndarray  # channels: a weight, the floor and the span times that, and the infrared's level
    white: float


class Memory:
    """Follows one sequence. A frame that comes out of order is left as it is, and not remembered."""

    def __init__(self) -> None:
        self._flow = cv2.DISOpticalFlow.create(cv2.DISOpticalFlow_PRESET_ULTRAFAST)
        self._flow.setFinestScale(0)
        self._last: _Frame | None = None
        self._turn = threading.Lock()

    def steadied(self, look: Look, seconds: float) -> Look:
        """With another `tint` and `white`."""
        level = cv2.resize(look.pair[0][0, 0], size_of(look.tint[0]), interpolation=cv2.INTER_AREA)
        glance = cv2.convertScaleAbs(cv2.resize(level, FLOW_SIZE), alpha=255)
        with self._turn:
            last = self._last
            if last and seconds <= last.seconds:
                return look
            if last and last.cells.shape[:2] == level.shape:
                look = _blended(look, level, self._moved(last, glance), last.white, seconds - last.seconds)
            opacity, floor, span = look.tint
            # Weighted, so that a cell without amber lends no floor or span to its neighbour when they move.
            weight = opacity + LEAST_WEIGHT
            self._last = _Frame(
                seconds, glance, cv2.merge([weight, weight * floor, weight * span, level]), look.white
            )
        return look

    def _moved(self, last: _Frame, glance: np.ndarray) -> np.ndarray:
        """The last frame's cells, as planes, where they are now."""
        rows, columns = last.cells.shape[:2]
        flow = self._flow.calc(glance, last.glance, np.zeros((*glance.shape, 2), np.float32))
        across, down = cv2.split(cv2.resize(flow, (columns, rows)))
        across = across * (columns / FLOW_SIZE[0]) + np.arange(columns, dtype=np.float32)
        down = down * (rows / FLOW_SIZE[1]) + np.arange(rows, dtype=np.float32)[:, None]
        moved = cv2.remap(last.cells, across, down, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
        return np.array(cv2.split(moved))


def _blended(look: Look, level: np.ndarray, past: np.ndarray, past_white: float, elapsed: float) -> Look:
    opacity, floor, span = look.tint
    past_weight, past_level = past[0], past[3]
    past_opacity, (past_floor, past_span) = past_weight - LEAST_WEIGHT, past[1:3] / past_weight
    drift = (level - past_level).mean()  # a camera's automatic exposure shifts every level
    change = np.abs(level - past_level - drift)
    deviation = np.abs(level - level.mean()).mean() + LEAST_DEVIATION
    same_scene = float(ramp(change.mean() / deviation, SCENE_CHANGE))

    coming, going = (np.float32(same_scene * math.exp(-elapsed / each)) for each in AMBER_SECONDS)
    kept = np.where(opacity > past_opacity, coming, going)
    kept *= ramp(change / np.maximum(span, past_span), CELL_CHANGE)
    steady = opacity + kept * (past_opacity - opacity)
    share = kept * past_weight / (steady + LEAST_WEIGHT)
    steady[(steady < FAINTEST) & (opacity == 0)] = 0
    # Amber that is only remembered may not lower the floor, or it would trail a walker along a warm wall.
    higher = past_floor + drift - floor
    higher = np.maximum(higher, higher * np.minimum(1, opacity / (steady + LEAST_WEIGHT)))
    tint = np.stack([steady, floor + share * higher, span + share * (past_span - span)])

    lag = (
        same_scene * (past_white - look.white) * math.exp(-elapsed / DIMMING_SECONDS[past_white < look.white])
    )
    return look._replace(tint=tint, white=look.white + lag * (abs(lag) > SAME_WHITE))
