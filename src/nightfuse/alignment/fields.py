"""What a thermal and a visible picture have in common: the direction of their edges, but not the sign.

Doubling each gradient's angle makes dark-to-light and light-to-dark edges the same.
"""

from collections.abc import Sequence
from copy import copy

import cv2
import numpy as np

from nightfuse.imaging.geometry import Size, resize, size_of

LOG_OFFSET = 24  # levels; below this, darkness is noise
SMOOTHING = 0.5  # pixels; just enough to keep the directions of fine edges true
FAINT_EDGE = 0.7  # an edge this share of the picture's mean gradient counts half
DETAIL_WIDTH = 13  # pixels; a direction that holds over more than this is a road or a wall
SMALLEST_VIEW = 32  # pixels of the shorter side, at the top of the pyramid


class Views:
    """One camera's pictures, which the search needs at many sizes."""

    def __init__(self, images: Sequence[np.ndarray], size: Size) -> None:
        self.size = size  # of the originals, to which transforms refer
        self.ignored: tuple[np.ndarray, ...] = ()
        # On a log scale, edges in the shadows count beside those of lamps.
        self._pyramid = [[cv2.log(image.astype(np.float32) + LOG_OFFSET) for image in images]]
        while min(size_of(self._pyramid[-1][0])) >= 2 * SMALLEST_VIEW:
            width, height = size_of(self._pyramid[-1][0])
            self._pyramid.append([resize(image, (width // 2, height // 2)) for image in self._pyramid[-1]])

    def scaled(self, scale: float) -> Size:
        return max(8, round(self.size[0] * scale)), max(8, round(self.size[1] * scale))

    def at(self, size: Size) -> list[np.ndarray]:
        larger = [level for level in self._pyramid if level[0].shape[1] >= 1.5 * size[0]] or self._pyramid[:1]
        return [resize(image, size) for image in larger[-1]]

    def ignoring(self, mask: np.ndarray) -> Views:
        """The same pictures, less what a mask of any size covers."""
        views = copy(self)
        views.ignored = (*self.ignored, mask)
        return views

    def heeded(self, size: Size) -> np.ndarray | None:
        """1 for each pixel of `at(size)` that is not ignored, or None if none is."""
        if not self.ignored:
            return None
        heeded = np.ones(size[::-1], np.uint8)
        for mask in self.ignored:
            heeded[resize(mask, size) > 0] = 0
        return heeded


def edge_field(image: np.ndarray, inside: np.ndarray | None = None) -> np.ndarray:
    """(H, W, 2): cosine and sine of twice the gradient's angle, near unit length on any clear edge."""
    smooth = cv2.GaussianBlur(image, (5, 5), SMOOTHING)
    gx, gy = cv2.Scharr(smooth, cv2.CV_32F, 1, 0), cv2.Scharr(smooth, cv2.CV_32F, 0, 1)
    xx, yy = gx * gx, gy * gy
    energy = xx + yy
    typical = cv2.mean(np.sqrt(energy), inside)[0]
    weight = 1 / (energy + ((FAINT_EDGE * typical) ** 2 + 1e-3))
    field: np.ndarray = cv2.merge([(xx - yy) * weight, 2 * gx * gy * weight])
    if inside is not None:
        field = cv2.copyTo(field, inside)
    # Roads and walls make any two pictures agree in direction over wide areas. Only the detail locates.
    field -= cv2.blur(field, (DETAIL_WIDTH, DETAIL_WIDTH))
    field[:2] = field[-2:] = field[:, :2] = field[:, -2:] = 0
    return field if inside is None else cv2.copyTo(field, inside)


def warped_field(
    image: np.ndarray, to_source: np.ndarray, points: np.ndarray, heeded: np.ndarray | None
) -> np.ndarray:
    """The edge field of `image` at a grid of points seen through a transform; zero beyond its reach."""
    x, y = cv2.split(cv2.perspectiveTransform(points, to_source))
    inside = (x > 1.5) & (x < image.shape[1] - 2.5) & (y > 1.5) & (y < image.shape[0] - 2.5)
    if heeded is not None:
        inside &= cv2.remap(heeded, x, y, cv2.INTER_NEAREST) > 0
    warped = cv2.remap(image, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return edge_field(warped, inside.view(np.uint8))


def spectra(fields: Sequence[np.ndarray], size: Size) -> list[np.ndarray]:
    padded = (cv2.copyMakeBorder(f, 0, size[1] - f.shape[0], 0, size[0] - f.shape[1], 0) for f in fields)
    return [cv2.dft(field) for field in padded]


def correlate(fixed: Sequence[np.ndarray], moving: Sequence[np.ndarray]) -> np.ndarray:
    """From spectra, the agreement summed over all pairs for every (cyclic) shift of `moving`."""
    products = (cv2.mulSpectrums(a, b, 0, conjB=True) for a, b in zip(fixed, moving, strict=True))
    return cv2.idft(sum(products, np.float32(0)), flags=cv2.DFT_SCALE)[..., 0]  # type: ignore[arg-type]
