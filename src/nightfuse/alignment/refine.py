"""Polishing a transform by Newton's method on the agreement of the edge fields."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from nightfuse.alignment.fields import Views, edge_field, warped_field
from nightfuse.alignment.lens import MAX_DISTORTION, bulge, pixel_grid
from nightfuse.alignment.transform import centre_of, corners, is_sound, project, rescaling, similarity
from nightfuse.imaging.geometry import resize

# Each model is a basis of small changes to a flattened 3x3 matrix and, last, to the lens distortion.
_UNIT = np.eye(10)
SHIFT = _UNIT[[2, 5]]
SIMILARITY = np.vstack([SHIFT, _UNIT[0] + _UNIT[4], _UNIT[3] - _UNIT[1]])
SIMILARITY_AND_LENS = np.vstack([SIMILARITY, _UNIT[9]])
AFFINE = _UNIT[:6]
HOMOGRAPHY_AND_LENS = np.vstack([_UNIT[:8], _UNIT[9]])

BLOCK = 6  # pixels that share one row of the Jacobian
CONVERGED = 0.03  # pixels
LONGEST_STEP = 1.5  # pixels; the slopes say nothing about what lies further than an edge's width
DAMPING = 1e-5  # of the curvature, so that what the edges leave open stays put
LEAST_SHARED = 0.12  # of the curvature; assuming less makes weak matches overshoot
LARGEST_VIEW = 8  # times the level's size, which bounds the cost of a wild transform


class Fit(NamedTuple):
    matrix: np.ndarray
    distortion: float = 0.0
    agreement: float = -1.0  # correlation of the edge fields


class Level:
    """The problem in the infrared's frame, reduced to about `pixels`."""

    def __init__(self, ir: Views, visible: Views, pixels: int) -> None:
        self._ir, self._visible = ir, visible
        self.size = ir.scaled(math.sqrt(pixels / (ir.size[0] * ir.size[1])))
        self._fields = [edge_field(image, ir.heeded(self.size)) for image in ir.at(self.size)]
        self._normalise = similarity(centre_of(self.size), np.zeros(2), 2 / max(self.size))
        self._blocks = max(2, self.size[0] // BLOCK), max(2, self.size[1] // BLOCK)
        self._points = pixel_grid(self.size)

    # What only refinement needs is made on first use, so that a mere look at a transform stays cheap.
    @cached_property
    def _slopes(self) -> list[tuple[np.ndarray, np.ndarray]]:
        return [_slopes(field) for field in self._fields]

    @cached_property
    def _bulge(self) -> np.ndarray:
        return bulge(self._points - centre_of(self.size).astype(np.float32), self.size)

    @cached_property
    def _jacobian(self) -> np.ndarray:
        """For each block, how it moves with each of the ten parameters."""
        blocks = project(rescaling(self._blocks, self.size), pixel_grid(self._blocks).reshape(-1, 2))
        x, y = project(self._normalise, blocks).T
        zero, one = np.zeros_like(x), np.ones_like(x)
        rows = [
            [x, y, one, zero, zero, zero, -x * x, -x * y, -x],
            [zero, zero, zero, x, y, one, -x * y, -y * y, -y],
        ]
        by_matrix = np.array(rows).transpose(2, 0, 1) * max(self.size) / 2
        return np.dstack([by_matrix, bulge(blocks - centre_of(self.size), self.size)])

    def refine(self, fit: Fit, model: np.ndarray, iterations: int) -> Fit:
        see, jacobian = self._viewer(fit.matrix), self._jacobian @ model.T
        frame = self._normalise @ rescaling(self._ir.size, self.size)
        best = Fit(fit.matrix, fit.distortion)
        for _ in range(iterations + 1):
            agreement, curvature, pull = self._measure(see(fit))
            if agreement > best.agreement:
                best = Fit(fit.matrix / fit.matrix[2, 2], fit.distortion, agreement)
            hessian = np.tensordot(jacobian, curvature @ jacobian, axes=([0, 1], [0, 1]))
            hessian += (DAMPING * np.trace(hessian) + 1e-9) * np.eye(len(model))
            step = np.linalg.solve(hessian, np.tensordot(jacobian, pull, axes=([0, 1], [0, 1])))
            longest = float(np.abs(jacobian @ step).max())
            if longest < CONVERGED:
                break
            change = step @ model * min(1, LONGEST_STEP / longest)
            moved = np.linalg.inv(frame) @ (np.eye(3) + change[:9].reshape(3, 3)) @ frame
            fit = Fit(fit.matrix @ moved, fit.distortion + float(change[9]))
            if not is_sound(fit.matrix, self._ir.size) or abs(fit.distortion) > MAX_DISTORTION:
                break
        return best

    def fields(self, fit: Fit) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """The infrared's edge fields, and the visible's as `fit` lays them on those."""
        return self._fields, self._viewer(fit.matrix)(fit)

    def _viewer(self, near: np.ndarray) -> Callable[[Fit], list[np.ndarray]]:
        """For transforms like `near`: the visible's edge fields in this level's frame, at its sharpness."""
        outline = project(near, corners(self._ir.size)).astype(np.float32)
        scale = math.sqrt(self.size[0] * self.size[1] / max(cv2.contourArea(outline), 1))
        size = self._visible.scaled(min(scale, LARGEST_VIEW * max(self.size) / max(self._visible.size)))
        images, heeded = self._visible.at(size), self._visible.heeded(size)

        def see(fit: Fit) -> list[np.ndarray]:
            matrix = rescaling(self._visible.size, size) @ fit.matrix @ rescaling(self.size, self._ir.size)
            points = self._points + fit.distortion * self._bulge if fit.distortion else self._points
            return [warped_field(image, matrix, points, heeded) for image in images]

        return see

    def _measure(self, seen: list[np.ndarray]) -> tuple[float, np.ndarray, np.ndarray]:
        """The correlation, and for each block its 2x2 curvature and the pull on it."""
        sums = np.zeros((5, self._blocks[1], self._blocks[0], 2))
        cross = ours = theirs = shared_slope = total_slope = 0.0
        for field, (ir_dx, ir_dy), other in zip(self._fields, self._slopes, seen, strict=True):
            dx, dy = _slopes(other)
            cross += _dot(field, other)
            ours += _dot(field, field)
            theirs += _dot(other, other)
            shared_slope += _dot(dx, ir_dx) + _dot(dy, ir_dy)
            total_slope += _dot(dx, dx) + _dot(dy, dy)
            sums += [
                resize(product, self._blocks)
                for product in (dx * dx, dx * dy, dy * dy, dx * field, dy * field)
            ]
        xx, xy, yy, *pull = sums.sum(axis=-1).reshape(5, -1)
        # Only the edges that both pictures have curve the agreement.
        share = max(LEAST_SHARED, shared_slope / (total_slope + 1e-9))
        curvature = share * np.stack([xx, xy, xy, yy], axis=1).reshape(-1, 2, 2)
        return cross / math.sqrt(ours * theirs + 1e-9), curvature, np.stack(pull, axis=1)


def _slopes(field: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return cv2.Sobel(field, -1, 1, 0, ksize=1, scale=0.5), cv2.Sobel(field, -1, 0, 1, ksize=1, scale=0.5)


def _dot(first: np.ndarray, second: np.ndarray) -> float:
    return float(np.einsum("ijk,ijk->", first, second))
