"""The thermal range of a video: steady while the scene lasts, and right at once when it changes."""

import numpy as np

from nightfuse.imaging.geometry import sampling_step
from nightfuse.imaging.thermal import ThermalRange, robust_range

DRIFT_PER_FRAME = 0.003  # of the range: less than one output level
EASING = 0.05  # of the way to a frame's own range, so that the drift comes to rest without a tremor
SAMPLE_PIXELS = 4096  # enough to tell shares of a frame to about 1%

# A new scene has few pixels as they were, and another range. A hot object leaves the rest unchanged.
CUT_OUTSIDE, CUT_UNCHANGED = 0.5, 0.15
SAME_LEVEL = 0.08  # of the range: what noise and slight motion change from one frame to the next

# Noise alone spans about 5 steps between neighbouring pixels, and a scene spans 50 or more.
SHUTTER_SPAN_IN_STEPS = 9
SHUTTER_NOISE = 0.01  # of its reading, at most: sensors are far quieter than that
LEAST_DEGREES = 30  # a reading counts as at least this, since a sensor is no quieter near 0 °C
SHUTTER_SPAN = 0.15  # of the scene before it: a shutter may be shaded, but it is nearly even
SHUTTER_FRAMES = 90  # what stays that even for longer is a scene, such as a wall
SHUTTER_LEVELS = 8  # of 255, for all of a shutter's noise
SETTLING_FRAMES = 4  # the first frames after a shutter may still show its blade


class MovingRange:
    """Call `follow` with each deep frame of one camera, in order."""

    def __init__(self) -> None:
        self._range: ThermalRange | None = None
        self._own: ThermalRange | None = None  # that of the last frame to show a scene
        self._sample = np.empty(0, np.float32)  # of that frame
        self._closed = self._settling = 0  # frames since the shutter closed, and until the range rests

    def follow(self, ir: np.ndarray, *, black_hot: bool = False) -> ThermalRange:
        own = robust_range(ir)
        step = sampling_step(ir.size, SAMPLE_PIXELS)
        sample = ir[::step, ::step].astype(np.float32)
        renewed, outside = self._compared(sample)
        if _is_only_noise(ir, own, step):
            self._closed += 1
            return _muted(own, black_hot)
        if self._range and self._own and self._closed < SHUTTER_FRAMES and _has_collapsed(own, self._own):
            self._closed += 1
            return _muted(own, black_hot) if renewed and outside else self._range
        moved = not _alike(own, self._own)
        cut = self._range and renewed and (moved or outside)
        # A camera corrects its offsets behind the shutter, so the same scene may come back at other values.
        if cut or (self._closed and moved):
            self._settling = SETTLING_FRAMES
        self._range = own if self._settling or not self._range else _towards(self._range, own)
        self._own, self._sample, self._closed, self._settling = own, sample, 0, max(0, self._settling - 1)
        return self._range

    def _compared(self, sample: np.ndarray) -> tuple[bool, bool]:
        """Whether few pixels are as they were, and whether most lie outside the range."""
        if self._range is None or sample.shape != self._sample.shape:
            return True, True
        coldest, low, high, hottest = self._range
        with np.errstate(invalid="ignore", over="ignore"):  # no-data may be infinite
            unchanged = np.abs(sample - self._sample) <= SAME_LEVEL * (high - low)
        outside = (sample < coldest) | (sample > hottest)
        renewed = unchanged.sum() < CUT_UNCHANGED * np.isfinite(sample).sum()
        return bool(renewed), bool(outside.mean() > CUT_OUTSIDE)


def _towards(now: ThermalRange, goal: ThermalRange) -> ThermalRange:
    """One frame's move: too small to see, unless the two have nothing in common."""
    if goal.high < now.low or goal.low > now.high or now.high == now.low:
        return goal
    reach = DRIFT_PER_FRAME * (now.high - now.low)
    coldest, low, high, hottest = (
        value + max(-reach, min(reach, EASING * (target - value)))
        for value, target in zip(now, goal, strict=True)
    )
    return ThermalRange(min(coldest, low), low, high, max(high, hottest))


def _is_only_noise(ir: np.ndarray, own: ThermalRange, step: int) -> bool:
    span = own.hottest - own.coldest
    if span <= 0 or ir.shape[1] < 3:
        return span <= 0
    # Two pixels apart, since codecs and cameras smear noise over neighbours.
    rows = np.nan_to_num(ir[:: 4 * step].astype(np.float32)).clip(own.coldest, own.hottest)
    noise = float(np.abs(rows[:, 2:] - rows[:, :-2]).mean())
    in_degrees = ir.dtype.kind == "f" and not 0 <= own.high <= 1
    reading = max(abs(own.high), LEAST_DEGREES * in_degrees)
    return span <= SHUTTER_SPAN_IN_STEPS * noise and noise <= SHUTTER_NOISE * reading


def _has_collapsed(own: ThermalRange, before: ThermalRange) -> bool:
    return own.hottest - own.coldest < SHUTTER_SPAN * (before.high - before.low)


def _alike(own: ThermalRange, before: ThermalRange | None) -> bool:
    if before is None:
        return False
    return max(abs(own.low - before.low), abs(own.high - before.high)) <= SAME_LEVEL * (own.high - own.low)


def _muted(own: ThermalRange, black_hot: bool) -> ThermalRange:
    """Nearly cold, whatever the shutter's temperature: it tells nothing about the scene."""
    span = (own.hottest - own.coldest or 1) * 255 / SHUTTER_LEVELS
    return ThermalRange.fixed(
        *((own.hottest - span, own.hottest) if black_hot else (own.coldest, own.coldest + span))
    )
