"""Metrics on Gaussian windows: VIF (Sheikh and Bovik 2006) and SSIM (Wang et al. 2004).

A variance is a difference of large numbers, and in float32 it would invent texture in flat, bright
areas. So the windows are summed in float64, and only what follows the subtraction is float32.
"""

from typing import NamedTuple

import cv2
import numpy as np

from nightfuse.metrics.plane import Plane

VIF_NOISE_VARIANCE = 2.0
VIF_MIN_SIDE = 41
SSIM_C1, SSIM_C2 = (0.01 * 255) ** 2, (0.03 * 255) ** 2
FLAT_VARIANCE = 1e-10
STRIP_PIXELS = 1 << 15  # at a time, so that the temporaries stay in cache


class Window(NamedTuple):
    size: int
    sigma: float

    def kernel(self) -> np.ndarray:
        return cv2.getGaussianKernel(self.size, self.sigma, cv2.CV_64F)

    def mean(self, image: np.ndarray) -> np.ndarray:
        """Over the valid region only."""
        kernel, edge = self.kernel(), self.size // 2
        return cv2.sepFilter2D(image, cv2.CV_64F, kernel, kernel)[edge:-edge, edge:-edge]


VIF_WINDOWS = tuple(Window(size, size / 5) for size in (17, 9, 5, 3))
SSIM_WINDOW = Window(11, 1.5)


class Moments:
    """An image's local mean and variance."""

    def __init__(self, image: np.ndarray, window: Window, *, saturate: bool = False) -> None:
        self.image, self.window = image, window
        self._product_type = cv2.CV_8U if saturate else cv2.CV_16U if image.dtype == np.uint8 else cv2.CV_64F
        self.mean = window.mean(image)
        self.variance = self.covariance(self)

    def covariance(self, other: "Moments") -> np.ndarray:
        mean_product = self.window.mean(cv2.multiply(self.image, other.image, dtype=self._product_type))
        result = np.empty(self.mean.shape, np.float32)
        for rows in _strips(result):
            np.subtract(mean_product[rows], self.mean[rows] * other.mean[rows], out=result[rows])
        return result


def _strips(image: np.ndarray) -> list[slice]:
    rows = max(1, STRIP_PIXELS // image.shape[1])
    return [slice(top, top + rows) for top in range(0, len(image), rows)]


def _positive(values: np.ndarray) -> np.ndarray:
    return cv2.threshold(values, FLAT_VARIANCE, 0, cv2.THRESH_TOZERO)[1]


def _vif_scales(plane: Plane) -> list[Moments]:
    scales = [Moments(plane.levels, VIF_WINDOWS[0], saturate=plane.protocol.saturate)]
    for window in VIF_WINDOWS[1:]:
        scales.append(Moments(np.ascontiguousarray(window.mean(scales[-1].image)[::2, ::2]), window))
    return scales


def _source_information(plane: Plane) -> float:
    variances = (
        scale.variance[rows] for scale in plane.derived(_vif_scales) for rows in _strips(scale.variance)
    )
    return sum(float(np.log1p(_positive(variance) / VIF_NOISE_VARIANCE).sum()) for variance in variances)


def visual_information_fidelity(fused: Plane, a: Plane, b: Plane) -> float:
    total = 0.0
    for source in (a, b):
        kept = 0.0
        for ours, theirs in zip(fused.derived(_vif_scales), source.derived(_vif_scales), strict=True):
            maps = ours.covariance(theirs), ours.variance, theirs.variance
            for rows in _strips(ours.variance):
                covariance, variance, source_variance = (_positive(m[rows]) for m in maps)
                explained = covariance * covariance / (source_variance + FLAT_VARIANCE)
                explained *= (source_variance > 0) & (variance > 0)
                noise = _positive(variance - explained) + VIF_NOISE_VARIANCE
                kept += float(np.log1p(explained / noise).sum())
        available = source.derived(_source_information)
        total += kept / available if available else 0.0
    return total


def _ssim_moments(plane: Plane) -> Moments:
    return Moments(plane.levels, SSIM_WINDOW)


def structural_similarity(fused: Plane, a: Plane, b: Plane) -> float:
    total, ours = 0.0, fused.derived(_ssim_moments)
    for theirs in (a.derived(_ssim_moments), b.derived(_ssim_moments)):
        covariance = ours.covariance(theirs)
        for rows in _strips(covariance):
            x, y = ours.mean[rows], theirs.mean[rows]
            luminance = (2 * x * y + SSIM_C1) / (x * x + y * y + SSIM_C1)
            structure = (2 * covariance[rows] + SSIM_C2) / (
                ours.variance[rows] + theirs.variance[rows] + SSIM_C2
            )
            total += float((luminance * structure).sum())
    return total / (2 * ours.mean.size)
