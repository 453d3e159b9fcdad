"""Searching all that the infrared saw for people, and saying where they are in the visible's pixels."""

from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from nightfuse.alignment.overlay import Overlay
from nightfuse.alignment.transform import Alignment, corners, project, rescaling, translation
from nightfuse.core.progress import Progress
from nightfuse.imaging.drift import MovingRange
from nightfuse.imaging.geometry import Size, resize, size_of
from nightfuse.imaging.shot import Shot
from nightfuse.imaging.thermal import to_levels
from nightfuse.people.detections import Detections, areas
from nightfuse.people.search import USUAL_SIDE, Spotter
from nightfuse.people.spotter import load_spotter
from nightfuse.pipeline.exposure import is_black_hot
from nightfuse.pipeline.settings import Settings, flag
from nightfuse.render.styles import STYLES


class Canvas(NamedTuple):
    """The infrared's whole footprint, upright like the visible, at about the infrared's own sharpness."""

    overlay: Overlay
    corner: np.ndarray  # of the footprint, in the visible's pixels; it may lie outside the picture
    extent: np.ndarray
    covered: np.ndarray  # bool; a turned infrared leaves the corners empty

    @property
    def scale(self) -> np.ndarray:
        """The visible's pixels in one of the canvas's: x, y."""
        return self.extent / size_of(self.covered)

    def shared(self, visible_size: Size) -> tuple[tuple[slice, ...], tuple[slice, ...]]:
        """The part that lies in the visible, as a window of that and as one of the canvas."""
        bounds = np.clip([self.corner, self.corner + self.extent], 0, visible_size)
        ours = np.rint((bounds - self.corner) / self.scale).astype(int)
        return tuple(map(slice, *bounds[:, ::-1], strict=True)), tuple(
            map(slice, *ours[:, ::-1], strict=True)
        )


@lru_cache(maxsize=2)
def _canvas(alignment: Alignment) -> Canvas:
    outline = project(alignment.matrix, corners(alignment.ir_size)) + 0.5
    corner = np.rint(outline.min(axis=0)).astype(int)
    extent = np.maximum(np.rint(outline.max(axis=0)).astype(int) - corner, 1)
    # Up to the usual size, the photo adds detail to a coarse thermal.
    side = max(*alignment.ir_size, min(USUAL_SIDE, extent.max()))
    width, height = np.maximum(np.rint(extent * side / extent.max()), 1).astype(int).tolist()
    matrix = rescaling(tuple(extent), (width, height)) @ translation(*-corner) @ alignment.matrix
    onto = Alignment(matrix, alignment.ir_size, (width, height), distortion=alignment.distortion)
    whole = slice(0, height), slice(0, width)
    inside = np.rint(project(matrix, corners(alignment.ir_size))).astype(np.int32)
    covered = cv2.fillConvexPoly(np.zeros((height, width), np.uint8), inside, 1).view(bool)
    return Canvas(Overlay(onto, whole, whole, None), corner, extent, covered)


def check_choices(settings: Settings, progress: Progress) -> None:
    """Before pictures are drawn, so that a bad model or an idle option is told once and not for each."""
    if STYLES[settings.style].shows_people:
        load_spotter(settings.spotter, 1)
    elif chosen := " or ".join(map(flag, settings.record("people"))):
        progress.note(f"the style {settings.style} does not use {chosen}; --style people does")


def own_levels(shot: Shot, settings: Settings) -> np.ndarray:
    """On the scene's own range: a fixed one is chosen for how the picture looks, and may hide people."""
    assert shot.ir is not None
    black_hot, own = is_black_hot(shot, settings), None
    if shot.time is not None and shot.ir.dtype != np.uint8:  # a closed shutter's noise must not be stretched
        own = MovingRange().follow(shot.ir, black_hot=black_hot)
    return to_levels(shot.ir, own, black_hot=black_hot)


def footprint(levels: np.ndarray, alignment: Alignment | None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """What `spot` searches, and the corner and the scale that take its pixels to the visible's."""
    if alignment is None:
        return levels, np.zeros(2), np.ones(2)
    canvas = _canvas(alignment)
    return canvas.overlay.place(levels), canvas.corner, canvas.scale


def spot(
    spotter: Spotter,
    levels: np.ndarray,
    visible: np.ndarray | None,
    alignment: Alignment | None,
    threshold: float,
) -> Detections:
    """Someone whom only a wider infrared sees has a box outside the picture, and no part in the mask."""
    if alignment is None:
        return spotter(levels, visible, threshold)
    canvas, size = _canvas(alignment), alignment.visible_size
    theirs, ours = canvas.shared(size)
    photo = None
    if visible is not None:
        photo = np.zeros((*canvas.covered.shape, *visible.shape[2:]), np.uint8)
        if photo[ours].size:
            photo[ours] = resize(visible[theirs], size_of(photo[ours]))
    found = spotter(canvas.overlay.place(levels), photo, threshold)

    # The empty corners repeat the infrared's border, and so smear whatever is warm there.
    x, y = ((found.boxes[:, :2] + found.boxes[:, 2:]) / 2).astype(int).T
    real = canvas.covered[y.clip(0, len(canvas.covered) - 1), x.clip(0, canvas.covered.shape[1] - 1)]
    boxes = found.boxes[real] * np.tile(canvas.scale, 2) + np.tile(canvas.corner, 2)
    mask, seen = np.zeros(size[::-1], bool), (found.mask & canvas.covered)[ours]
    if seen.any():
        mask[theirs] = cv2.resize(seen * np.uint8(255), size_of(mask[theirs])) > 127
    return Detections(_clipped(boxes, size), found.scores[real], mask)


def cropped(found: Detections, overlay: Overlay) -> Detections:
    """In the frame of the part that both cameras see."""
    mask = overlay.cut(found.mask)
    return Detections(_clipped(found.boxes - np.tile(overlay.corner, 2), size_of(mask)), found.scores, mask)


def _clipped(boxes: np.ndarray, size: Size) -> np.ndarray:
    """To the picture, for those who are mostly in it."""
    inside = boxes.clip(0, np.tile(size, 2))
    return np.where((areas(inside) > areas(boxes) / 2)[:, None], inside, boxes).astype(np.float32)
