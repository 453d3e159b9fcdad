"""Fixed rules on top of what `swift` has learnt: less noise where it is flat, and clearer people in the tint.

A thermal outline is soft, and people side by side run together. Each cell keeps its tone while its detail
grows, which is an unsharp mask that costs nothing at full size. Maps are (N, C, rows, columns).
"""

import torch
from torch import Tensor

from nightfuse.training.networks.cells import Cells, halved, spread_of
from nightfuse.training.networks.glare import TWILIGHT
from nightfuse.training.networks.heat import LEAST_SPAN, PERSON_ODDS, ramp
from nightfuse.training.networks.mixing import mix_maps

# The most that detail grows by. Daylight has stronger edges to stand out from, and at night noise grows too.
NIGHT_DETAIL, DAY_DETAIL = 0.65, 0.9
MOST_ADDED = 0.075  # to a cell's spread, on 0-1. What stands out already would get a halo
DAY_WARMTH = 0.5  # the most that detail grows by within the amber
FLAT = 3 / 255, 6 / 255  # the spread of a cell that holds only noise, and of one that surely has detail
USUAL_NOISE = 2 / 255  # where even the flattest part of a scene has a greater spread, those grow with it
# The network's odds of a person. Below them a pixel must be warmer to be tinted, by this share of the span,
# or a warm wall or road would show as a halo in the cells round a person.
SURE_ODDS, DOUBT = (0.4, 0.85), 0.2


def quietened(mix: Tensor, cells: Cells) -> Tensor:
    """Gains whose squares add up to at most 1 give no more noise than the noisier camera has."""
    gains = mix[:, :2]
    spread = spread_of(torch.maximum(cells.ir_edges, cells.visible_edges))
    noise = halved(halved(spread)).amin(dim=(2, 3), keepdim=True).clamp(min=USUAL_NOISE)
    flat = 1 - ramp(spread * (USUAL_NOISE / noise), FLAT)
    excess = 1 - 1 / (gains * gains).sum(dim=1, keepdim=True).sqrt().clamp(min=1.0)
    return mix - mix_maps(cells, 0.0, *(flat * excess * gains).split(1, dim=1))


def emphasised(
    mix: Tensor, tint: Tensor, cells: Cells, people: Tensor, daylight: Tensor
) -> tuple[Tensor, Tensor]:
    """The maps of the mix, and those of the tint."""
    person, day, gains = ramp(people, PERSON_ODDS), ramp(daylight, TWILIGHT), mix[:, :2]
    spreads = gains * spread_of(torch.cat([cells.ir_edges, cells.visible_edges], dim=1))
    room = MOST_ADDED / (spreads.sum(dim=1, keepdim=True) + 1e-6)
    more = person * torch.minimum(room, NIGHT_DETAIL + (DAY_DETAIL - NIGHT_DETAIL) * day)
    crisp = mix + mix_maps(cells, 0.0, *(more * gains).split(1, dim=1))

    opacity, floor, span = tint.split(1, dim=1)
    steeper = torch.minimum(1 + person * (DAY_WARMTH * day), span / LEAST_SPAN)
    floor, span = cells.ir - (cells.ir - floor) / steeper, span / steeper
    raised = span * (DOUBT * (1 - ramp(people, SURE_ODDS)))
    return crisp, torch.cat([opacity, floor + raised, span - raised], dim=1)
