"""Warm things that are not people. In the training set, nearly all that is hot is a person.

Pictures are float32 on 0-1, lengths are in pixels, and each `*_SHARE` is a probability.
"""

import cv2
import numpy as np
from numpy.random import Generator

from nightfuse.imaging.color import quantise
from nightfuse.imaging.geometry import size_of
from nightfuse.training.scenes.weather import clouds

WARMTH = 0.15, 0.9  # of the way to white
WINDOW_SIDE = 3, 40
ROUND_SHARE, LIT_SHARE = 0.4, 0.3
TRUNK_WIDTH = 2, 26
TRUNK_LENGTH = 7, 25  # times the width: longer than any person
LEAN, BEND = 0.06, 0.5  # radians: the deviation of a trunk from upright, and of a branch from its trunk
SCENERY_WIDTH = 15, 60
SCENERY_WARMTH = 40, 160  # levels, that the warmest hundredth of it is brought to
MOST_SCENERY_GAIN = 8
EXPANSE_CELLS = 3, 9  # across a crop
EXPANSE_WARMTH = 0.1, 0.7  # of the way to white
SCREEN_SHARE = 0.5  # of the expanses: seen through the gaps of something cool and even


def with_windows(
    ir: np.ndarray, visible: np.ndarray, people: np.ndarray, rng: Generator
) -> tuple[np.ndarray, np.ndarray]:
    """A row of windows, wheels or lamps."""
    shapes = np.zeros(ir.shape, np.uint8)
    width, height = (
        np.exp(rng.uniform(np.log(WINDOW_SIDE[0]), np.log(WINDOW_SIDE[1]), 2)).astype(int).tolist()
    )
    left, top = rng.integers(0, len(ir), 2).tolist()
    is_round, step = rng.random() < ROUND_SHARE, round(width * rng.uniform(1.5, 4))
    for x in range(left, left + step * rng.integers(1, 5), step):
        if is_round:  # never tall, which is all that a distant person is
            cv2.ellipse(shapes, ((x, top), (width, min(width, height)), 0), 255, cv2.FILLED)
        else:
            cv2.rectangle(shapes, (x, top, width, height), 255, cv2.FILLED)
    ir, soft = _warmed(ir, shapes, people, rng)
    return ir, visible + soft * rng.random() * (rng.random() < LIT_SHARE) * (1 - visible)


def with_trunks(
    ir: np.ndarray, visible: np.ndarray, people: np.ndarray, rng: Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Sunlit poles, and trees with a few branches."""
    shapes = np.zeros(ir.shape, np.uint8)

    def limb(foot: np.ndarray, angle: float, length: float, width: float) -> np.ndarray:
        reach: np.ndarray = length * np.array([np.sin(angle), -np.cos(angle)])
        start, end = np.array([foot, foot + reach], int).tolist()
        cv2.line(shapes, start, end, 255, max(1, round(width)))
        return reach

    for _ in range(rng.integers(1, 4)):
        foot, width = rng.uniform((0, 0.3), (1, 1.3)) * len(ir), np.exp(rng.uniform(*np.log(TRUNK_WIDTH)))
        length = max(width, 6) * rng.uniform(*TRUNK_LENGTH)
        trunk = limb(foot, rng.normal(0, LEAN), length, width)
        for _ in range(rng.integers(-2, 4)):
            limb(foot + trunk * rng.uniform(0.3, 1), rng.normal(0, BEND), length / 2, width / 2)
    ir, soft = _warmed(ir, shapes, people, rng)
    bark = min(1.0, float(visible.mean()) * rng.uniform(0.2, 1.6))
    return ir, visible + soft * rng.uniform(0.3, 1) * (bark - visible)


def with_expanse(
    ir: np.ndarray, visible: np.ndarray, people: np.ndarray, rng: Generator
) -> tuple[np.ndarray, np.ndarray]:
    """A warm wall or lawn with a curved outline, as large as a person close by. It warms them too."""
    width, height = size_of(ir)
    tall = clouds((width, round(height * rng.uniform(1, 2.5))), int(rng.integers(*EXPANSE_CELLS)), rng)
    outline = (tall[:height] > rng.uniform(-0.3, 0.9)).astype(np.float32)
    inside = cv2.GaussianBlur(outline, (0, 0), rng.uniform(0.6, 1.8))
    if rng.random() < SCREEN_SHARE:
        screen = (1 - inside) * (1 - people / np.float32(255)) * rng.uniform(0.5, 1)
        ir = ir + screen * (rng.uniform(0.3, 1) * float(ir.mean()) - ir)
        visible = visible + screen * (visible[::-1] - visible)
    return ir + inside * rng.uniform(*EXPANSE_WARMTH) * (1 - ir), visible


def _warmed(
    ir: np.ndarray, shapes: np.ndarray, people: np.ndarray, rng: Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The infrared with `shapes` behind its people, and their opacity."""
    shapes[cv2.blur(people, (15, 15)) > 0] = 0
    soft = cv2.GaussianBlur(shapes.astype(np.float32) / 255, (0, 0), rng.uniform(0.6, 1.8))
    mottling = rng.uniform(0.05, 0.3) * clouds(size_of(ir), int(rng.integers(8, 32)), rng)
    return ir + soft * (rng.uniform(*WARMTH) * (1 + mottling)).clip(0, 1) * (1 - ir), soft


def with_warm_scenery(ir: np.ndarray, people: np.ndarray, rng: Generator) -> np.ndarray:
    """The scene's own trees, cars and facades, as warm as a person. All uint8."""
    kernel = np.ones((int(rng.integers(*SCENERY_WIDTH)),) * 2, np.uint8)
    smooth = cv2.GaussianBlur(ir.astype(np.float32), (0, 0), rng.uniform(0.6, 1.2))
    away = (1 - cv2.blur(people, (13, 13)) / np.float32(100)).clip(0)
    warmth = cv2.morphologyEx(smooth, cv2.MORPH_TOPHAT, kernel) * away
    warmest = float(np.percentile(warmth[::4, ::4], 99)) + 1
    gain = np.clip(rng.uniform(*SCENERY_WARMTH) / warmest, 1, MOST_SCENERY_GAIN)
    return quantise(ir + np.float32(gain - 1) * warmth * (warmth / warmest).clip(0, 1))
