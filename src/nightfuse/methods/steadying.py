"""The tint's memory in a video, where amber on a doubtful shape would come and go with each frame.

The last frame's maps are moved along the infrared's optical flow, and blended in where the infrared still
looks the same. What has changed is judged afresh, so a new person is tinted at once and leaves no trail.
"""

import math

import cv2
import numpy as np

from nightfuse.imaging.geometry import size_of

RISE_SECONDS, FALL_SECONDS = 0.05, 0.2  # amber comes sooner than it goes, since a missed person costs more
# Each pair is where the memory begins to be doubted, and where it is dropped.
CELL_CHANGE = 0.25, 0.6  # of a cell's level, in spans of the tint
SCENE_CHANGE = 0.25, 0.45  # the mean over all cells, in the scene's mean deviations: a cut
FAINTEST = 0.02  # a fading opacity ends here, since only cells without any cost nothing to draw
LEAST_WEIGHT = 1e-3  # of a cell's floor and span, which otherwise count by its opacity
LEAST_DEVIATION = 2 / 255  # or a blank scene's noise would pass for a cut
FLOW_SIZE = 80, 60  # whatever the picture's shape: OpenCV's flow fails on small and narrow ones


class TintMemory:
    """Follows one sequence, in order."""

    def __init__(self) -> None:
        self._flow = cv2.DISOpticalFlow.create(cv2.DISOpticalFlow_PRESET_ULTRAFAST)
        self._flow.setFinestScale(0)
        self._last: tuple[float, np.ndarray, np.ndarray] | None = None

    def steadied(self, tint: np.ndarray, ir: np.ndarray, seconds: float) -> np.ndarray:
        """`tint` is this frame's own maps, and `ir` the reduced infrared on 0-1 that they were made from."""
        level = cv2.resize(ir, size_of(tint[0]), interpolation=cv2.INTER_AREA)
        glance = cv2.convertScaleAbs(cv2.resize(level, FLOW_SIZE), alpha=255)
        if self._last:
            then, last_glance, cells = self._last
            if seconds > then and cells.shape[:2] == level.shape:
                tint = _blended(tint, level, self._moved(cells, last_glance, glance), seconds - then)
        # Weighted, so that a cell without amber lends no floor or span to its neighbour when they move.
        weight = tint[0] + LEAST_WEIGHT
        self._last = seconds, glance, cv2.merge([weight, weight * tint[1], weight * tint[2], level])
        return tint

    def _moved(self, cells: np.ndarray, before: np.ndarray, now: np.ndarray) -> np.ndarray:
        """The last frame's `cells`, as planes, where they are now."""
        rows, columns = cells.shape[:2]
        flow = self._flow.calc(now, before, np.zeros((*now.shape, 2), np.float32))
        across, down = cv2.split(cv2.resize(flow, (columns, rows)))
        across = across * (columns / FLOW_SIZE[0]) + np.arange(columns, dtype=np.float32)
        down = down * (rows / FLOW_SIZE[1]) + np.arange(rows, dtype=np.float32)[:, None]
        return np.array(
            cv2.split(cv2.remap(cells, across, down, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE))
        )


def _blended(tint: np.ndarray, level: np.ndarray, past: np.ndarray, elapsed: float) -> np.ndarray:
    past_weight, past_level = past[0], past[3]
    past_floor, past_span = past[1:3] / past_weight
    change = level - past_level
    drift = change.mean()  # the camera's own gain control moves every level
    change = np.abs(change - drift)
    deviation = np.abs(level - level.mean()).mean() + LEAST_DEVIATION

    weight = tint[0] + LEAST_WEIGHT
    rising, falling = (np.float32(math.exp(-elapsed / each)) for each in (RISE_SECONDS, FALL_SECONDS))
    kept = np.where(weight > past_weight, rising, falling)
    kept *= _trust(change / np.maximum(tint[2], past_span), CELL_CHANGE)
    kept *= _trust(change.mean() / deviation, SCENE_CHANGE)

    weight += kept * (past_weight - weight)
    share = kept * past_weight / weight
    opacity = tint[0] + kept * (past_weight - LEAST_WEIGHT - tint[0])
    opacity[(opacity < FAINTEST) & (tint[0] == 0)] = 0
    return np.stack(
        [opacity, tint[1] + share * (past_floor + drift - tint[1]), tint[2] + share * (past_span - tint[2])]
    )


def _trust(change: np.ndarray, ends: tuple[float, float]) -> np.ndarray:
    return ((ends[1] - change) / (ends[1] - ends[0])).clip(0, 1)
