"""Skies, snow, glare and smoke. Pictures are float32 on 0-1, and each `*_SHARE` is a probability."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from nightfuse.imaging.geometry import size_of
from nightfuse.metrics.veils import Veil

SKYLINE = ((4, 0.35), (12, 0.25), (48, 0.12))  # cells across a crop, and how far they may move the horizon
HORIZON = -0.7, 0.3  # from -1 at the top of the crop to 1 at its bottom
SKY_LEVEL = 0.55, 1.02  # of the visible: from overcast to burnt out
SKY_WARMTH = 0.6  # at most, as a share of the ground's
GROUND_WARMTH = 0.55  # a cold sky takes the low end of the thermal range, which lifts all else
CLOUD_SCALES = ((5, 1.0), (14, 0.6), (40, 0.35))  # cells down a crop, and their strength
CLOUD_WARMTH, CLOUD_SHADE = 0.16, 0.07  # at most, in the infrared and in the visible

SNOW_LEVEL, CLOTHES_LEVEL = (0.55, 0.92), (0.04, 0.3)
SNOW_DETAIL = 0.6  # at most, the share of the scene's own that remains

GLARE_SHARE = 0.5  # of the veils; the rest are smoke
OVER_PERSON_SHARE = 0.8
PATCHY_SHARE = 0.5  # of the smoke


class OpenSky(NamedTuple):
    ir: np.ndarray
    visible: np.ndarray
    ground: np.ndarray  # the infrared with no sky, against which trees and poles would look warm
    sky: np.ndarray  # 1 where it is open


def clouds(size: tuple[int, int], cells: int, rng: Generator) -> np.ndarray:
    """Smooth noise of about unit variance."""
    return cv2.resize(rng.standard_normal((cells, cells), np.float32), size, interpolation=cv2.INTER_CUBIC)


def depths(picture: np.ndarray) -> np.ndarray:
    """A column, from -1 at the top to 1 at the bottom."""
    return np.linspace(-1, 1, len(picture), dtype=np.float32)[:, None]


def random_point(mask: np.ndarray, rng: Generator) -> np.ndarray:
    return np.array(divmod(int(rng.choice(np.flatnonzero(mask))), mask.shape[1]))


def under_open_sky(
    ir: np.ndarray, visible: np.ndarray, people: np.ndarray, margin: int, rng: Generator
) -> OpenSky:
    """A bright, cold sky behind trees and poles. They look like warm things in glare, and are not."""
    size, rows = size_of(ir), depths(ir)
    ragged = sum(rng.uniform(0, reach) * clouds(size, cells, rng) for cells, reach in SKYLINE)
    open_sky = (rows + ragged < rng.uniform(*HORIZON)) & (cv2.blur(people, (2 * margin + 1,) * 2) == 0)
    for left, top in rng.integers(0, len(ir), (rng.integers(0, 6), 2)):  # poles
        open_sky[top // 3 :, left : left + rng.integers(2, 9)] = False
    sky = cv2.GaussianBlur(open_sky.astype(np.float32), (0, 0), 0.6)
    haze = rows * rng.uniform(0, 0.15) + rng.uniform(0, 0.04) * clouds(size, 7, rng)
    visible = visible + sky * ((rng.uniform(*SKY_LEVEL) + haze).clip(0, 1) - visible)
    ground = ir + rng.uniform(0, GROUND_WARMTH) * (1 - ir)
    # The thermal camera is softer, and never quite aligned.
    seen = cv2.GaussianBlur(np.roll(sky, rng.integers(-2, 3), axis=1), (0, 0), rng.uniform(0.5, 1.5))
    cold = (rng.uniform(0, SKY_WARMTH) * float(ground.mean()) + haze).clip(0, 1)
    cold = cold + rng.uniform(0, 0.012) * rng.standard_normal(ir.shape, np.float32)
    return OpenSky(ground + seen * (cold - ground), visible, ground + sky * (np.median(ground) - ground), sky)


def cloud_cover(sky: np.ndarray, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
    """What to add to the infrared and to the visible. The two cameras see different clouds."""
    width, height = size_of(sky)
    streaks = round(width * rng.uniform(1, 4)), height
    warm, pale = (
        sky * sum(weight * clouds(streaks, cells, rng)[:, :width] for cells, weight in CLOUD_SCALES)
        for _ in range(2)
    )
    return rng.uniform(0.02, CLOUD_WARMTH) * warm.clip(0), rng.uniform(-CLOUD_SHADE, CLOUD_SHADE) * pale


def on_snow(visible: np.ndarray, people: np.ndarray, rng: Generator) -> np.ndarray:
    """Dark clothes on pale ground, which looks much like smoke. There, warmth would cancel them."""
    ground, clothes = rng.uniform(*SNOW_LEVEL), rng.uniform(*CLOTHES_LEVEL)
    figures = cv2.GaussianBlur(people / np.float32(255), (0, 0), 0.7)
    detail = SNOW_DETAIL * rng.random() ** 2 * (visible - visible.mean())
    return (ground + figures * (clothes - ground) + detail).clip(0, 1)


def veiled(visible: np.ndarray, people: np.ndarray, rng: Generator) -> np.ndarray:
    glare = rng.random() < GLARE_SHARE
    veil = Veil(
        level=rng.choice([1.0, rng.uniform(0.85, 1)]) if glare else rng.uniform(0.4, 0.9),
        peak=min(1.0, rng.uniform(0.7, 1.25 if glare else 1.05)),
        reach=rng.uniform(0.5, 2.0) if glare else rng.uniform(1.0, 4.0),
        stretch=np.exp(rng.uniform(-0.6, 0.6)),
    )
    centre = rng.uniform((0, 0), visible.shape)
    if people.any() and rng.random() < OVER_PERSON_SHARE:
        centre = random_point(people, rng) + rng.normal(0, 12, 2)
    opacity = veil.opacity(visible.shape, tuple(centre), 0)
    if not glare and rng.random() < PATCHY_SHARE:
        opacity = (opacity * (1 + 0.15 * clouds(size_of(visible), int(rng.integers(3, 8)), rng))).clip(0, 1)
    return (visible * (1 - opacity) + veil.level * opacity).astype(np.float32)
