"""Laying the infrared on the visible, and showing how well it sits."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from nightfuse.alignment.lens import straighten
from nightfuse.alignment.transform import Alignment, corners, project, rescaling, translation
from nightfuse.core.errors import NightfuseError
from nightfuse.imaging.color import quantise, to_luma, to_rgb
from nightfuse.imaging.geometry import Size, resize, shrink_to, size_of

FEATHER = 0.06  # the fade at the infrared's border, as a share of its shorter side
CORE_STEP = 0.01  # of its sides, by which a turned infrared's core is narrowed until it fits
PREVIEW_SIDE = 1280
# Warping costs four times as much as enlarging. So past this many pixels, the infrared is warped to this
# many times its own size, which keeps its detail, and then enlarged.
LARGE_WINDOW, WARPED_SCALE = 1 << 20, 1.25
EDGE_COLOUR, OUTLINE_COLOUR = (255, 120, 0), (0, 220, 255)

Window = tuple[slice, slice]


@dataclass(frozen=True)
class Overlay:
    """Where a rig's infrared falls in the visible. Made once, it serves every frame."""

    alignment: Alignment
    window: Window  # the visible's pixels that the infrared touches
    inner: Window  # the largest part of `window`, relative to it, that the infrared covers fully
    opacity: np.ndarray | None  # uint8 over `window`; None where the infrared covers the whole picture

    @classmethod
    def of(cls, alignment: Alignment) -> Overlay:
        outline = project(alignment.matrix, corners(alignment.ir_size)) + 0.5
        ordered, limit = np.sort(outline, axis=0), np.array(alignment.visible_size)
        start, stop = np.floor(ordered[0] + 1e-6).clip(0, limit), np.ceil(ordered[3] - 1e-6).clip(0, limit)
        if (stop <= start).any():
            raise NightfuseError("with this alignment the infrared lies outside the visible picture")
        first, last = (
            np.ceil(ordered[1] - 1e-6).clip(start, stop),
            np.floor(ordered[2] + 1e-6).clip(start, stop),
        )
        first, last = (first, last) if (last > first).all() else (start, stop)
        opacity = _opacity(outline, limit, start, stop)
        return cls(alignment, _window(start, stop), _window(first - start, last - start), opacity)

    def place(self, levels: np.ndarray) -> np.ndarray:
        """The infrared over `window`. Its border is repeated, so that methods see no false edge."""
        rows, columns = self.window
        size = columns.stop - columns.start, rows.stop - rows.start
        matrix = translation(-columns.start, -rows.start) @ self.alignment.matrix
        outline = project(matrix, corners(size_of(levels))).astype(np.float32)
        scale = np.sqrt(cv2.contourArea(outline) / levels.size)
        levels = straighten(levels, self.alignment.distortion)
        if scale > 1 and np.allclose(matrix, rescaling(size_of(levels), size)):
            return cv2.resize(levels, size, interpolation=cv2.INTER_CUBIC if scale > 2 else cv2.INTER_LINEAR)
        if scale < 0.7:  # warping alone would alias
            reduced = shrink_to(levels, max(1, round(scale * max(levels.shape))))
            matrix, levels = matrix @ rescaling(size_of(reduced), size_of(levels)), reduced
        # Linear interpolation shows its grid once a thermal pixel spans several of the photo's.
        if scale > 2:
            doubled = cv2.resize(levels, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)
            matrix, levels = matrix @ rescaling(size_of(doubled), size_of(levels)), doubled
        if scale <= 2 or size[0] * size[1] < LARGE_WINDOW:
            return cv2.warpPerspective(levels, matrix, size, borderMode=cv2.BORDER_REPLICATE)
        width, height = (math.ceil(side * WARPED_SCALE / scale) for side in size)
        matrix = rescaling(size, (width, height)) @ matrix
        warped = cv2.warpPerspective(levels, matrix, (width, height), borderMode=cv2.BORDER_REPLICATE)
        return cv2.resize(warped, size, interpolation=cv2.INTER_CUBIC)

    @property
    def corner(self) -> tuple[int, int]:
        """Where `inner` begins in the visible: x, y."""
        top, left = (outer.start + inner.start for outer, inner in zip(self.window, self.inner, strict=True))
        return left, top

    def cut(self, picture: np.ndarray) -> np.ndarray:
        """The part of a picture of the visible's size that the infrared covers fully."""
        return picture[self.window][self.inner]

    def spread(self, placed: np.ndarray) -> np.ndarray:
        """A plane over `window` at the visible's size: unfaded, and 0 where the infrared saw nothing."""
        if self.opacity is None:
            return placed
        whole = np.zeros(self.alignment.visible_size[::-1], placed.dtype)
        cv2.copyTo(placed, self.seen, whole[self.window])
        return whole

    @cached_property
    def seen(self) -> np.ndarray:
        """uint8 over `window`: 255 inside the infrared's outline."""
        outline = np.rint(16 * project(self.alignment.matrix, corners(self.alignment.ir_size)))
        whole = np.zeros(self.alignment.visible_size[::-1], np.uint8)
        return cv2.fillConvexPoly(whole, outline.astype(np.int32), 255, shift=4)[self.window].copy()

    @cached_property
    def core(self) -> Window:
        """A large part of `window`, relative to it, that does not fade. It may be empty."""
        assert self.opacity is not None
        left, top, width, height = cv2.boundingRect((self.opacity == 255).view(np.uint8))
        start, stop = np.array([left, top]), np.array([left + width, top + height])
        while self.opacity[_window(start, stop)].min(initial=255) < 255:
            step = np.ceil(CORE_STEP * (stop - start))
            start, stop = start + step, np.maximum(stop - step, start + step)
        return _window(start, stop)

    def outside_core(self) -> list[Window]:
        """The rest of the visible, in a few rectangles."""
        rows, columns = (
            slice(outer.start + part.start, outer.start + part.stop)
            for outer, part in zip(self.window, self.core, strict=True)
        )
        return _around((rows, columns), self.alignment.visible_size)

    def paste(self, fused: np.ndarray, photo: np.ndarray, keep: np.ndarray | None = None) -> None:
        """Fade `photo`, of the visible's size, into `fused`. `keep` is uint8: what is not to fade."""
        assert self.opacity is not None
        under = photo[self.window]
        under[self.core] = fused[self.core]
        for band in _around(self.core, size_of(fused)):
            opacity = self.opacity[band]
            if keep is not None:
                kept = np.minimum(keep[band], self.seen[band])
                opacity = np.maximum(opacity, kept)
            opacity = opacity if photo.ndim == 2 else to_rgb(opacity)
            below = cv2.multiply(under[band], ~opacity, scale=1 / 255)
            under[band] = cv2.add(cv2.multiply(fused[band], opacity, scale=1 / 255), below)


