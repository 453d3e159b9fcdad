"""An alignment and its JSON file. Pixel (0, 0) is the centre of the top-left pixel; x runs right, y down."""

import json
import math
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from nightfuse.alignment.lens import MAX_DISTORTION
from nightfuse.core.errors import NightfuseError, concerning
from nightfuse.core.files import PathLike, read_bytes, write_text
from nightfuse.core.formats import Format
from nightfuse.imaging.geometry import Size, size_text

FORMAT_NAME, FORMAT = "nightfuse-alignment", Format("alignment")
ASPECT_TOLERANCE = 0.01  # what rounding a resized picture to whole pixels can cause


def rescaling(source: Size, target: Size) -> np.ndarray:
    """What resizing an image does to its pixel coordinates."""
    x, y = target[0] / source[0], target[1] / source[1]
    return np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])


def translation(x: float, y: float) -> np.ndarray:
    return np.array([[1.0, 0, x], [0, 1, y], [0, 0, 1]])


def same_shape(size: Size, other: Size) -> bool:
    return abs(other[0] * size[1] / (other[1] * size[0]) - 1) <= ASPECT_TOLERANCE


def centre_of(size: Size) -> np.ndarray:
    return (np.array(size) - 1) / 2


def similarity(
    source_centre: np.ndarray, target_centre: np.ndarray, scale: float, angle: float = 0
) -> np.ndarray:
    cos, sin = scale * math.cos(angle), scale * math.sin(angle)
    return (
        translation(*target_centre)
        @ [[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]]
        @ translation(*-source_centre)
    )


def project(matrix: np.ndarray, points: ArrayLike) -> np.ndarray:
    mapped = np.asarray(points, float) @ matrix[:, :2].T + matrix[:, 2]
    return mapped[:, :2] / mapped[:, 2:]


def corners(size: Size) -> np.ndarray:
    """The outer corners of an image, clockwise from the top left."""
    return np.array([[0, 0], [size[0], 0], size, [0, size[1]]]) - 0.5


def is_sound(matrix: np.ndarray, size: Size) -> bool:
    """Whether the image maps to a proper quadrilateral, with no part beyond the horizon."""
    if not (np.abs(matrix) < 1e9).all():
        return False
    depth = corners(size) @ matrix[2, :2] + matrix[2, 2]
    return bool((depth * depth[0] > 1e-12).all() and np.linalg.cond(matrix) < 1e13)


@dataclass(frozen=True, eq=False)
class Alignment:
    matrix: np.ndarray  # 3x3, infrared pixel (x, y, 1) to visible pixel
    ir_size: Size
    visible_size: Size
    confidence: float = 1.0  # 0 to 1; an automatic match under 0.5 is refused; a camera's bare word has 0
    distortion: float = 0.0  # of the infrared's lens, applied before `matrix`; see `lens`
    file: Path | None = None  # that it was loaded from

    def __post_init__(self) -> None:
        object.__setattr__(self, "matrix", np.array(self.matrix, float))
        if self.matrix.shape != (3, 3) or not is_sound(self.matrix, self.ir_size):
            raise NightfuseError(
                "the alignment needs a 3x3 matrix that neither flattens nor folds the picture"
            )
        if not abs(self.distortion) <= MAX_DISTORTION:
            raise NightfuseError(f"the alignment's distortion must lie within ±{MAX_DISTORTION}")

    @classmethod
    def stretch(cls, ir_size: Size, visible_size: Size) -> Alignment:
        return cls(rescaling(ir_size, visible_size), ir_size, visible_size)

    def for_sizes(self, ir_size: Size, visible_size: Size) -> Alignment:
        """The same rig at other resolutions. Another shape means another crop, which is refused."""
        for made, given in ((self.ir_size, ir_size), (self.visible_size, visible_size)):
            if not same_shape(given, made):
                raise NightfuseError(
                    f"the alignment is for {size_text(self.ir_size)} on {size_text(self.visible_size)}, "
                    f"but this pair is {size_text(ir_size)} on {size_text(visible_size)}"
                )
        matrix = rescaling(self.visible_size, visible_size) @ self.matrix @ rescaling(ir_size, self.ir_size)
        return Alignment(matrix, ir_size, visible_size, self.confidence, self.distortion)

    def nudged(self, right: float, down: float, growth: float, degrees: float) -> Alignment:
        """Moved by infrared pixels, and enlarged by a share and turned clockwise about its centre."""
        centre = centre_of(self.ir_size)
        change = similarity(centre, centre + np.array([right, down]), 1 + growth, math.radians(degrees))
        return replace(self, matrix=self.matrix @ change)

    def to_json(self) -> str:
        fields = {
            "format": FORMAT_NAME,
            "version": FORMAT.version,
            "ir_size": self.ir_size,
            "visible_size": self.visible_size,
            "matrix": self.matrix.tolist(),
            "distortion": self.distortion,
            "confidence": self.confidence,
        }
        return (
            "{\n" + ",\n".join(f'  "{key}": {json.dumps(value)}' for key, value in fields.items()) + "\n}\n"
        )

    @classmethod
    def from_json(cls, text: str | bytes) -> Alignment:
        try:
            stored = json.loads(text)
            if not isinstance(stored, dict) or stored.get("format") != FORMAT_NAME:
                raise ValueError(f'it lacks "format": "{FORMAT_NAME}"')
            fields = FORMAT.read(stored)
            sizes = _size(fields["ir_size"]), _size(fields["visible_size"])
            return cls(
                fields["matrix"],
                *sizes,
                float(fields.get("confidence", 1)),
                float(fields.get("distortion", 0)),
            )
        except KeyError as error:
            raise NightfuseError(f"not an alignment file: it lacks {error}") from error
        except (ValueError, TypeError, OverflowError, RecursionError) as error:
            raise NightfuseError(f"not an alignment file: {error}") from error

    def save(self, path: PathLike) -> None:
        write_text(Path(path), self.to_json())

    @classmethod
    def load(cls, path: PathLike) -> Alignment:
        data = read_bytes(path)
        with concerning(path):
            return replace(cls.from_json(data), file=Path(path))


def _size(value: list[int]) -> Size:
    width, height = value
    if not all(side == int(side) > 0 for side in value):
        raise ValueError(f"{value} is not a width and a height")
    return int(width), int(height)
