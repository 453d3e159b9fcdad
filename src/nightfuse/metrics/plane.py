"""One 8-bit image with whatever the metrics derive from it, each computed once."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import cv2
import numpy as np

from nightfuse.imaging.color import to_luma
from nightfuse.metrics.protocols import Protocol


class Plane:
    """`levels` is the luma."""

    def __init__(self, picture: np.ndarray, protocol: Protocol) -> None:
        self.levels, self.protocol = to_luma(picture), protocol
        self._derived: dict[Hashable, Any] = {}
        split = cv2.split(picture) if protocol.by_channel and picture.ndim == 3 else ()
        self._colours = [Plane(channel, protocol) for channel in split]

    @property
    def channels(self) -> Sequence[Plane]:
        """R, G and B, where the picture has them and the protocol reads them; else the luma alone."""
        return self._colours or [self]

    def derived[T](self, compute: Callable[..., T], *others: Plane) -> T:
        """`compute(self, *others)`."""
        if (key := (compute, *others)) not in self._derived:
            self._derived[key] = compute(self, *others)
        return self._derived[key]
