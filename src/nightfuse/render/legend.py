"""A scale beside the picture, and a marker on its hottest spot."""

from typing import TYPE_CHECKING

import cv2
import numpy as np

from nightfuse.imaging.color import to_rgb
from nightfuse.imaging.geometry import Size, resize, size_of
from nightfuse.imaging.thermometer import Thermometer
from nightfuse.imaging.units import Unit, symbol
from nightfuse.render.heat import coloured
from nightfuse.render.panels import panel_pitch, panel_size, panel_text_size
from nightfuse.render.text import INK, PAPER, legible, text_size, text_width, write
from nightfuse.render.ticks import number, ticks

if TYPE_CHECKING:
    from nightfuse.pipeline.result import Result

LEGEND_WIDTH, LEAST_HEIGHT = 6, 8  # in text sizes
ROUNDING = 0.05  # of a label, in degrees
UNSHOWN = 70  # the grey of what an isotherm leaves out
WHITE, BLACK = (255, 255, 255), (0, 0, 0)


def annotated(picture: np.ndarray, result: Result, *, legend: bool) -> np.ndarray:
    """An RGB copy, enlarged if it is too small to write on."""
    if size_of(picture) == result.frame_size:
        shown = legible(result.frame_size)
        picture = to_rgb(cv2.resize(picture, shown, interpolation=cv2.INTER_CUBIC))
        size, column = text_size(shown), shown[0]
    else:
        shown = panel_size(result.frame_size)
        size = panel_text_size(shown)
        column = picture.shape[1] if result.visible is None and not result.missing else panel_pitch(shown)
    if result.settings.hot_spot:
        _mark_hottest(picture, result, shown, size)
    return _with_legend(picture, result, size, column) if legend else picture


def _with_legend(picture: np.ndarray, result: Result, size: int, column: int) -> np.ndarray:
    """Wider by a strip at `column`, right of what it describes, so that it hides nothing."""
    rows, columns = max(len(picture), LEAST_HEIGHT * size), picture.shape[1]
    strip = np.full((rows, LEGEND_WIDTH * size, 3), PAPER, np.uint8)
    if result.levels is not None:
        _draw_scale(strip, result, size)
    if rows > len(picture):
        picture = np.vstack([picture, np.full((rows - len(picture), columns, 3), PAPER, np.uint8)])
    return np.hstack([picture[:, :column], strip, picture[:, column:]])


def _draw_scale(strip: np.ndarray, result: Result, size: int) -> None:
    top, bottom, left, right = round(2.4 * size), len(strip) - size, round(0.8 * size), round(1.9 * size)
    levels, stroke = np.linspace(255, 0, bottom - top + 1), max(1, size // 14)
    bar = coloured(np.rint(levels).astype(np.uint8)[:, None], result.settings.palette)
    if isotherm := result.settings.isotherm:
        values = result.gauge.values_at(levels, isotherm.scale)
        shown = (values >= isotherm.low) & (values <= isotherm.high)
        shown[: size // 3] |= isotherm.high >= values[0]  # what lies beyond an end has the end's colour
        shown[-size // 3 :] |= isotherm.low <= values[-1]
        bar[~shown] = UNSHOWN
    strip[top : bottom + 1, left:right] = resize(bar, (right - left, len(bar)))
    cv2.rectangle(strip, (left - 1, top - 1), (right, bottom + 1), (UNSHOWN,) * 3)
    labels = {0: "hot", bottom - top: "cold"}
    if result.gauge.thermometer.has_degrees:
        labels = _labels(result, levels, size)
        write(strip, symbol(result.settings.shown_scale), (left, size), size)
    for row, label in labels.items():
        strip[top + row - stroke // 2 :][:stroke, right : right + size // 3] = INK
        write(strip, label, (right + size // 2, top + row), size)
    # Dashes run beside a part of the scale that holds more degrees a colour than the rest.
    dashes = result.gauge.is_squeezed(levels) & (np.arange(len(levels)) // (3 * stroke) % 2 == 0)
    strip[top : bottom + 1, left - 4 * stroke : left - 2 * stroke][dashes] = INK


def _labels(result: Result, levels: np.ndarray, size: int) -> dict[int, str]:
    """By row. An end that readings go past says so; in a video always, so that it does not blink."""
    scale, isotherm = result.settings.shown_scale, result.settings.isotherm
    moving = result.shot.time is not None
    degrees, limits = result.gauge.values_at(levels, scale), []
    if isotherm:
        ends = np.array([isotherm.low, isotherm.high])
        own = Thermometer(Unit(isotherm.scale)) if isotherm.scale else result.gauge.thermometer
        limits = own.convert(ends[np.isfinite(ends)], scale).tolist()
    labels, (least, most) = ticks(degrees, limits, size), result.gauge.extremes(scale)
    for row, sign, excess in ((0, "≥", most - degrees[0]), (len(levels) - 1, "≤", degrees[-1] - least)):
        if labels[row] and (moving or excess > ROUNDING):
            labels[row] = sign + labels[row]
    return labels


def _mark_hottest(picture: np.ndarray, result: Result, shown: Size, size: int) -> None:
    """In place. The picture's top left part shows the result's frame at the size `shown`."""
    if (spot := result.hottest) is None:
        return
    (columns, rows), zoom = shown, max(shown) / max(result.frame_size)
    x, y = (round((place + 0.5) * zoom - 0.5) for place in (spot.x, spot.y))
    frame, radius, stroke = picture[:rows, :columns], round(0.55 * size), max(1, round(size / 12))
    for colour, width in ((BLACK, 3 * stroke), (WHITE, stroke)):  # open in the middle, to leave the spot seen
        cv2.circle(frame, (x, y), radius, colour, width, cv2.LINE_AA)
        for dx, dy in ((radius, 0), (-radius, 0), (0, radius), (0, -radius)):
            cv2.line(frame, (x + dx, y + dy), (x + 2 * dx, y + 2 * dy), colour, width, cv2.LINE_AA)
    label = "hottest"
    if spot.degrees is not None:
        label = f"{number(spot.degrees)} {symbol(result.settings.shown_scale)}"
    pad, half = size // 3, round(0.7 * size)
    width = text_width(label, size) + 2 * pad
    left = x + 2 * radius + pad
    left = left if left + width <= columns else max(0, x - 2 * radius - pad - width)
    y = max(half, min(y, rows - half))
    frame[y - half : y + half, left : left + width] = PAPER
    write(frame, label, (left + pad, y), size)
