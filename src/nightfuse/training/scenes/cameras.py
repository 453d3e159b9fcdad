"""How other cameras differ from MSRS's. Pictures are float32 on 0-1; `*_SHARE` is a probability."""

import cv2
import numpy as np
from numpy.random import Generator

from nightfuse.imaging.color import quantise
from nightfuse.imaging.geometry import resize, scaled, size_of
from nightfuse.training.scenes.weather import clouds, depths

MOST_EQUALISED = 0.9
SUNSHINE_SHARE, WARM_GROUND_SHARE = 0.5, 0.6
EXPOSURE = 0.2, 0.75  # the median that the visible is brought to
HAZE_SHARE, MOST_HAZE = 0.5, 0.5
VISIBLE_NOISE, THERMAL_NOISE, STRIPES = 1.5 / 255, 5 / 255, 3 / 255  # standard deviations, at most
LEAST_NOISE = 0.35  # of those; any less could not be told from the training camera's own
SUNLIT = 1.2  # at most, the visible's shapes in the infrared, over its own
LOCAL_CONTRAST = 2, 12  # CLAHE's clip limit
COARSENESS = 2, 6  # pixels to one of a small thermal sensor


def other_thermal_camera(ir: np.ndarray, visible: np.ndarray, rng: Generator) -> np.ndarray:
    """Most cameras stretch the scene over the whole scale, and the ground can be as hot as a person."""
    stretched: np.ndarray = cv2.equalizeHist(quantise(255 * ir)).astype(np.float32) / 255
    stretched = cv2.GaussianBlur(stretched, (0, 0), rng.uniform(0.5, 1.3))
    share = rng.uniform(0, MOST_EQUALISED)
    ir = (1 - share) * ir ** rng.uniform(0.5, 1.0) + share * stretched
    if rng.random() < SUNSHINE_SHARE:  # dark surfaces heat up, and the bright sky stays cold
        ir = ir + rng.uniform(0, 0.6) * (visible.mean() - cv2.GaussianBlur(visible, (0, 0), 1.5))
    if rng.random() < WARM_GROUND_SHARE:  # below a horizon
        depth = depths(ir) + rng.uniform(-0.6, 0.4) + 0.15 * clouds(size_of(ir), 4, rng)
        ground = rng.uniform(0.2, 0.7) * (1 + np.tanh(depth * np.exp(rng.uniform(0.3, 3.5)))) / 2
        ir = ir + ground * (1 - ir)
    return ir.clip(0, 1).astype(np.float32)


def other_visible_camera(visible: np.ndarray, rng: Generator) -> np.ndarray:
    """Brighter exposures, haze, a softer lens and more noise."""
    visible = cv2.GaussianBlur(visible, (0, 0), rng.choice([0.1, rng.uniform(0.5, 1.3)]))
    brightness = min(rng.uniform(*EXPOSURE), 6 * float(visible.mean()) + 0.02)
    gamma = np.clip(np.log(brightness) / np.log(np.clip(np.median(visible), 0.01, 0.9)), 0.3, 1.2)
    haze = rng.uniform(0, MOST_HAZE) * (rng.random() < HAZE_SHARE)
    visible = visible ** float(gamma) * (1 - haze) + haze * rng.uniform(0.4, 0.95)
    noise = rng.uniform(0, VISIBLE_NOISE) * rng.standard_normal(visible.shape, np.float32)
    return (visible + noise).clip(0, 1)


def busy_thermal(ir: np.ndarray, visible: np.ndarray, people: np.ndarray, rng: Generator) -> np.ndarray:
    """Local contrast, as in a car's camera on a sunny day: much is as bright as a person. All uint8."""
    scenery = cv2.GaussianBlur(visible, (0, 0), rng.uniform(0.5, 2)).astype(np.float32)
    scenery = (scenery - scenery.mean()) * (1 - cv2.blur(people, (7, 7)) / np.float32(255))
    mixed = ir + rng.uniform(-SUNLIT, SUNLIT) * float(ir.std() / (scenery.std() + 10)) * scenery
    levels = cv2.normalize(mixed, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
    return cv2.createCLAHE(rng.uniform(*LOCAL_CONTRAST), (int(rng.integers(1, 4)),) * 2).apply(levels)


def coarse_thermal(ir: np.ndarray, rng: Generator) -> np.ndarray:
    """A sensor of few pixels, enlarged to the visible's."""
    small = resize(ir, scaled(size_of(ir), 1 / rng.uniform(*COARSENESS)))
    return cv2.resize(small, size_of(ir), interpolation=cv2.INTER_CUBIC).clip(0, 1)


def sensor_noise(shape: tuple[int, ...], rng: Generator) -> np.ndarray:
    """A cheap thermal sensor's grain, and the stripes of its columns and rows."""
    parts = (shape, THERMAL_NOISE), ((1, shape[1]), STRIPES), ((shape[0], 1), STRIPES / 2)
    grain, columns, rows = (
        most * rng.uniform(LEAST_NOISE, 1) * rng.standard_normal(at, np.float32) for at, most in parts
    )
    return grain + columns + rows
