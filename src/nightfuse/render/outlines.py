"""People drawn on a picture, without covering any of them."""

from typing import TYPE_CHECKING

import cv2
import numpy as np

from nightfuse.imaging.color import to_rgb
from nightfuse.people.detections import Detections

if TYPE_CHECKING:
    from nightfuse.pipeline.result import Result

COLOUR, SHADOW = (0, 255, 200), (0, 0, 0)  # far from the colours of heat and of lamps; dark against glare
SIDE_A_PIXEL = 640  # of the picture, for each pixel of a line's width
LEAST_FILL, LEAST_HEIGHT = 0.15, 24  # a silhouette that fills less of its box, or is smaller, gets a box


def people(result: Result) -> np.ndarray:
    """The method's picture with each person outlined."""
    return outlined(result.fuse(tint=True), result.people)


def outlined(picture: np.ndarray, found: Detections, *, boxes: bool = False) -> np.ndarray:
    """An RGB copy. With `boxes`, everyone gets a box."""
    canvas = to_rgb(picture).copy()
    width = max(1, round(max(canvas.shape) / SIDE_A_PIXEL))
    gap, lines = 2 * width, list[np.ndarray]()
    for left, top, right, bottom in np.rint(found.boxes).astype(int):
        # The mask may reach a little past its box.
        x, y = max(0, left - 2 * gap), max(0, top - 2 * gap)
        shape = found.mask[y : bottom + 2 * gap, x : right + 2 * gap].astype(np.uint8)
        if (
            boxes
            or bottom - top < LEAST_HEIGHT * width
            or shape.sum() < LEAST_FILL * (right - left) * (bottom - top)
        ):
            left, top, right, bottom = left - gap - 1, top - gap - 1, right + gap, bottom + gap
            lines.append(np.array([(left, top), (right, top), (right, bottom), (left, bottom)], np.int32))
        else:
            grown = cv2.dilate(shape, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * gap + 1,) * 2))
            lines += cv2.findContours(
                grown, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE, offset=(int(x), int(y))
            )[0]
    cv2.polylines(canvas, lines, True, SHADOW, width + 1, cv2.LINE_AA)
    return cv2.polylines(canvas, lines, True, COLOUR, width, cv2.LINE_AA)
