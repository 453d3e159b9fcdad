"""As much of a pair as alignment needs, so that many large pairs take little memory."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from nightfuse.alignment.fields import Views
from nightfuse.core.errors import NightfuseError
from nightfuse.imaging.color import to_luma
from nightfuse.imaging.geometry import resize, shrink_to, size_of, size_text
from nightfuse.imaging.shot import Sizes

KEPT_SIDE = 1280  # an infrared that spans 30% of this still has the pixels of the finest level
MIN_SIDE, MAX_ASPECT = 24, 8  # a smaller picture has no room for an edge field; a strip has too many shifts
VISIBLE_RESERVE = 4  # times the pixels, since the infrared may see a small part of the visible
BAR_LEVEL = 24  # video's black is 16, and codecs add noise
MIN_LIT = 16  # fewer lit rows or columns are a lamp in the dark, not a picture between bars
BAR_FRINGE = 2  # pixels that resampling has mixed with a bar


class Glimpse(NamedTuple):
    ir: np.ndarray
    visible: np.ndarray
    sizes: Sizes  # of the originals

    @classmethod
    def of(cls, levels: np.ndarray, visible: np.ndarray) -> Glimpse:
        ir, luma = (_without_bars(shrink_to(to_luma(image), KEPT_SIDE)) for image in (levels, visible))
        return cls(ir, luma, (size_of(levels), size_of(visible)))

    @property
    def searchable(self) -> bool:
        return all(min(size) >= MIN_SIDE and max(size) <= MAX_ASPECT * min(size) for size in self.sizes)

    def reduced(self, pixels: int) -> Glimpse:
        """Halved, which is quick, for as long as a view of `pixels` stays sharp."""
        return self._replace(
            ir=_halved(self.ir, pixels), visible=_halved(self.visible, VISIBLE_RESERVE * pixels)
        )


def check_one_rig(sizes: Iterable[Sizes]) -> None:
    if len(kinds := sorted({" on ".join(map(size_text, pair)) for pair in sizes})) > 1:
        raise NightfuseError(f"pairs from one rig must have the same sizes, but these are {', '.join(kinds)}")


def views_of(glimpses: Sequence[Glimpse]) -> tuple[Views, Views]:
    irs, visibles, sizes = zip(*glimpses, strict=True)
    check_one_rig(sizes)
    return Views(irs, sizes[0][0]), Views(visibles, sizes[0][1])


def _halved(image: np.ndarray, least_pixels: int) -> np.ndarray:
    while image.size >= 4 * least_pixels:
        image = resize(image, (image.shape[1] // 2, image.shape[0] // 2))
    return image


def _without_bars(image: np.ndarray) -> np.ndarray:
    """Black bars around a picture would be its strongest edges, so repeat the picture's border over them."""
    bars = []
    for axis in (1, 0):
        lit = image.max(axis=axis) > BAR_LEVEL
        if lit.sum() < MIN_LIT:
            return image
        bars += [width + BAR_FRINGE if width else 0 for width in (int(lit.argmax()), int(lit[::-1].argmax()))]
    top, bottom, left, right = bars
    picture = image[top : image.shape[0] - bottom, left : image.shape[1] - right]
    return cv2.copyMakeBorder(picture, top, bottom, left, right, cv2.BORDER_REPLICATE)