def _around(hole: Window, size: Size) -> list[Window]:
    (rows, columns), (width, height) = hole, size
    bands = [
        np.s_[0 : rows.start, 0:width],
        np.s_[rows.stop : height, 0:width],
        np.s_[rows, 0 : columns.start],
        np.s_[rows, columns.stop : width],
    ]
    return [band for band in bands if all(side.stop > side.start for side in band)]


def _window(start: np.ndarray, stop: np.ndarray) -> Window:
    return slice(int(start[1]), int(stop[1])), slice(int(start[0]), int(stop[0]))


def _opacity(
    outline: np.ndarray, limit: np.ndarray, start: np.ndarray, stop: np.ndarray
) -> np.ndarray | None:
    """Fades in from each side of the outline, but not from one that lies on or past the picture's edge."""
    size = stop - start
    grid = np.minimum(size, 1024).astype(int)
    x, y = (start[i] + (np.arange(grid[i], dtype=np.float32) + 0.5) * size[i] / grid[i] for i in (0, 1))
    sides = np.roll(outline, -1, axis=0) - outline
    lengths = np.linalg.norm(sides, axis=1)
    picture, opacity = corners(tuple(limit)) + 0.5, None
    for point, side, length in zip(outline, sides, lengths, strict=True):
        inward = np.array([-side[1], side[0]]) / length
        inward *= np.sign((outline.mean(axis=0) - point) @ inward)
        # A sliver of the picture is better filled with the repeated border than given a fade.
        if ((picture - point) @ inward).min() < -0.01 * lengths.min():
            depth = (x - point[0]) * inward[0] + ((y - point[1]) * inward[1])[:, None]
            ramp = (depth / (FEATHER * lengths.min())).clip(0, 1)
            opacity = ramp if opacity is None else opacity * ramp
    if opacity is None:
        return None if (size == limit).all() else np.full(size[::-1].astype(int), 255, np.uint8)
    return resize(quantise(255 * opacity**2 * (3 - 2 * opacity)), (int(size[0]), int(size[1])))


def preview(levels: np.ndarray, visible: np.ndarray, alignment: Alignment) -> np.ndarray:
    """The infrared's edges and outline drawn on the visible. Well aligned, they follow its own edges."""
    grey = to_luma(shrink_to(visible, PREVIEW_SIDE))
    matrix = rescaling(size_of(visible), size_of(grey)) @ alignment.matrix
    outline = np.rint(project(matrix, corners(size_of(levels)))).astype(np.int32)
    inside = cv2.fillConvexPoly(np.zeros_like(grey), outline, 1) > 0
    smooth = cv2.GaussianBlur(straighten(levels, alignment.distortion).astype(np.float32), (0, 0), 1.0)
    warped = cv2.warpPerspective(smooth, matrix, size_of(grey), None, cv2.INTER_CUBIC, cv2.BORDER_REPLICATE)
    warped = cv2.GaussianBlur(warped, (0, 0), 0.3 + 0.5 * np.sqrt(inside.sum() / levels.size))
    dx, dy = (np.rint(16 * cv2.Sobel(warped, -1, *order)).astype(np.int16) for order in ((1, 0), (0, 1)))
    strong = float(np.percentile(np.hypot(dx, dy)[inside], 90)) if inside.any() else 0
    picture = to_rgb(quantise(200 * np.sqrt(grey / 255)))
    picture[inside & (cv2.Canny(dx, dy, 0.6 * strong, strong, L2gradient=True) > 0)] = EDGE_COLOUR
    return cv2.polylines(picture, [outline], True, OUTLINE_COLOUR, 1, cv2.LINE_AA)
