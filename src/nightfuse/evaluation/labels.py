"""Which labelled thing is a person. Data sets number their classes differently, and the files do not say."""

import statistics
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import cv2
import numpy as np

from nightfuse.core.errors import NightfuseError
from nightfuse.metrics.people import Surround
from nightfuse.people.masks import PERSON_CLASS, are_masks

# On MSRS's validation and test pairs, 98% of the largest people pass all three, and a quarter of the cars.
MIN_UPRIGHTNESS = 0.8  # height over width; people seen from above are about round
MAX_SHARE = 0.25  # of the picture
MIN_WARMTH = 0.5  # above their surroundings, in standard deviations of the infrared
MASK_LEVELS = (1, 255)


class Reading(NamedTuple):
    """How a set's labels were read, once all have been seen."""

    are_people: bool
    sentence: str


class Labelling(NamedTuple):
    """The classes that are taken for people, and on whose word."""

    classes: Sequence[int]
    basis: Literal["masks", "chosen", "assumed"]

    @classmethod
    def of(cls, labels: Iterable[Path], chosen: Sequence[int]) -> Labelling:
        if not are_masks(labels):
            return cls(sorted(set(chosen)), "chosen") if chosen else cls([PERSON_CLASS], "assumed")
        if chosen and not set(chosen) & set(MASK_LEVELS):
            raise NightfuseError(f"the labels are masks and hold no class {chosen[0]}; leave out --class")
        return cls(MASK_LEVELS, "masks")

    def reading(self, likenesses: Sequence[bool]) -> Reading:
        """`likenesses` are from `like_a_person`, for the pairs that hold the classes."""
        named = f"class{'es' * (len(self.classes) > 1)} {', '.join(map(str, self.classes))} of the labels"
        advice = "so there is no Person score. Name the class of people with --class."
        if self.basis == "masks":
            named, advice = "the foreground of the masks", "so there is no Person score."
        if not likenesses:
            return Reading(False, f"Nobody was found in {named}, {advice}")
        if self.basis == "assumed" and statistics.fmean(likenesses) < 0.5:
            return Reading(False, f"What is in {named} is not warm and upright like people, {advice}")
        return Reading(True, f"People are {named}.")


def boxes_round(mask: np.ndarray | None) -> np.ndarray:
    """(N, 4): x1, y1, x2, y2 of each connected person."""
    blobs = np.zeros((0, 4)) if mask is None else cv2.connectedComponentsWithStats(mask)[2][1:, :4]
    return np.hstack([blobs[:, :2], blobs[:, :2] + blobs[:, 2:]])


def like_a_person(surround: Surround, ir: np.ndarray) -> bool:
    _, _, width, height = cv2.boundingRect(surround.person.view(np.uint8))
    return bool(
        height >= MIN_UPRIGHTNESS * width
        and surround.person.mean() <= MAX_SHARE
        and surround.contrast(ir) >= MIN_WARMTH * ir.std()
    )
