"""`swift`: a small network that looks at a reduced pair and says how to mix the full-size one.

For each cell of a coarse grid it chooses a tone, and a gain for each source's detail; see `mixing`.
One more map says where people are, so that their warmth can be drawn in colour; see `heat`.
A cell is 4 pixels of the reduced pair, and so 8 of a picture 640 wide.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from nightfuse.methods.maps import CRISP_OUTPUT, TINT_OUTPUT
from nightfuse.methods.spec import Kind
from nightfuse.training.networks import mixing
from nightfuse.training.networks.cells import (
    Cells,
    describe_cells,
    enlarged,
    halved,
    moments_of,
)
from nightfuse.training.networks.emphasis import emphasised, quietened
from nightfuse.training.networks.glare import daylight_in, dimming_divisor, white_level
from nightfuse.training.networks.heat import Heat, find_heat, tint_maps
from nightfuse.training.networks.layers import SceneWide, conv3x3, conv_relu, start_small

FINE, MIDDLE, DEEP, SCENE = 16, 32, 48, 32  # channels, in multiples of the 16 that a CPU takes at once
DESCRIBED = len(Cells._fields)
DILATIONS = 1, 2
LEAST_DEVIATION = 0.02  # of the infrared, so that a blank scene's noise is not taken for shapes
PERSON_PRIOR = -4.0  # the logit of an untrained map: few cells hold a person
MIX_PRIORS = {1: 0.5, 2: -1.0}  # untrained logits: the visible's gain is 1, and the infrared lifts little

MAX_NUDGE = 4  # in units of `mixing.FREE_LIFT`, from the darkest choice to the brightest


class Finder(nn.Module):
    """Where people are."""

    def __init__(self) -> None:
        super().__init__()
        self.shapes = nn.Conv2d(1, FINE, 6, 4, 1)  # finer than a cell, which a distant person hardly fills
        self.fine = nn.Conv2d(DESCRIBED, FINE, 1)
        self.middle = conv_relu(FINE, MIDDLE, stride=2)
        self.deep = conv_relu(MIDDLE, DEEP, stride=2)
        self.wide = nn.ModuleList(conv_relu(DEEP, DEEP, dilation=dilation) for dilation in DILATIONS)
        self.from_deep = nn.Conv2d(DEEP, MIDDLE, 1)
        self.from_middle = conv3x3(MIDDLE, FINE)
        self.head = nn.Conv2d(FINE, 1, 1)
        start_small(self, self.head, {0: PERSON_PRIOR})

    def forward(self, standardised_ir: Tensor, described: Tensor) -> Tensor:
        """Logits."""
        fine = (self.shapes(standardised_ir) + self.fine(described)).relu()
        middle = self.middle(fine)
        deep = self.deep(middle)
        for block in self.wide:
            deep = deep + block(deep)
        middle = (middle + enlarged(self.from_deep(deep))).relu()
        fine = (fine + enlarged(self.from_middle(middle))).relu()
        return self.head(fine)


class Mixer(nn.Module):
    """How to mix each cell."""

    def __init__(self) -> None:
        super().__init__()
        self.from_cells, self.from_people = nn.Conv2d(DESCRIBED, FINE, 1), nn.Conv2d(1, FINE, 1)
        self.middle, self.deep = conv_relu(FINE, FINE, stride=2), conv_relu(FINE, FINE, dilation=2)
        self.scene = nn.Sequential(nn.Linear(2 * FINE, SCENE), nn.ReLU())
        self.from_scene, self.curve = nn.Linear(SCENE, FINE), nn.Linear(SCENE, 2)
        self.from_deep, self.from_middle = conv3x3(FINE, FINE), conv3x3(FINE, FINE)
        self.merge = conv_relu(FINE, FINE)
        self.head = nn.Conv2d(FINE, 5, 1)
        start_small(self, self.head, MIX_PRIORS)
        for layer in self.modules():  # zeros would darken the border, which shows as a seam in a larger photo
            if isinstance(layer, nn.Conv2d) and layer.kernel_size != (1, 1):
                layer.padding_mode = "replicate"

    def forward(self, described: Tensor, people: Tensor) -> tuple[Tensor, Tensor]:
        """Five shares for each cell, and a tone curve from the scene's average and most striking places."""
        fine = (self.from_cells(described) + self.from_people(people)).relu()
        middle = self.middle(fine)
        deep = self.deep(halved(middle))
        scene = self.scene(torch.cat([deep.mean(dim=(2, 3)), deep.amax(dim=(2, 3)) / 4], dim=1))
        deep = (deep + self.from_scene(scene)[:, :, None, None]).relu()
        middle = (middle + enlarged(self.from_deep(deep))).relu()
        fine = (fine + enlarged(self.from_middle(middle))).relu()
        return self.head(self.merge(fine)).sigmoid(), self.curve(scene)[:, :, None, None]


class Choices(NamedTuple):
    mix: Tensor  # both gains and the offset
    people: Tensor  # logits
    cells: Cells
    heat: Heat
    daylight: Tensor


class Swift(nn.Module):
    kind = Kind.MAPS
    multiple = 16

    def __init__(self) -> None:
        super().__init__()
        self.finder, self.mixer, self.white = Finder(), Mixer(), SceneWide()

    def maps(self, ir: Tensor, visible: Tensor) -> dict[str, Tensor]:
        """The graph that users run, on a reduced pair with sides that `multiple` divides."""
        mix, logits, cells, heat, daylight = self.choose(ir, visible)
        mix, people = quietened(mix, cells), logits.sigmoid()
        crisp, tint = emphasised(mix, tint_maps(heat, people), cells, people, daylight)
        return {"maps": mix, TINT_OUTPUT: tint, CRISP_OUTPUT: crisp}

    def forward(self, ir: Tensor, visible: Tensor) -> Tensor:
        """(N, 4, H, W): the fused luma, not yet `quietened`; the two gains; and the logits of people."""
        mix, people, *_ = self.choose(*mixing.at_working_size(ir, visible, self.multiple))
        return mixing.mixed(torch.cat([mix, people], dim=1), ir, visible)

    def choose(self, ir: Tensor, visible: Tensor) -> Choices:
        moments = [halved(plane) for plane in moments_of(ir, visible)]
        cells = describe_cells(moments, block=2)
        heat = find_heat(moments[0], cells)
        standardised = (ir - heat.mean) * (0.5 / (heat.deviation + LEAST_DEVIATION))
        people = self.finder(standardised, torch.cat(cells, dim=1))
        # The two learn apart. In shared layers the search for people crowds out the picture's fine detail.
        likely = people.detach().sigmoid()

        daylight = daylight_in(cells)
        white = self.white(white_level(cells, heat, likely, daylight).flatten(1))[:, :, None, None]
        # White has no room for detail until it is dimmed. The mixer is told of that by the sign.
        told = cells._replace(whiteness=cells.whiteness * (4 * white - 3))
        shares, curve = self.mixer(torch.cat(told, dim=1), likely)
        to_ir, to_visible, from_ir, from_warmth, nudge = shares.split(1, dim=1)

        gain = mixing.curve_gain(cells.visible, curve)
        gain = gain / dimming_divisor(gain * cells.visible, white)
        # None in white, or glare would get a dark heart.
        free = MAX_NUDGE * (nudge - 0.5) * (1 - cells.visible)
        tone = mixing.warmed(gain * cells.visible, cells, from_ir, from_warmth, free)
        mix = mixing.mix_maps(cells, tone, mixing.MAX_GAIN * to_ir, mixing.MAX_GAIN * to_visible * gain)
        return Choices(mix, people, cells, heat, daylight)
