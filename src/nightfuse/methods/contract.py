"""What every method is to the pipeline."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from nightfuse.imaging.color import recolor, to_luma
from nightfuse.imaging.planes import Chroma, has_colour
from nightfuse.methods.spec import MethodSpec

# Aligned uint8 infrared (H, W) and visible (H, W) or (H, W, 3), to a uint8 picture shaped like the visible.
Fuse = Callable[[np.ndarray, np.ndarray], np.ndarray]

GLANCE = 16  # about this many rows and columns show that most colour pictures are in colour


class Look(NamedTuple):
    """The coarse maps that a picture is drawn from."""

    pair: tuple[np.ndarray, np.ndarray]  # the infrared and the luma, as the network saw them
    mix: np.ndarray
    crisp: np.ndarray  # the mix under the tint
    tint: np.ndarray
    white: float  # on 0-1: what the whites of the whole scene are dimmed to
    own_white: float  # the same by this frame alone, which the mixes are made for


class Stages(Protocol):
    """A picture in two steps, so that a video can steady the look between them."""

    def look(self, ir: np.ndarray, luma: np.ndarray) -> Look: ...

    def plain(self, ir: np.ndarray, visible: np.ndarray, look: Look | None = None) -> np.ndarray: ...

    def tinted(self, ir: np.ndarray, visible: np.ndarray, look: Look | None = None) -> np.ndarray: ...

    def layers(
        self, ir: np.ndarray, luma: np.ndarray, look: Look | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Without RGB: the tinted picture's luma, and amber's share of each pixel's colour, on 0-255."""


@dataclass(frozen=True)
class Method:
    plain: Fuse
    tinted: Fuse | None = None  # with heat drawn in colour; it is given only a visible of three channels
    regrades: bool = False  # it gives the whole scene new tones, which a photo round it must then share
    stages: Stages | None = None  # where only the tint changes the colour

    def __call__(self, ir: np.ndarray, visible: np.ndarray, *, tint: bool = True) -> np.ndarray:
        return (self.tinted if self.tinted and tint and visible.ndim == 3 else self.plain)(ir, visible)


def takes_tint(visible: np.ndarray, chroma: Chroma | None = None) -> bool:
    """Grey stays grey, however it is stored. Three black channels are a colour camera in the dark."""
    if visible.ndim == 2:
        return chroma is not None and (has_colour(chroma) or not visible.any())
    rows, columns = (max(1, side // GLANCE) for side in visible.shape[:2])
    return _has_colour(visible[::rows, ::columns]) or _has_colour(visible) or not visible.any()


def _has_colour(rgb: np.ndarray) -> bool:
    return bool((rgb[..., 0] != rgb[..., 1]).any() or (rgb[..., 1] != rgb[..., 2]).any())


def as_method(fuse: Fuse, spec: MethodSpec) -> Method:
    return Method(fuse if spec.channels == 3 else in_colour(fuse))


def in_colour(fuse: Fuse) -> Fuse:
    """A function of one channel is given the visible's luma, and the colour is added back."""

    def coloured(ir: np.ndarray, visible: np.ndarray) -> np.ndarray:
        luma = to_luma(visible)
        return recolor(visible, luma, fuse(ir, luma))

    return coloured
