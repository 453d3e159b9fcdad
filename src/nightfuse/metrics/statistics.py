"""Metrics from histograms and moments: EN, MI, SD, SF, AG, SCD, CC, PSNR. `a` and `b` are the sources."""

import math

import cv2
import numpy as np

from nightfuse.metrics.plane import Plane

LEVELS = np.arange(256.0)
MAX_PSNR = 100.0  # stands for identical images
_EXACT_COUNT = 2**24  # OpenCV returns counts as float32


def _counts(*images: np.ndarray) -> np.ndarray:
    rows = max(1, _EXACT_COUNT // images[0].shape[1])
    channels, bins, ranges = list(range(len(images))), [256] * len(images), [0, 256] * len(images)
    parts = [
        cv2.calcHist([image[top : top + rows] for image in images], channels, None, bins, ranges)
        for top in range(0, len(images[0]), rows)
    ]
    return np.reshape(np.sum(parts, axis=0, dtype=np.float64), bins)


def _distribution(plane: Plane) -> np.ndarray:
    return _counts(plane.levels) / plane.levels.size


def _bits(shares: np.ndarray) -> float:
    shares = shares[shares > 0]
    return abs(float(np.sum(shares * np.log2(shares))))


def entropy(fused: Plane, a: Plane | None = None, b: Plane | None = None) -> float:
    return _bits(fused.derived(_distribution))


def mutual_information(fused: Plane, a: Plane, b: Plane) -> float:
    top, total = fused.protocol.top_joint_level, 0.0
    for source in (a, b):
        joint = _counts(np.minimum(fused.levels, top), np.minimum(source.levels, top)) / fused.levels.size
        total += entropy(fused) + entropy(source) - _bits(joint)
    return max(total, 0.0)


def standard_deviation(fused: Plane, a: Plane, b: Plane) -> float:
    shares = fused.derived(_distribution)
    deviations = LEVELS - shares @ LEVELS
    squares = deviations**2
    if fused.protocol.saturate:
        squares = (np.floor(deviations + 0.5).clip(0, 255) ** 2).clip(0, 255)
    return math.sqrt(shares @ squares)


def _mean_squared_difference(first: np.ndarray, second: np.ndarray) -> float:
    return cv2.norm(first, second, cv2.NORM_L2SQR) / first.size if first.size else 0.0


def spatial_frequency(fused: Plane, a: Plane, b: Plane) -> float:
    f = fused.levels
    energy = _mean_squared_difference(f[:, 1:], f[:, :-1]) + _mean_squared_difference(f[1:], f[:-1])
    return math.sqrt(energy) / fused.protocol.sf_divisor


def average_gradient(fused: Plane, a: Plane, b: Plane) -> float:
    f = fused.levels.astype(np.float32)
    gy, gx = (np.gradient(f, axis=axis) if f.shape[axis] > 1 else np.zeros_like(f) for axis in (0, 1))
    return float(np.sqrt((gx * gx + gy * gy) / 2).mean(dtype=np.float64))


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    """Pearson's r of integer images, in exact integer sums; 0 if either is constant."""
    n, x, y = first.size, first.astype(np.int32), second.astype(np.int32)
    sx, sy, sxx, syy, sxy = (int(term.sum(dtype=np.int64)) for term in (x, y, x * x, y * y, x * y))
    spread = (n * sxx - sx * sx) * (n * syy - sy * sy)
    return (n * sxy - sx * sy) / math.sqrt(spread) if spread else 0.0


def correlation_of_differences(fused: Plane, a: Plane, b: Plane) -> float:
    f = fused.levels.astype(np.int16)
    return _correlation(f - b.levels, a.levels) + _correlation(f - a.levels, b.levels)


def correlation_coefficient(fused: Plane, a: Plane, b: Plane) -> float:
    return (_correlation(fused.levels, a.levels) + _correlation(fused.levels, b.levels)) / 2


def peak_signal_to_noise(fused: Plane, a: Plane, b: Plane) -> float:
    error = sum(_mean_squared_difference(fused.levels, source.levels) for source in (a, b)) / 2
    return min(MAX_PSNR, 10 * math.log10(255**2 / error)) if error else MAX_PSNR
