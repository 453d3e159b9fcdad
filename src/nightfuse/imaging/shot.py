"""What the two cameras saw at one moment, with whatever else their files told."""

from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path

import numpy as np

from nightfuse.imaging.degrees import Calibration
from nightfuse.imaging.geometry import Size, size_of
from nightfuse.imaging.planes import Chroma

Sizes = tuple[Size, Size]  # the infrared's, then the visible's


@dataclass(frozen=True)
class Placement:
    """Where the camera says its thermal frame lies in its photo."""

    scale: float  # photo pixels per thermal pixel
    offset: tuple[int, int]  # of the thermal's centre from the photo's, in photo pixels


@dataclass(frozen=True, eq=False)
class Shot:
    """The pictures are in the form that `arrays.as_pair` gives. Only a sequence's frame may lack both."""

    ir: np.ndarray | None  # one channel in the camera's own units; None while it gave no frame
    visible: np.ndarray | None  # uint8, grey or RGB; None for a thermal picture alone
    placement: Placement | None = None
    time: Fraction | None = None  # of a frame, in seconds
    name: str = ""  # what messages call it
    calibration: Calibration | None = None  # what the infrared's file says of its degrees
    files: tuple[Path, ...] = ()  # that hold its time and position, the visible's first
    notes: tuple[str, ...] = ()  # doubts whether its infrared is white hot
    palette: str | None = None  # the false colour from which its infrared was read back
    chroma: Chroma | None = None  # only on the way from one video to another; `visible` is then the luma
    missing: tuple[str, ...] = ()  # "ir", "visible": the cameras of a sequence that are out just now
    grey_rig: bool = False  # while the visible is out: whether its frames are grey

    def copy(self) -> Shot:
        ir, visible = (None if picture is None else picture.copy() for picture in (self.ir, self.visible))
        return replace(self, ir=ir, visible=visible)

    @property
    def sizes(self) -> Sizes | None:
        return None if self.ir is None or self.visible is None else (size_of(self.ir), size_of(self.visible))
