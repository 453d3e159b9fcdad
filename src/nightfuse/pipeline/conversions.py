"""How settings are read from what users give, and kept in records. It imports nothing heavy."""

import json
import math
import os
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nightfuse.core.errors import NightfuseError, unknown_choice
from nightfuse.imaging.units import Span

if TYPE_CHECKING:
    from nightfuse.alignment.transform import Alignment

Matrix = tuple[tuple[float, ...], ...]
ALIGN_WORDS = ("auto", "stretch")


def one_of(kind: str, choices: Collection[str]) -> Callable[[object], object]:
    def parse(name: object) -> object:
        if not isinstance(name, str) or name not in choices:
            raise unknown_choice(kind, name, choices)
        return name

    return parse


def parse_method(method: object) -> str:
    if not isinstance(method, str | os.PathLike):
        raise NightfuseError(f"method must be a name or the path of an ONNX file, not {method!r}")
    return os.fspath(method)


def parse_spotter(model: object) -> str:
    if not isinstance(model, str | os.PathLike):
        raise NightfuseError(f"spotter must be the path of an ONNX file, not {model!r}")
    return os.fspath(model)


def parse_score(given: Any) -> float:
    with suppress(TypeError, ValueError):
        if 0 <= float(given) <= 1:
            return float(given)
    raise NightfuseError(f"the threshold must be a number from 0 to 1, not {given!r}")


def parse_align(align: Any) -> str | Alignment | Matrix | None:
    if align is None or (isinstance(align, str) and align in ALIGN_WORDS):
        return align
    from nightfuse.alignment.inline import from_word
    from nightfuse.alignment.transform import Alignment

    if isinstance(align, Alignment):
        return align
    if isinstance(align, str) and (spelt := from_word(align)):
        return spelt
    if isinstance(align, str | os.PathLike):
        if not Path(align).exists():
            raise NightfuseError(
                f"align must be auto, stretch or an alignment file, and {align} does not exist"
            )
        return Alignment.load(align)
    try:
        rows = tuple(tuple(map(float, row)) for row in align)
    except TypeError, ValueError:
        rows = ()
    if [len(row) for row in rows] not in ([3, 3], [3, 3, 3]):
        raise NightfuseError("align must be auto, stretch, an Alignment, its file, or a 3x3 or 2x3 matrix")
    return (*rows, (0.0, 0.0, 1.0))[:3]


def store_align(align: str | Alignment | Matrix | None) -> object:
    if align is None or isinstance(align, str):
        return align
    return json.loads(json.dumps(align)) if isinstance(align, tuple) else align.to_json()


def restore_align(stored: object) -> object:
    from nightfuse.alignment.transform import Alignment

    return Alignment.from_json(stored) if isinstance(stored, str) and stored not in ALIGN_WORDS else stored


def parse_range(given: Any) -> tuple[float, float] | Span | None:
    if given is None or (isinstance(given, str) and given.strip().lower() == "auto"):
        return None
    try:
        span = Span.parse(given)
    except TypeError, ValueError:
        raise NightfuseError(
            f"the infrared range {given!r} must be auto or LO:HI, such as 6000:7700 or 20C:60C"
        ) from None
    if math.isinf(span.low) or math.isinf(span.high):
        raise NightfuseError(f"the infrared range {span} needs both ends, and must run from low to high")
    if not span.low < span.high:
        raise NightfuseError(f"the infrared range {span} must run from low to high")
    return span if span.scale else (span.low, span.high)


def store_range(bounds: tuple[float, float] | Span | None) -> str:
    return str(Span(*bounds)) if bounds else "auto"
