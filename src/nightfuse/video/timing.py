"""Pairing two recordings by time. The visible sets the pace."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from nightfuse.video.sources import Frame, Source


class Moment(NamedTuple):
    time: Fraction
    ir: np.ndarray
    visible: np.ndarray


class Timeline:
    """Gives each visible frame the nearest infrared frame. `offset` is when the infrared starts."""

    def __init__(self, ir: Source, visible: Source, offset: float = 0) -> None:
        self.ir, self.visible, self.offset = ir, visible, Fraction(offset).limit_denominator(10**6)
        self.leftover = {"infrared": 0, "visible": 0}  # frames outside the time that both recorded

    @property
    def span(self) -> tuple[float, float]:
        ends = (self.visible.duration or 0, (self.ir.duration or 0) + float(self.offset))
        return max(0.0, float(self.offset)), min(ends)

    def pair(self, irs: Iterable[Frame], visibles: Iterable[Frame]) -> Iterator[Moment]:
        shifted = (frame._replace(time=frame.time + self.offset) for frame in irs)
        current, upcoming = next(shifted, None), next(shifted, None)
        # A frame stands for the time until the next one. A millisecond allows for rounded timestamps.
        lead, hold = 1 / self.ir.rate / 2, 1 / self.ir.rate - Fraction(1, 1000)
        pixels, last = None, None
        for frame in visibles:
            while current and upcoming and upcoming.time - frame.time < frame.time - current.time:
                self.leftover["infrared"] += last is None
                current, upcoming, pixels = upcoming, next(shifted, None), None
            early = frame.time < self.offset - lead
            if not current or early or (not upcoming and frame.time > current.time + hold):
                self.leftover["visible"] += 1
            else:
                pixels, last = current.load() if pixels is None else pixels, frame.time
                yield Moment(frame.time, pixels, frame.load())
        ends = (last or 0) + 1 / self.visible.rate - Fraction(1, 1000)
        self.leftover["infrared"] += sum(frame.time > ends for frame in shifted)
        self.leftover["infrared"] += upcoming is not None and upcoming.time > ends

    def samples(self, count: int) -> Iterator[Moment]:
        """Moments from all over the recording."""
        start, stop = self.span
        for time in np.linspace(start, max(start, stop), count, endpoint=False):
            visibles = (frame for frame in self.visible.frames(time) if frame.time >= time - 1e-6)
            probe = Timeline(self.ir, self.visible, float(self.offset))
            if moment := next(probe.pair(self.ir.frames(time - float(self.offset)), visibles), None):
                yield moment
