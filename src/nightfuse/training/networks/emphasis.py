"""More contrast in and beside people, for the tinted picture. Nothing here is learned.

A thermal outline is soft, and people side by side run together. Each cell keeps its tone while its detail
grows, which is an unsharp mask that costs nothing at full size. Maps are (N, C, rows, columns).
"""

import torch
from torch import Tensor

from nightfuse.training.networks.cells import Cells
from nightfuse.training.networks.glare import TWILIGHT
from nightfuse.training.networks.heat import PERSON_ODDS, ramp
from nightfuse.training.networks.mixing import mix_maps

# The share that detail grows by. Daylight has stronger edges to stand out from, and at night noise grows too.
NIGHT_DETAIL, DAY_DETAIL = 0.45, 0.9
DAY_WARMTH = 0.6  # the same within the amber


def emphasised(
    mix: Tensor, tint: Tensor, cells: Cells, people: Tensor, daylight: Tensor
) -> tuple[Tensor, Tensor]:
    """The maps of the mix, and those of the tint."""
    person, day = ramp(people, PERSON_ODDS), ramp(daylight, TWILIGHT)
    more = person * (NIGHT_DETAIL + (DAY_DETAIL - NIGHT_DETAIL) * day)
    more_ir, more_visible = (more * mix[:, :2]).split(1, dim=1)
    crisp = mix + mix_maps(cells, 0.0, more_ir, more_visible)

    opacity, floor, span = tint.split(1, dim=1)
    steeper = 1 + person * (DAY_WARMTH * day)
    return crisp, torch.cat([opacity, cells.ir - (cells.ir - floor) / steeper, span / steeper], dim=1)
