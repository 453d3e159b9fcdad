"""From the map of people to the maps of the tint; see `methods.tint`. Nothing here is learned.

Maps are (N, 1, rows, columns), and a cell is 8 pixels of a picture 640 wide. Levels are on 0-1.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from nightfuse.training.networks.cells import WARMTH_GAIN, Cells, blurred, enlarged, halved

# Each pair is where a ramp begins and where it ends.
PERSON_ODDS = 0.1, 0.45  # wide, so that a doubtful person fades and does not blink
HOT_DEVIATIONS = 2.5, 4.5  # above the scene's mean. Sunlit walls and ground widen the deviation themselves
HOT_WARMTH = 0.15, 0.3  # above the surroundings

PERSON_OPACITY, HOT_OPACITY = 0.9, 0.4
LEAST_SPAN = 24 / 255  # or noise round a person as cool as the ground would be tinted
LEAST_WEIGHT = 0.1  # of the coldest surroundings, before squaring
FAR_WEIGHT = 0.1  # of each wider ring of the surroundings


class Heat(NamedTuple):
    level: Tensor
    peak: Tensor  # of each cell's quarters
    warmth: Tensor  # of that, above the surroundings
    hot: Tensor  # 1 on what is compact and far warmer than the rest of the scene
    mean: Tensor  # of the scene, as is the next
    deviation: Tensor


def ramp(values: Tensor, ends: tuple[float, float]) -> Tensor:
    return ((values - ends[0]) / (ends[1] - ends[0])).clamp(0.0, 1.0)


def find_heat(quarters: Tensor, cells: Cells) -> Heat:
    """`quarters` is the infrared at 2x2 values to a cell."""
    peak, mean = functional.max_pool2d(quarters, 2), cells.ir.mean(dim=(2, 3), keepdim=True)
    above = peak - mean
    deviation = ((above * above).mean(dim=(2, 3), keepdim=True) + 1e-6).sqrt()
    warmth = cells.warmth / WARMTH_GAIN + (peak - cells.ir)
    hot = ramp(above / deviation, HOT_DEVIATIONS) * ramp(warmth, HOT_WARMTH)
    return Heat(cells.ir, peak, warmth, hot, mean, deviation)


def tint_maps(heat: Heat, people: Tensor) -> Tensor:
    """Three maps: the opacity, the level of the surroundings, and the span up to the warmest."""
    person = ramp(people, PERSON_ODDS)
    found = torch.maximum(person, heat.hot)
    # The sky, or a black border, would make whatever lies beside it look warm.
    ordinary = (heat.level / (heat.mean + 1e-6)).clamp(LEAST_WEIGHT, 1.0)
    floor = enlarged(_surroundings(heat.level, (1 - found) * ordinary * ordinary))
    warmest = functional.max_pool2d(found * (heat.peak - floor), 2)
    span = blurred(functional.max_pool2d(warmest, 3, 1, 1), 3).clamp(min=LEAST_SPAN)
    opacity = torch.maximum(PERSON_OPACITY * person, HOT_OPACITY * heat.hot)
    return torch.cat([opacity, floor, enlarged(span)], dim=1)


def _surroundings(level: Tensor, free: Tensor) -> Tensor:
    """At half the size: the mean of the `free` cells near by, or far off where a person fills the view."""
    sums = halved(torch.cat([level * free, free], dim=1))
    everywhere = sums.mean(dim=(2, 3), keepdim=True)
    wide = enlarged(blurred(halved(sums), 5)) + FAR_WEIGHT * everywhere
    total, weight = (blurred(sums, 3) + FAR_WEIGHT * wide).split(1, dim=1)
    return total / weight.clamp(min=1e-6)
