"""The tones that `swift` aims for. Levels are on 0-1, and widths in pixels."""

import math

import cv2
import numpy as np

from nightfuse.imaging.color import quantise
from nightfuse.imaging.geometry import resize, size_of
from nightfuse.training.networks.glare import (
    CROWDED,
    DAYLIGHT,
    DAYLIGHT_SPARED,
    HEADROOM,
    TWILIGHT,
    VEILED_WARMTH,
    dimming_divisor,
)
from nightfuse.training.networks.heat import HOT_DEVIATIONS
from nightfuse.training.scenes.variation import Scene, SwiftScenes

HOT_WIDTH = 88  # anything wider is warm ground, not a target
HOT_THRESHOLD = 0.04
PERSON_WIDTH = 40
DARK_SCENE_LEVEL = 0.25
PALE_LEVEL = 0.4  # of the ground, from which warmth gets the whole `veiled_gain`
DARK_CLOTHES = 0.08, 0.2  # below their ground: from where they begin to be kept dark, to where they fully are
BRIGHTEST_TARGET = 0.97  # short of white, so that people keep their texture
KNEE_LEVEL = 0.7

VEIL_WIDTH, VEIL_ROUGHNESS = 24, 0.008  # a veil is at least this wide, and at most this rough


def target_tones(scene: Scene, wanted: SwiftScenes) -> np.ndarray:
    """A natural result, as uint8: the visible picture with compact warm things added on top.

    In a dark scene the infrared also fills the shadows and alone draws the people, whom lamps and a ghost
    of the visible would only blur. Where a person stands in glare, all whites are dimmed alike to leave
    them room: dimming only around them would paint a halo.
    """
    visible, people, ir = np.array([scene.visible, scene.people, scene.ground], np.float32) / 255
    light = float(visible.mean())
    night = math.exp(-((float(np.median(visible)) / DARK_SCENE_LEVEL) ** 2) / 2)
    warmth = np.maximum(ir - _opened(ir, HOT_WIDTH), 0)
    # Where everything varies in temperature, it takes more to stand out.
    hot = np.maximum(warmth - (HOT_THRESHOLD + 2 * float(np.median(warmth))) * (1 - people), 0)
    blank = _blankness(visible)
    # Judged before any dimming, which would leave no ground pale.
    spared = wanted.keep_dark * (1 - night) * _dark_on_pale(visible)
    hot = hot * (1 - spared)
    if wanted.spare_scenery:
        lit_detail = np.mean(visible * visible * (1 - blank))
        daylight, twilight = (float(np.interp(lit_detail, ends, (0, 1))) for ends in (DAYLIGHT, TWILIGHT))
        of_people = _crowding(visible, blank, hot * (people > 0.5))
        of_things = _crowding(visible, blank, hot * (ir > ir.mean() + np.mean(HOT_DEVIATIONS) * ir.std()))
        crowding = max(of_people, (1 - twilight) * of_things) * (1 - DAYLIGHT_SPARED * daylight)
    else:
        crowding = _crowding(visible, blank, hot)

    pivot = min(light * (0.6 + light), light + wanted.dusk)  # a dark scene gains contrast by brightening
    lit = visible + wanted.contrast * (1 + 2 * light) * (visible - pivot) * (1 - visible)
    if wanted.rimless:
        lit = lit / dimming_divisor(lit, 1 - HEADROOM * crowding)
    else:
        lit = lit - HEADROOM * crowding * visible * (visible * visible + light) / (1 + light)
    lit = lit.clip(0, 1)
    behind = _opened(lit, PERSON_WIDTH)
    gain = wanted.person_gain + (wanted.veiled_gain - wanted.person_gain) * (behind / PALE_LEVEL).clip(0, 1)
    warmed = hot * gain
    shadows = (1 - spared) * (ir - (1 - night) * float(ir.mean()) - 0.3 * max(0.0, float(ir.mean()) - 0.15))
    scenery = np.maximum(_add_softly(lit, warmed), shadows)
    thermal = wanted.person_gain * ir
    figures = np.maximum(_add_softly(behind, warmed), thermal - wanted.knee * (thermal - KNEE_LEVEL).clip(0))
    return quantise(255 * (scenery + night * cv2.GaussianBlur(people, (0, 0), 1.2) * (figures - scenery)))


def _opened(image: np.ndarray, width: int) -> np.ndarray:
    """What is left when everything bright and narrower than `width` is taken away."""
    small = resize(image, (max(1, image.shape[1] // 4), max(1, image.shape[0] // 4)))
    opened = cv2.morphologyEx(small, cv2.MORPH_OPEN, np.ones((width // 4 | 1,) * 2, np.uint8))
    return cv2.resize(cv2.GaussianBlur(opened, (0, 0), width / 24), size_of(image))


def _dark_on_pale(visible: np.ndarray) -> np.ndarray:
    below = cv2.blur(cv2.blur(visible, (HOT_WIDTH, HOT_WIDTH)) - visible, (7, 7))
    return ((below - DARK_CLOTHES[0]) / (DARK_CLOTHES[1] - DARK_CLOTHES[0])).clip(0, 1)


def _add_softly(base: np.ndarray, warmth: np.ndarray) -> np.ndarray:
    squared = (warmth / np.maximum(BRIGHTEST_TARGET - base, 0.001)) ** 2
    return base + warmth / np.sqrt(np.sqrt(1 + squared * squared))


def _blankness(visible: np.ndarray) -> np.ndarray:
    roughness = cv2.blur(np.abs(visible - cv2.blur(visible, (7, 7))), (15, 15))
    return (2 - roughness / VEIL_ROUGHNESS).clip(0, 1)


def _crowding(visible: np.ndarray, blank: np.ndarray, hot: np.ndarray) -> float:
    """The need to dim white: 1 once something `hot` lies in a wide, bright and featureless area."""
    veiled = blank * (hot > VEILED_WARMTH[0])
    wanted = _opened(visible, VEIL_WIDTH) + np.minimum(hot, VEILED_WARMTH[1])
    overflow = np.maximum(wanted - CROWDED[0], 0) * veiled
    return min(1.0, float(cv2.blur(overflow, (9, 9)).max()) / (CROWDED[1] - CROWDED[0]))
