"""The thermal in a palette, on the photo."""

from functools import cache
from typing import TYPE_CHECKING

import cv2
import numpy as np

from nightfuse.imaging.color import to_luma, to_rgb
from nightfuse.imaging.nodata import find_holes
from nightfuse.imaging.palettes import PALETTES, colours
from nightfuse.render.sharpening import add_outlines, sharpened, unpadded

if TYPE_CHECKING:
    from nightfuse.pipeline.result import Result

CHECK, CHECK_GREYS = 4, (96, 128)  # pixels and levels of the pattern that stands for no data
DIMMING = 2  # of a thermal alone, outside an isotherm
# An isotherm is ringed in a colour of no palette, since its own may be a lamp's white or the night's black.
BORDER, BORDER_SIDE = (0, 255, 255), 1000  # and the picture's pixels for each of the ring's past the first
RIM = 16  # of 255: a pixel with a larger share of a hole would look cold


def heat(result: Result) -> np.ndarray:
    """The thermal in a palette, with the photo's edges and outlines; the photo wherever no heat is shown."""
    if result.levels is None:
        assert result.visible is not None
        return to_rgb(result.visible)
    if result.visible is None:
        return result.lay(_over(coloured(result.placed, result.settings.palette), None, result))
    luma = to_luma(result.under_ir)
    pixel = abs(np.linalg.det(result.alignment.matrix[:2, :2])) ** 0.5 if result.alignment else 1
    levels, seen = result.placed.copy(), unpadded(luma)
    levels[seen] = sharpened(levels[seen], luma[seen], pixel)
    painted = coloured(levels, result.settings.palette)
    add_outlines(painted[seen], luma[seen])
    return result.lay(_over(painted, result.under_ir, result))


def coloured(levels: np.ndarray, palette: str) -> np.ndarray:
    return cv2.applyColorMap(levels, _table(palette))


@cache
def _table(palette: str) -> np.ndarray:
    return colours(PALETTES[palette]).reshape(256, 1, 3)


def unmeasured(result: Result) -> np.ndarray | None:
    """bool over the infrared's window. It takes in the rim that resampling mixes with a hole."""
    holes = None if result.shot.ir is None else find_holes(result.shot.ir)
    return None if holes is None or not holes.any() else result.place(holes * np.uint8(255)) > RIM


def _over(painted: np.ndarray, photo: np.ndarray | None, result: Result) -> np.ndarray:
    """The photo shows outside an isotherm and where there is no data; without one, grey and checks do."""
    if isotherm := result.settings.isotherm:
        inside = (result.place(result.gauge.within(isotherm) * np.uint8(255)) >= 128).view(np.uint8)
        rest = to_rgb(result.placed // DIMMING if photo is None else photo).copy()
        side = 3 + 2 * (max(inside.shape) // BORDER_SIDE)
        rest[cv2.dilate(inside, np.ones((side, side), np.uint8)) > inside] = BORDER
        painted = cv2.copyTo(painted, inside, rest)
    if (holes := unmeasured(result)) is not None:
        painted = cv2.copyTo(
            to_rgb(_checks(holes.shape) if photo is None else photo), holes.view(np.uint8), painted
        )
    return painted


def _checks(shape: tuple[int, ...]) -> np.ndarray:
    rows, columns = (np.arange(side) // CHECK % 2 == 0 for side in shape)
    return np.where(rows[:, None] ^ columns, np.uint8(CHECK_GREYS[0]), np.uint8(CHECK_GREYS[1]))
