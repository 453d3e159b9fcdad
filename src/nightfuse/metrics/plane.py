"""One 8-bit image with whatever the metrics derive from it, each computed once."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import numpy as np

from nightfuse.metrics.protocols import Protocol

T = TypeVar("T")


class Plane:
    def __init__(self, levels: np.ndarray, protocol: Protocol) -> None:
        self.levels, self.protocol = levels, protocol
        self._derived: dict[Hashable, Any] = {}

    def derived(self, compute: Callable[["Plane"], T]) -> T:
        if compute not in self._derived:
            self._derived[compute] = compute(self)
        return self._derived[compute]
