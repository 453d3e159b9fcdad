"""One crop as another rig would see it on another day. Each `*_SHARE` is a probability."""

import cv2
import numpy as np
from numpy.random import Generator

from nightfuse.imaging.color import quantise, to_luma, to_rgb
from nightfuse.imaging.geometry import size_of
from nightfuse.metrics.veils import Veil
from nightfuse.people.cells import stretch_table
from nightfuse.training.scenes.weather import clouds

OTHER_TONES_SHARE = 0.65  # the rest keep the tones of the training cameras
EQUALISED_SHARE = 0.5  # of those: most cameras spread their histogram, which makes the ground bright
INVERTED_SHARE = 0.03  # at noon, people can be cooler than the ground
WARM_GROUND_SHARE, SUNSHINE_SHARE = 0.15, 0.12
SOFT_SHARE, SHARPENED_SHARE, NOISY_SHARE = 0.18, 0.15, 0.25

ABSENT_SHARE = 0.16
# A set with no visible camera gets a made-up one this often, or its scenes would be known by the lack.
MADE_UP_SHARE = 0.35
GREY_SHARE, EXPOSED_SHARE, VEILED_SHARE, SHIFTED_SHARE = 0.1, 0.5, 0.2, 0.3
MAX_SHIFT = 6  # pixels between the cameras


def other_thermal(
    crop: np.ndarray, whole: np.ndarray, visible: np.ndarray | None, rng: Generator
) -> np.ndarray:
    """The `whole` picture sets the tones, as it does in a camera."""
    ir = cv2.LUT(crop, quantise(255 * _tones(whole, rng)))
    if rng.random() < WARM_GROUND_SHARE:
        warmth = (rng.uniform(0.1, 0.4) + 0.15 * clouds(size_of(ir), 3, rng)).clip(0, 0.7)
        ir = quantise(ir + warmth * (255 - ir))
    if visible is not None and rng.random() < SUNSHINE_SHARE:  # dark surfaces heat up
        share, luma = rng.uniform(0.1, 0.4), cv2.blur(to_luma(visible), (3, 3))
        ir = cv2.addWeighted(ir, 1 - share / 2, luma, -share, share * 200)
    lens = rng.random()
    if lens < SOFT_SHARE:
        ir = cv2.GaussianBlur(ir, (0, 0), rng.uniform(0.5, 1.5))
    elif lens < SOFT_SHARE + SHARPENED_SHARE:
        amount = rng.uniform(0.4, 1.8)
        ir = cv2.addWeighted(ir, 1 + amount, cv2.blur(ir, (2 * int(rng.integers(1, 6)) + 1,) * 2), -amount, 0)
    return _noisy(ir, rng.uniform(1, 12), rng) if rng.random() < NOISY_SHARE else ir


def _tones(whole: np.ndarray, rng: Generator) -> np.ndarray:
    tones = stretch_table(whole)
    if rng.random() >= OTHER_TONES_SHARE:
        return tones * rng.uniform(0.8, 1.2)
    tones = tones ** np.exp(rng.uniform(-0.7, 0.35))
    if rng.random() < EQUALISED_SHARE:
        counts = np.bincount(whole[::8, ::8].ravel(), minlength=256)
        ranks = np.cumsum(counts ** rng.uniform(0.3, 1))
        tones = tones + rng.uniform(0.2, 0.9) * (ranks / ranks[-1] - tones)
    if rng.random() < INVERTED_SHARE:
        tones = 1 - tones
    gain = rng.uniform(0.3, 1.35)  # a fire or a cold sky takes most of the range
    return gain * tones + rng.random() ** 2 * (1 - gain)


def other_visible(
    visible: np.ndarray | None, ir: np.ndarray, focus: np.ndarray, rng: Generator
) -> np.ndarray:
    """RGB, and black for no camera. Glare and smoke gather round `focus`, (x, y)."""
    if rng.random() < (1 - MADE_UP_SHARE if visible is None else ABSENT_SHARE):
        return np.zeros((*ir.shape, 3), np.uint8)
    if visible is None:
        visible = made_up_visible(ir, rng)
    visible = to_rgb(to_luma(visible) if rng.random() < GREY_SHARE else visible)
    if rng.random() < EXPOSED_SHARE:
        visible = cv2.LUT(visible, quantise(255 * _exposure(rng)))
    if rng.random() < SHIFTED_SHARE:
        shift = np.column_stack([np.eye(2), rng.integers(-MAX_SHIFT, MAX_SHIFT + 1, 2)])
        visible = cv2.warpAffine(visible, shift, size_of(ir), None, cv2.INTER_NEAREST, cv2.BORDER_REPLICATE)
    return _veiled(visible, focus, rng) if rng.random() < VEILED_SHARE else visible


def made_up_visible(ir: np.ndarray, rng: Generator) -> np.ndarray:
    """The scene's shapes in arbitrary colours, with or without its small warm things."""
    shapes = cv2.morphologyEx(ir, cv2.MORPH_OPEN, np.ones((int(rng.integers(1, 16)),) * 2, np.uint8))
    palette = rng.random((6, 1, 1)) + rng.normal(0, 0.06, (6, 1, 3))
    colours = cv2.resize(palette, (1, 256)) * rng.uniform(0.05, 1)
    return cv2.LUT(to_rgb(_noisy(shapes, rng.uniform(0, 10), rng)), quantise(255 * colours))


def _exposure(rng: Generator) -> np.ndarray:
    """(256, 1, 3): another gamma, gain and white balance, and sometimes haze."""
    levels = np.linspace(0, 1, 256)[:, None, None] ** np.exp(rng.uniform(-0.7, 0.5))
    levels = levels * np.exp(rng.uniform(-0.9, 0.4) + rng.normal(0, 0.08, 3))
    return levels + max(0.0, rng.uniform(-1.5, 0.7)) * (rng.uniform(0.4, 0.95) - levels)


def _veiled(visible: np.ndarray, focus: np.ndarray, rng: Generator) -> np.ndarray:
    glare = rng.random() < 0.5
    veil = Veil(
        level=255 if glare else rng.uniform(100, 230),
        peak=min(1.0, rng.uniform(0.7, 1.2)),
        reach=rng.uniform(0.3, 1.5) if glare else rng.uniform(1, 3),
    )
    x, y = focus + rng.normal(0, 15, 2)
    opacity = veil.opacity(visible.shape, (y, x), 0).astype(np.float32)
    return cv2.blendLinear(visible, np.full_like(visible, round(veil.level)), 1 - opacity, opacity)


def _noisy(picture: np.ndarray, levels: float, rng: Generator) -> np.ndarray:
    return cv2.addWeighted(picture, 1, rng.integers(0, 256, picture.shape, np.uint8), levels / 128, -levels)
