"""Luma and colour. Pictures are uint8: (H, W) grey or (H, W, 3) RGB."""

import cv2
import numpy as np

from nightfuse.imaging.geometry import shrink_to

LIT_PERCENTILE, LIT_LEVEL = 90, 24  # a street at night is brighter than this


def to_luma(image: np.ndarray) -> np.ndarray:
    """BT.601."""
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)


def to_rgb(image: np.ndarray) -> np.ndarray:
    return image if image.ndim == 3 else cv2.cvtColor(image, cv2.COLOR_GRAY2RGB)


def colourfulness(picture: np.ndarray) -> np.ndarray:
    """Of RGB: each pixel's brightest channel less its darkest."""
    red, green, blue = cv2.split(picture)
    return cv2.max(cv2.max(red, green), blue) - cv2.min(cv2.min(red, green), blue)


def quantise(levels: np.ndarray) -> np.ndarray:
    """Round values on the 0-255 scale to uint8, clipping what lies outside."""
    return np.rint(levels).clip(0, 255).astype(np.uint8)


def ramp(values: np.ndarray, ends: tuple[float, float]) -> np.ndarray:
    """float32: 0 at the first end and 1 at the second, which may be the lower."""
    return ((values - ends[0]) / (ends[1] - ends[0])).clip(0, 1).astype(np.float32)


def stretched(image: np.ndarray) -> np.ndarray:
    """uint8 as it is; any other type with its least and greatest finite values at 0 and 255."""
    if image.dtype == np.uint8:
        return image
    values = np.nan_to_num(image.astype(np.float64), posinf=0, neginf=0).clip(-1e30, 1e30)
    return quantise((values - values.min()) * (255 / max(np.ptp(values), 1e-12)))


def recolor(
    visible: np.ndarray, luma: np.ndarray, fused: np.ndarray, out: np.ndarray | None = None
) -> np.ndarray:
    """The visible's chroma on the fused luma. Channels clip, never wrap. `out` takes a colour result."""
    if visible.ndim == 2:
        return fused
    result = cv2.add(visible, to_rgb(cv2.subtract(fused, luma)), dst=out)
    return cv2.subtract(result, to_rgb(cv2.subtract(luma, fused)), dst=result)


def is_dark(photo: np.ndarray) -> bool:
    """Whether little but lamps can be seen in it."""
    return bool(np.percentile(to_luma(shrink_to(photo, 160)), LIT_PERCENTILE) < LIT_LEVEL)


def is_black(photo: np.ndarray) -> bool:
    """Whether not even lamps can."""
    return bool(shrink_to(photo, 160).max() < LIT_LEVEL)


def is_grey(image: np.ndarray) -> bool:
    """Whether the channels are equal to within codec noise, a small logo or crosshair apart."""
    if image.ndim == 2:
        return True
    red, green, blue = cv2.split(shrink_to(stretched(image), 160))
    spread = np.maximum(cv2.absdiff(red, green), cv2.absdiff(blue, green))
    return not (spread.mean() > 3.5 or (spread > 16).mean() > 0.005)
