"""Nothing can be brighter than white glare, so a person in it gets room by the dimming of all whites.

Dimming only round them would paint a halo. Nothing here is learned.
Levels are on 0-1, and each pair is where a ramp begins and where it ends.
"""

from typing import Any

import torch
from torch import Tensor

from nightfuse.training.networks.cells import Cells, blankness, blurred
from nightfuse.training.networks.heat import Heat, ramp

HEADROOM = 0.42  # the most that white is dimmed
VEILED_WARMTH = 0.08, 0.3  # the least that needs room, and the most that is given any
CROWDED = 0.8, 1.0  # the veil's level plus that warmth
# Daylight is bright and full of detail, as glare and smoke are not. Dimming it would bring on dusk.
DAYLIGHT = 0.11, 0.19  # the mean square of the visible where it has detail, counting 0 elsewhere
DAYLIGHT_SPARED = 0.75
TWILIGHT = 0.04, 0.1  # the same. Above it, a hot thing in white is most often a roof against the sky
DETAIL = 0.003, 0.008  # of a cell from its neighbours' mean, which the even slope of glare is not
NOTABLE_ODDS = 0.1, 0.7  # of a person
# So many crowded cells near each other get all the room. One alone comes and goes as the camera pans.
ENOUGH_CELLS, NEAR = 4, 5


def daylight_in(cells: Cells) -> Tensor:
    """(N, 1, 1, 1), on the scale of `DAYLIGHT` and `TWILIGHT`."""
    detailed = ramp((cells.visible - blurred(cells.visible, 3)).abs(), DETAIL)
    return (cells.visible * cells.visible * detailed).mean(dim=(2, 3), keepdim=True)


def white_level(cells: Cells, heat: Heat, people: Tensor, daylight: Tensor) -> Tensor:
    """(N, 1, 1, 1): under 1 where a person, or after dark any hot thing, is in a bright, featureless area."""
    notable = torch.maximum(ramp(people, NOTABLE_ODDS), heat.hot * (1 - ramp(daylight, TWILIGHT)))
    least, most = VEILED_WARMTH
    veiled = blankness(cells) * notable * ramp(heat.warmth, (least / 2, least))
    crowded = blurred(veiled * ramp(cells.visible + heat.warmth.clamp(max=most), CROWDED), NEAR)
    # A maximum, so that one person counts as much in a whole frame as in a training crop.
    crowding = (crowded.amax(dim=(2, 3), keepdim=True) * (NEAR**2 / ENOUGH_CELLS)).clamp(max=1.0)
    return 1 - HEADROOM * crowding * (1 - DAYLIGHT_SPARED * ramp(daylight, DAYLIGHT))


def dimming_divisor(level: Any, white: Any) -> Any:
    """Of tensors or arrays. The result rises all the way to `white`: a turn down would give glare a rim."""
    return (1 + (1 / (white * white) - 1) * level * level) ** 0.5
