"""From a network's choices for each cell to the linear mix that any resolution can apply.

fused = ir_gain·ir + visible_gain·visible + offset. Levels are on 0-1.
"""

import torch
from torch import Tensor
from torch.nn import functional

from nightfuse.training.networks.cells import WARMTH_GAIN, Cells, fourth_power, halved

MAX_GAIN = 1.6
CURVE_GAIN, FREE_LIFT = 0.3, 0.1  # of the scene's curve, and of the tone that follows neither camera
LEAST_ROOM = 0.03  # left above white, so that brightening never divides by 0


def curve_gain(level: Tensor, curve: Tensor, dimming: Tensor | float = 0.0) -> Tensor:
    """What one curve for the whole scene multiplies each level by. Without `dimming`, white stays white."""
    shadows, slope = (CURVE_GAIN * curve).split(1, dim=1)
    return (1 + shadows + level * (slope - shadows - dimming - slope * level)).clamp(min=0.0)


def warmed(level: Tensor, cells: Cells, from_ir: Tensor, from_warmth: Tensor, free: Tensor) -> Tensor:
    """The cells' tones. They ease off towards white, so that warm things are not clipped flat."""
    lift = (
        from_ir * cells.ir * (MAX_GAIN / 2)
        + from_warmth * cells.warmth.relu() * (MAX_GAIN / WARMTH_GAIN)
        + FREE_LIFT * free
    )
    crowding = lift.relu() / (1 + LEAST_ROOM - level).clamp(min=LEAST_ROOM)
    return level + lift / (1 + fourth_power(crowding)).sqrt().sqrt()


def mix_maps(cells: Cells, tone: Tensor | float, ir_gain: Tensor, visible_gain: Tensor) -> Tensor:
    """Both gains, and the offset that gives each cell its tone."""
    offset = tone - ir_gain * cells.ir - visible_gain * cells.visible
    return torch.cat([ir_gain, visible_gain, offset], dim=1)


def at_working_size(ir: Tensor, visible: Tensor, multiple: int) -> list[Tensor]:
    """About half of a training crop, as a picture 640 wide is reduced."""
    rows, columns = [max(1, round(side / 2 / multiple)) * multiple for side in ir.shape[2:]]
    if ir.shape[2:] == (2 * rows, 2 * columns):  # the same, and far quicker
        return [halved(ir), halved(visible)]
    return [functional.adaptive_avg_pool2d(each, (rows, columns)) for each in (ir, visible)]


def mixed(maps: Tensor, ir: Tensor, visible: Tensor) -> Tensor:
    """(N, C, H, W): the fused luma, the two gains, and any further maps at full size."""
    rows, columns = (_interpolation(maps.shape[dim], ir.shape[dim], maps) for dim in (2, 3))
    # Bilinear. As two products it is quicker than `interpolate`, above all backwards.
    ir_gain, visible_gain, offset, *further = (rows.T @ (plane @ columns) for plane in maps.split(1, dim=1))
    return torch.cat([ir_gain * ir + visible_gain * visible + offset, ir_gain, visible_gain, *further], dim=1)


def _interpolation(cells: int, pixels: int, like: Tensor) -> Tensor:
    identity = torch.eye(cells, dtype=like.dtype, device=like.device)
    return functional.interpolate(identity[None], pixels, mode="linear")[0]
