"""How far a person stands out from the ground around them."""

from typing import NamedTuple

import cv2
import numpy as np

NEAR_RING, FAR_RING = (0, 10), (20, 40)  # pixels from the person


class Surround(NamedTuple):
    """The largest connected person, and two rings around them that hold no other person."""

    person: np.ndarray
    near: np.ndarray
    far: np.ndarray

    def contrast(self, luma: np.ndarray) -> float:
        """The person's mean level minus that of the brighter ring."""
        return float(luma[self.person].mean() - max(luma[self.near].mean(), luma[self.far].mean()))

    def halo(self, luma: np.ndarray) -> float:
        """How much darker the near ring is than the far one."""
        return float(luma[self.far].mean() - luma[self.near].mean())


def find_surround(people: np.ndarray) -> Surround | None:
    """None if the mask has nobody, or no room for the rings."""
    people = people > 0
    count, components, boxes, _ = cv2.connectedComponentsWithStats(people.astype(np.uint8))
    if count < 2:
        return None
    person = components == 1 + np.argmax(boxes[1:, cv2.CC_STAT_AREA])
    distance = cv2.distanceTransform((~person).astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    near, far = ((distance > inner) & (distance <= outer) & ~people for inner, outer in (NEAR_RING, FAR_RING))
    return Surround(person, near, far) if near.any() and far.any() else None
