"""MS-SSIM, in the form for multi-exposure fusion that the field's toolboxes use.

The paper builds the desired patch at every position. That patch is a weighted sum of the two sources,
so its statistics follow from theirs, and here it is never built.
"""

from typing import NamedTuple

import cv2
import numpy as np

from nightfuse.metrics.formulas.ssim import SSIM_C2, SSIM_WINDOW, ssim_moments
from nightfuse.metrics.plane import Plane
from nightfuse.metrics.windows import Moments, strips

# The paper's weights, finest scale first, and its authors' guards.
SCALE_WEIGHTS = (0.0448, 0.2856, 0.3001)
LEAST_NORM, MAX_EXPONENT, EPSILON = 0.001, 10, np.finfo(float).eps
SIDE = SSIM_WINDOW.size
MIN_SIDE = (SIDE - 1) * 2 ** (len(SCALE_WEIGHTS) - 1) + 1  # leaves one position at the last scale


class _Desired(NamedTuple):
    """At each position, the patch `of_a`·A + `of_b`·B."""

    of_a: np.ndarray
    of_b: np.ndarray
    variance: np.ndarray


def _halved(image: np.ndarray) -> np.ndarray:
    even = np.pad(image, [(0, length % 2) for length in image.shape], mode="edge").astype(np.float64)
    return cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def _scales(plane: Plane) -> list[Moments]:
    scales = [plane.derived(ssim_moments)]
    while len(scales) < len(SCALE_WEIGHTS):
        scales.append(Moments(_halved(scales[-1].image), SSIM_WINDOW))
    return scales


def _inner_products(a: np.ndarray, b: np.ndarray) -> list[np.ndarray]:
    """⟨a, a⟩, ⟨b, b⟩ and ⟨a, b⟩ of every patch less its mean. The sums are exact, so flat gives 0."""

    def sums(image: np.ndarray) -> np.ndarray:
        edge = SIDE // 2
        return cv2.boxFilter(image, -1, (SIDE, SIDE), normalize=False)[edge:-edge, edge:-edge]

    first, second = ((image, sums(image)) for image in (a.astype(np.float64), b.astype(np.float64)))
    pairs = (first, first), (second, second), (first, second)
    return [sums(x * y) - x_sum * y_sum / SIDE**2 for (x, x_sum), (y, y_sum) in pairs]


def _mix(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The stronger patch's contrast; and its structure too, the more the two agree."""
    aa, bb, ab = _inner_products(a, b)
    norms = np.sqrt([aa, bb])
    consistency = (np.sqrt(np.maximum(aa + bb + 2 * ab, 0)) + EPSILON) / (norms.sum(axis=0) + EPSILON)
    exponent = np.minimum(np.tan(np.pi / 2 * np.minimum(consistency, 1 - EPSILON)), MAX_EXPONENT)
    norms += LEAST_NORM
    of_a, of_b = (np.exp(exponent * np.log(norms / SIDE)) + EPSILON) / norms
    square = of_a * of_a * aa + of_b * of_b * bb + 2 * of_a * of_b * ab
    scale = norms.max(axis=0) / np.sqrt(np.where(square > 0, square, np.inf))
    return scale * of_a, scale * of_b


def _desired_at(a: Moments, b: Moments) -> _Desired:
    desired, covariance = _Desired(*np.empty((3, *a.mean.shape), np.float32)), a.covariance(b)
    for rows in strips(covariance, least=4 * SIDE):
        seen = slice(rows.start, rows.stop + SIDE - 1)
        x, y = desired.of_a[rows], desired.of_b[rows] = _mix(a.image[seen], b.image[seen])
        variance = x * x * a.variance[rows] + y * y * b.variance[rows] + 2 * x * y * covariance[rows]
        desired.variance[rows] = np.maximum(variance, 0)
    return desired


def _desired(a: Plane, b: Plane) -> list[_Desired]:
    return list(map(_desired_at, a.derived(_scales), b.derived(_scales), strict=True))


def multiscale_similarity(fused: Plane, a: Plane, b: Plane) -> float:
    """Π Qₛ^wₛ over three scales, where Q = mean (2σdf + C)/(σd² + σf² + C) in Gaussian windows of 11.

    d is the desired patch: the sources' structures, weighted by their contrast, at the larger contrast.
    A scale whose Q is negative counts as 0.

    Range: 0 to 1.
    Paper: Ma, Zeng and Wang, IEEE Transactions on Image Processing 24(11), 2015.
    """
    scales = zip(_scales(fused), a.derived(_scales), b.derived(_scales), a.derived(_desired, b), strict=True)
    product = 1.0
    for weight, (ours, first, second, desired) in zip(SCALE_WEIGHTS, scales, strict=True):
        covariance = desired.of_a * ours.covariance(first) + desired.of_b * ours.covariance(second)
        similarity = (2 * covariance + SSIM_C2) / (desired.variance + ours.variance + SSIM_C2)
        product *= float(np.clip(similarity.mean(dtype=np.float64), 0, 1)) ** (weight / sum(SCALE_WEIGHTS))
    return product
