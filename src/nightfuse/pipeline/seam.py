"""Setting a picture that has new tones into a larger photo, so that the infrared's outline does not show.

The photo is given the same tones, and the fade between the two spares whatever is warm.
Both are worked out on a few thousand samples. Levels are on 0-255.
"""

import cv2
import numpy as np

from nightfuse.alignment.overlay import Overlay
from nightfuse.imaging.color import quantise, ramp, recolor, to_luma
from nightfuse.imaging.geometry import resize, shrunk, size_of
from nightfuse.methods.tint import AMBER

SAMPLES = 160  # along the longer side of the infrared's window
TONE_BLUR = 14  # levels: the photo's curve is this smooth, and so holds still in video
DRIFT_CELLS = 64  # along the photo's longer side
# What the curve misses is carried outwards: closely at the border, and then more widely as it dies away.
DRIFT_BLURS = (0.04, 1.0), (0.2, 0.1)  # in shorter sides of the window, and each one's weight
DRIFT_DECAY = 0.01
MOST_FOG = 5  # far from the infrared, the photo is lifted by at most this times its own level
BLACK = 4  # a photo under this level has little to join, and is lifted less even at the border
SAMPLED_SHARE = 0.995  # the few samples above it, such as lamps, say little about the levels between

WARM_WIDTH = 0.35  # of the window's shorter side; what is wider is warm ground, or a wall
WARM_LEVELS = 8, 20  # above its surroundings, where a thing begins to be spared and where it wholly is
CLUTTER = 2  # times the median warmth, added to those: where everything varies, it takes more to stand out
TINT_LEVELS = 4, 16  # the same for the tint, in red minus blue

_RED_MINUS_BLUE = np.array([1, 0, -1], np.float32)
_LEVELS = np.arange(256, dtype=np.float32)
_NEARNESS = (1 + (np.subtract.outer(_LEVELS, _LEVELS) / TONE_BLUR) ** 2 / 4) ** -4  # a bell with long tails


def joined(
    fused: np.ndarray, placed: np.ndarray, visible: np.ndarray, overlay: Overlay, *, tinted: bool | np.ndarray
) -> np.ndarray:
    """`fused` and the infrared `placed` lie over the overlay's window. The result has the visible's size.

    Luma does not show a tint, so for that `tinted` is amber's share of each pixel.
    """
    grid = shrunk(size_of(fused), SAMPLES)

    def sampled(picture: np.ndarray) -> np.ndarray:
        return cv2.resize(picture, grid, interpolation=cv2.INTER_NEAREST_EXACT)

    after, before, seen = map(sampled, (fused, visible[overlay.window], overlay.seen))
    keep = _warm(cv2.resize(placed, grid))
    if isinstance(tinted, np.ndarray):
        keep = np.maximum(keep, ramp(sampled(tinted) * (_RED_MINUS_BLUE @ AMBER / 255), TINT_LEVELS))
    elif tinted:
        keep = np.maximum(keep, ramp((after.astype(np.float32) - before) @ _RED_MINUS_BLUE, TINT_LEVELS))
    keep = cv2.dilate(keep, np.ones((3, 3), np.uint8))
    photo = _regraded(visible, to_luma(before), to_luma(after), (1 - keep) * (seen > 0) + 1e-6, overlay)
    overlay.paste(fused, photo, cv2.resize(quantise(255 * keep), size_of(fused)))
    return photo


def _warm(ir: np.ndarray) -> np.ndarray:
    """On 0-1. Nothing is taken to go on past the border, or a person there would pass for warm ground."""
    row = np.ones((1, int(WARM_WIDTH * min(ir.shape)) | 1), np.uint8)
    ir = cv2.blur(ir, (3, 3))
    warmth = cv2.subtract(ir, cv2.dilate(cv2.erode(ir, row, borderValue=0), row)).astype(np.float32)
    return ramp(warmth - CLUTTER * np.median(warmth), WARM_LEVELS)


def _regraded(
    visible: np.ndarray, before: np.ndarray, after: np.ndarray, weights: np.ndarray, overlay: Overlay
) -> np.ndarray:
    """The visible, changed as the samples of its luma were. The overlay's core is left to be filled."""
    change = after.astype(np.float32) - before
    curve = _curve(before, change, weights)
    light = float(before.mean())
    curve *= min(1.0, MOST_FOG * light / max(1.0, float(np.average(change, weights=weights))))
    drift = min(1.0, light / BLACK) * _drift(change - curve[before], weights, overlay)
    tones, shifts = quantise(_LEVELS + curve), cv2.resize(quantise(drift + 128), size_of(visible))
    most_shift = 128 + (255 - tones) // 2  # the drift takes at most half of the room that is left below white
    photo = np.empty(visible.shape, np.uint8)
    for band in overlay.outside_core():
        luma = to_luma(visible[band])
        shift = np.minimum(shifts[band], cv2.LUT(luma, most_shift))
        photo[band] = recolor(visible[band], luma, cv2.addWeighted(cv2.LUT(luma, tones), 1, shift, 1, -128))
    return photo


def _curve(levels: np.ndarray, change: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The mean change at each level. One that the samples lack takes that of the nearest they have.

    Above their brightest, a lift dies away towards white, so that highlights do not clip.
    """
    total, weight = (np.bincount(levels.ravel(), each.ravel(), 256) for each in (change * weights, weights))
    curve = np.einsum("ij,j", _NEARNESS, total) / (np.einsum("ij,j", _NEARNESS, weight) + 1e-9)
    top = int(np.searchsorted(weight.cumsum(), SAMPLED_SHARE * weight.sum()))
    curve[top:] = np.minimum(curve[top:], np.linspace(max(0.0, curve[top]), 0, 256 - top))
    return curve.astype(np.float32)


def _drift(missed: np.ndarray, weights: np.ndarray, overlay: Overlay) -> np.ndarray:
    """A coarse map over the whole photo."""
    size, (rows, columns) = overlay.alignment.visible_size, overlay.window
    cells = shrunk(size, DRIFT_CELLS)
    scale = np.divide(cells, size)
    left, top = np.minimum(np.rint(scale * (columns.start, rows.start)), np.subtract(cells, 1)).astype(int)
    right, bottom = np.maximum(np.rint(scale * (columns.stop, rows.stop)), (left + 1, top + 1)).astype(int)
    sums = np.zeros((*cells[::-1], 2), np.float32)
    sums[top:bottom, left:right] = resize(
        np.dstack([missed * weights, weights]), (right - left, bottom - top)
    )
    side = min(right - left, bottom - top)
    spread = np.sum([share * cv2.GaussianBlur(sums, (0, 0), blur * side) for blur, share in DRIFT_BLURS], 0)
    total, weight = np.moveaxis(spread, 2, 0)
    return total / (weight + DRIFT_DECAY)
