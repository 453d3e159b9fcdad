"""Local means, variances and covariances in Gaussian windows.

A variance is a difference of large numbers, and in float32 it would invent texture in flat, bright
areas. So the windows are summed in float64, and only what follows the subtraction is float32.
"""

from typing import NamedTuple

import cv2
import numpy as np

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


class Moments:
    """An image's local mean and variance."""

    def __init__(self, image: np.ndarray, window: Window, *, saturate: bool = False) -> None:
        self.image, self.window = image, window
        self._product_type = cv2.CV_8U if saturate else cv2.CV_16U if image.dtype == np.uint8 else cv2.CV_64F
        self.mean = window.mean(image)
        self.variance = self.covariance(self)

    def covariance(self, other: Moments) -> np.ndarray:
        mean_product = self.window.mean(cv2.multiply(self.image, other.image, dtype=self._product_type))
        result = np.empty(self.mean.shape, np.float32)
        for rows in strips(result):
            np.subtract(mean_product[rows], self.mean[rows] * other.mean[rows], out=result[rows])
        return result


def strips(image: np.ndarray, least: int = 1) -> list[slice]:
    rows = max(least, STRIP_PIXELS // image.shape[1])
    return [slice(top, top + rows) for top in range(0, len(image), rows)]
