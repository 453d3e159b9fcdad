"""From a thermal camera's own units to 8-bit levels."""

from typing import NamedTuple

import cv2
import numpy as np

from nightfuse.imaging.color import quantise
from nightfuse.imaging.defects import RAIL_COUNTS, SLACK, smoothed, stuck_pixels
from nightfuse.imaging.geometry import sampling_step
from nightfuse.imaging.nodata import find_holes

# The most that the cold and hot tails may take of the output, relative to the scene between them.
COLD_ALLOWANCE, HOT_ALLOWANCE = 0.2, 0.6
TAIL_PERCENT = 0.5
SURVEY_PIXELS = 40_000


class ThermalRange(NamedTuple):
    """A linear map of `coldest`..`hottest` onto 0-255, unless a tail is so long that it would flatten
    the scene between `low` and `high`. Such a tail, a clear sky or a fire, is squeezed, in order."""

    coldest: float
    low: float
    high: float
    hottest: float

    @classmethod
    def fixed(cls, low: float, high: float) -> ThermalRange:
        return cls(low, low, high, high)

    def apply(self, ir: np.ndarray) -> np.ndarray:
        if self.hottest <= self.coldest:
            return np.zeros(ir.shape, np.uint8)
        levels = self._levels()
        if ir.dtype in (np.uint8, np.uint16):
            return quantise(np.interp(np.arange(np.iinfo(ir.dtype).max + 1), self, levels)).take(ir)
        with np.errstate(invalid="ignore"):
            return quantise(np.nan_to_num(np.interp(ir, self, levels), copy=False))  # NaN counts as cold

    def values_at(self, levels: np.ndarray) -> np.ndarray:
        """The inverse of `apply`."""
        return np.interp(levels, self._levels(), self)

    def is_squeezed(self, levels: np.ndarray) -> np.ndarray:
        _, low, high, _ = self._levels()
        body = self.high - self.low
        cold, hot = (
            self.low - self.coldest > COLD_ALLOWANCE * body,
            self.hottest - self.high > HOT_ALLOWANCE * body,
        )
        return (cold & (levels < low)) | (hot & (levels > high))

    def _levels(self) -> np.ndarray:
        """Those of its four values."""
        body = self.high - self.low or self.hottest - self.coldest
        cold = min(self.low - self.coldest, COLD_ALLOWANCE * body)
        hot = min(self.hottest - self.high, HOT_ALLOWANCE * body)
        levels = np.cumsum([0, cold, self.high - self.low, hot], dtype=float)
        return levels * (255 / (levels[-1] or 1))


def robust_range(ir: np.ndarray) -> ThermalRange:
    return _range_of(np.asarray(ir), find_holes(ir))


def _range_of(ir: np.ndarray, holes: np.ndarray | None) -> ThermalRange:
    with np.errstate(over="ignore", invalid="ignore"):  # markers of no data
        values = ir.astype(np.float32)
    valid = np.ones(ir.shape, bool) if holes is None else ~holes
    if ir.dtype.kind != "f":
        alive = valid & (ir != RAIL_COUNTS[0]) & (ir != RAIL_COUNTS[1]) & (ir != RAIL_COUNTS[2])
        valid = alive if alive.all() or (alive.any() and np.ptp(ir[alive])) else valid
    if not valid.any():
        return ThermalRange(0, 0, 0, 0)
    step = sampling_step(ir.size, SURVEY_PIXELS) if valid.mean() > 0.1 else 1
    seen = valid[::step, ::step]
    if not valid.all():
        values[~valid] = np.median(values[valid][:: step * step])
    clean = smoothed(values)
    survey = clean.ravel()
    if seen.any():
        survey = _without_sky(clean[::step, ::step][seen], np.arange(len(seen)).repeat(seen.sum(axis=1)))

    coldest, hottest = _extremes(values, clean)
    low, high = _percentiles(survey, [TAIL_PERCENT, 100 - TAIL_PERCENT])
    return ThermalRange(coldest, float(low), float(high), hottest)


def _extremes(values: np.ndarray, clean: np.ndarray) -> tuple[float, float]:
    """The median removes stray pixels but also real peaks, so take those back."""
    least, most = float(clean.min()), float(clean.max())
    coldest, hottest, slack = float(values.min()), float(values.max()), SLACK * (most - least)
    if coldest >= least - slack and hottest <= most + slack:
        return coldest, hottest
    sound = values >= least - slack
    if hottest > most + slack:
        sound &= ~stuck_pixels(values, least, most)
    coldest, hottest, _, _ = cv2.minMaxLoc(values, sound.view(np.uint8))
    return coldest, hottest


def _without_sky(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Sky is a class of pixels that lies above the rest and is far colder than the rest's own spread."""
    low, high = _percentiles(values, [TAIL_PERCENT, 100 - TAIL_PERCENT])
    if low == high:
        return values
    levels = quantise((values - low) * (255 / (high - low)))
    cold = levels <= cv2.threshold(levels, 0, 255, cv2.THRESH_OTSU)[0]
    if not 0 < cold.mean() < 0.85 or rows[~cold].mean() - rows[cold].mean() < 0.25 * rows.max():
        return values
    ground_low, ground_high = _percentiles(values[~cold], [5, 95])
    spread = ground_high - ground_low
    if ground_low - np.median(values[cold]) <= spread or spread == 0:
        return values
    return values[values >= ground_low - 0.25 * spread]


def _percentiles(values: np.ndarray, percents: list[float]) -> np.ndarray:
    return np.percentile(np.sort(values), percents)  # NumPy sorts faster than it selects several ranks


def to_levels(
    ir: np.ndarray, thermal_range: ThermalRange | None = None, *, black_hot: bool = False
) -> np.ndarray:
    """White-hot uint8, cold where there is no data.

    Without a range, 8-bit data passes unchanged and the rest gets its robust range.
    """
    ir, holes = np.asarray(ir), find_holes(ir)
    if thermal_range is None and ir.dtype != np.uint8:
        thermal_range = _range_of(ir, holes)
    levels = ir if thermal_range is None else thermal_range.apply(ir)
    levels = ~levels if black_hot else levels
    return levels if holes is None else levels * ~holes
