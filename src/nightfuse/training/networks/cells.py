"""What `swift` is told about each cell of the reduced pair. Nothing here is learned."""

from collections.abc import Sequence
from typing import NamedTuple

from torch import Tensor
from torch.nn import functional

NOISE_FLOOR = 1.5 / 255
# These bring each description to a range of about 1.
DARKNESS_RATE, WARMTH_GAIN = 8, 4


class Cells(NamedTuple):
    """(N, 1, rows, columns) each."""

    ir: Tensor
    visible: Tensor
    darkness: Tensor
    warmth: Tensor  # against the surroundings
    ir_edges: Tensor  # logarithmic, and negative where it is flat
    visible_edges: Tensor
    agreement: Tensor  # the two pictures' correlation
    whiteness: Tensor


def halved(planes: Tensor) -> Tensor:
    return functional.avg_pool2d(planes, 2)


def enlarged(planes: Tensor, factor: float = 2.0) -> Tensor:
    return functional.interpolate(planes, scale_factor=factor, mode="bilinear")


def blurred(planes: Tensor, side: int) -> Tensor:
    return functional.avg_pool2d(planes, side, 1, side // 2, count_include_pad=False)


def fourth_power(values: Tensor) -> Tensor:
    squared = values * values  # ONNX Runtime's Pow is slower
    return squared * squared


def moments_of(ir: Tensor, visible: Tensor) -> list[Tensor]:
    """Their means over any area give its levels, its spreads and its correlation."""
    return [ir, visible, ir * ir, visible * visible, ir * visible]


def describe_cells(moments: Sequence[Tensor], block: int) -> Cells:
    """A cell for each 2x2 of `moments`. `block` cells make 16 pixels of a picture 640 wide."""
    ir_level, visible_level = map(halved, moments[:2])
    *means, ir_square, visible_square, product = (
        functional.avg_pool2d(plane, 4, 2, 1, count_include_pad=False) for plane in moments
    )
    spreads = [
        (square - mean * mean + NOISE_FLOOR**2).sqrt()
        for square, mean in zip((ir_square, visible_square), means, strict=True)
    ]
    ir_edges, visible_edges = (spread.log() / 2 + 2 for spread in spreads)
    return Cells(
        ir_level,
        visible_level,
        darkness=(-DARKNESS_RATE * visible_level).exp(),
        warmth=WARMTH_GAIN * (ir_level - _background(ir_level, block)),
        ir_edges=ir_edges,
        visible_edges=visible_edges,
        agreement=(product - means[0] * means[1]) / (spreads[0] * spreads[1]),
        whiteness=fourth_power(visible_level),
    )


def _background(level: Tensor, block: int) -> Tensor:
    """A morphological opening: the picture without bright things narrower than five blocks."""
    eroded = -functional.max_pool2d(-functional.avg_pool2d(level, block), 5, 1, 2)
    return enlarged(blurred(functional.max_pool2d(eroded, 5, 1, 2), 3), block)


def spread_of(edges: Tensor) -> Tensor:
    """The local standard deviation that `Cells` holds the logarithm of."""
    return (2 * (edges - 2)).exp()


def blankness(cells: Cells) -> Tensor:
    """1 where the visible is featureless."""
    return (-3 * cells.visible_edges).clamp(0.0, 1.0)
