"""The two cameras' pictures and the result, side by side."""

from typing import TYPE_CHECKING

import cv2
import numpy as np

from nightfuse.imaging.color import to_rgb
from nightfuse.imaging.geometry import Size, resize, shrunk, size_of
from nightfuse.render.heat import coloured, heat, unmeasured
from nightfuse.render.text import PAPER, legible, text_size, write

if TYPE_CHECKING:
    from nightfuse.pipeline.result import Result

LONGEST_SIDE = 1920  # of a panel; three of them still fit in a video
LONGEST_CAPTION = 7  # in text sizes


def panel_size(frame: Size) -> Size:
    return shrunk(legible(frame), LONGEST_SIDE)


def panel_text_size(panel: Size) -> int:
    """For the sheet, which is looked at as a whole."""
    return text_size((2 * panel[0], panel[1]))


def panel_pitch(panel: Size) -> int:
    size = panel_text_size(panel)
    return max(panel[0], LONGEST_CAPTION * size) + size // 3


def panels(result: Result) -> np.ndarray:
    """All of one size. A video always has three, so that it keeps its shape when a camera drops out."""
    seen, alone = result.levels is not None, result.visible is None
    ir = to_rgb(result.ir) if alone else coloured(result.ir, result.settings.palette)
    holes = unmeasured(result)
    ir = cv2.copyTo(ir, (result.covered if holes is None else result.spread(~holes)).view(np.uint8))
    shown = {
        "Infrared" if seen else "No infrared": ir,
        "No visible" if alone else "Visible": np.zeros_like(ir) if result.visible is None else result.visible,
        "Heat" if alone else "Fused": heat(result) if alone else result.fuse(tint=True),
    }
    if alone and result.shot.time is None and not result.missing:
        del shown["No visible"]
    width, height = panel = panel_size(size_of(ir))
    size, pitch = panel_text_size(panel), panel_pitch(panel)
    sheet = np.empty((height + 2 * size, len(shown) * pitch - size // 3, 3), np.uint8)
    sheet[:] = np.full((sheet.shape[1], 3), PAPER, np.uint8)
    for left, (caption, picture) in zip(range(0, len(shown) * pitch, pitch), shown.items(), strict=True):
        sheet[:height, left : left + width] = to_rgb(resize(picture, (width, height)))
        write(sheet, caption, (left + size // 2, height + size), size)
    return sheet
