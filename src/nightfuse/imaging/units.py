"""Temperatures as users write them. The commands load this for `--help`, so it imports nothing heavy."""

import math
import re
from contextlib import suppress
from fractions import Fraction
from typing import Any, NamedTuple

from nightfuse.core.errors import NightfuseError

ZERO_CELSIUS = 273.15
# The kelvin in one degree, and at the scale's zero.
SCALES = {"C": (1.0, ZERO_CELSIUS), "F": (5 / 9, ZERO_CELSIUS - 32 * 5 / 9), "K": (1.0, 0.0)}
FARTHEST = 10_000  # metres; the model of the air fails beyond
_LETTER = r"\s*[°º]?\s*([CFK])"


def number_text(number: float) -> str:
    return repr(float(number)).removesuffix(".0")


class Unit(NamedTuple):
    """What a stored 1 stands for: a radiometric Lepton's is Unit("K", 0.01)."""

    scale: str
    step: float = 1.0

    @classmethod
    def parse(cls, given: object) -> Unit:
        """From C, F or K, perhaps after a step: 0.01K, 1/64K."""
        if isinstance(given, cls):
            return given
        if found := re.fullmatch(rf"([\d./]{{0,24}}){_LETTER}", str(given).strip().upper()):
            with suppress(ValueError, ZeroDivisionError):
                if step := float(Fraction(found[1] or 1)):
                    return cls(found[2], step)
        raise NightfuseError(f"the unit {given!r} must be C, F or K, or a step such as 0.01K or 1/64K")

    def kelvin(self, values: Any) -> Any:
        degree, zero = SCALES[self.scale]
        return values * (self.step * degree) + zero

    def __str__(self) -> str:
        return self.scale if self.step == 1 else f"{self.step:.15f}".rstrip("0").rstrip(".") + self.scale


def from_kelvin(kelvin: Any, scale: str) -> Any:
    degree, zero = SCALES[scale]
    return (kelvin - zero) / degree


def symbol(scale: str) -> str:
    return scale if scale == "K" else f"°{scale}"


def parse_scale(given: object) -> str:
    if found := re.fullmatch(_LETTER, str(given).strip().upper()):
        return found[1]
    raise NightfuseError(f"the unit {given!r} must be C, F or K")


class Temperature(NamedTuple):
    value: float
    scale: str | None = None  # None for a bare number

    @classmethod
    def parse(cls, given: object) -> Temperature:
        """Raises ValueError or TypeError, for the caller to word."""
        if isinstance(given, cls):
            return given
        found = re.fullmatch(rf"(.*[\d.]){_LETTER}", str(given).strip().upper())
        parsed = cls(float(found[1]), found[2]) if found else cls(float(given))  # type: ignore[arg-type]
        if parsed.scale and parsed.kelvin < -1e-9:
            raise NightfuseError(f"{parsed} is below absolute zero")
        return parsed

    @property
    def kelvin(self) -> float:
        return Unit(self.scale or "C").kelvin(self.value)

    def __str__(self) -> str:
        return number_text(self.value) + (self.scale or "") if math.isfinite(self.value) else ""


class Span(NamedTuple):
    """From one value to another: in degrees on `scale`, or without one in the file's own units."""

    low: float
    high: float
    scale: str | None = None

    @classmethod
    def parse(cls, given: Any) -> Span:
        """From LO:HI or a pair. An end that is left out is infinite. Raises as `Temperature.parse` does."""
        if isinstance(given, cls):
            return given
        ends = given.split(":") if isinstance(given, str) else given
        low, high = (
            Temperature(endless) if end is None or not str(end).strip() else Temperature.parse(end)
            for end, endless in zip(ends, (-math.inf, math.inf), strict=True)
        )
        scale = low.scale or high.scale
        if scale and high.scale not in (None, scale):
            return cls(low.value, from_kelvin(high.kelvin, scale), scale)
        return cls(low.value, high.value, scale)

    def __str__(self) -> str:
        return f"{Temperature(self.low, self.scale)}:{Temperature(self.high, self.scale)}"


def parse_emissivity(given: Any) -> float:
    with suppress(TypeError, ValueError):
        if 0 < float(given) <= 1:
            return float(given)
    raise NightfuseError(f"the emissivity must be above 0 and at most 1, not {given!r}")


def parse_distance(given: Any) -> float:
    with suppress(TypeError, ValueError):
        if 0 <= (metres := float(str(given).removesuffix("m"))) <= FARTHEST:
            return metres
    raise NightfuseError(f"the distance must be from 0 to {FARTHEST} metres, not {given!r}")


def parse_reflected(given: object, unit: str | None = None) -> Temperature:
    """A bare number is in `unit`, or else in °C."""
    with suppress(TypeError, ValueError):
        value, scale = Temperature.parse(given)
        if 0 < (temperature := Temperature(value, scale or parse_scale(unit or "C"))).kelvin < math.inf:
            return temperature
    raise NightfuseError(f"the reflected temperature must be such as 20C, 68F or 293K, not {given!r}")


def parse_isotherm(given: object) -> Span:
    with suppress(TypeError, ValueError):
        span = Span.parse(given)
        if span.low < span.high and (math.isfinite(span.low) or math.isfinite(span.high)):
            return span
    raise NightfuseError(f"the isotherm {given!r} must run from low to high, such as 30C:40C, 60C: or :5C")
