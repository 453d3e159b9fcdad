"""The `swift` of release 0.1.0, whose runs must still resume. It has no tint, and cells of half the size."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from nightfuse.methods.spec import SIZE_MULTIPLE, Kind
from nightfuse.training.networks import mixing
from nightfuse.training.networks.cells import (
    Cells,
    blankness,
    describe_cells,
    enlarged,
    halved,
    moments_of,
)
from nightfuse.training.networks.layers import conv_relu, start_small

FINE, COARSE = 16, 32  # channels
DILATIONS = 2, 5
MAX_HEADROOM = 0.48  # the most that white is dimmed
VEIL_LEVEL = 0.4  # the visible is no veil below this
CLEAR_WARMTH = 0.6  # more warmth than this makes a case of veiling no clearer
VEIL_GAIN, VEIL_WEIGHT, VEIL_BIAS = 6, 2, 2.5
FULL_COLOUR_LEVEL, MIN_SATURATION = 0.25, 0.15  # the colour fades where the visible is dark


class PlainSwift(nn.Module):
    kind = Kind.MAPS
    multiple = SIZE_MULTIPLE

    def __init__(self) -> None:
        super().__init__()
        self.fine = conv_relu(len(Cells._fields), FINE)
        self.middle = conv_relu(FINE, COARSE, stride=2)
        self.coarse = conv_relu(COARSE, COARSE, stride=2)
        self.wide = nn.ModuleList(conv_relu(COARSE, COARSE, dilation=dilation) for dilation in DILATIONS)
        self.scene = nn.Sequential(
            nn.Linear(2 * COARSE + 1, COARSE), nn.ReLU(), nn.Linear(COARSE, 2 * COARSE + 3)
        )
        self.lift = nn.Conv2d(COARSE, COARSE, 1)
        self.merge = nn.Sequential(nn.ReLU(), conv_relu(COARSE, FINE))
        self.refine = nn.Sequential(nn.Conv2d(FINE, FINE, 1))
        self.head = nn.Conv2d(FINE, 5, 1)
        start_small(self, self.head, {2: -1.0})

    def maps(self, ir: Tensor, visible: Tensor) -> dict[str, Tensor]:
        mix, tone, cells = self._choose(ir, visible)
        lit = cells.visible / tone.clamp(min=FULL_COLOUR_LEVEL)
        return {"maps": torch.cat([mix, lit.clamp(MIN_SATURATION, 1.0)], dim=1)}

    def forward(self, ir: Tensor, visible: Tensor) -> Tensor:
        return mixing.mixed(self._choose(*mixing.at_working_size(ir, visible, self.multiple))[0], ir, visible)

    def _choose(self, ir: Tensor, visible: Tensor) -> tuple[Tensor, Tensor, Cells]:
        cells = describe_cells(moments_of(ir, visible), block=4)
        fine = self.fine(torch.cat(cells, dim=1))
        middle = self.middle(fine)
        coarse = self.coarse(middle)
        for block in self.wide:
            coarse = coarse + block(coarse)

        warm, bright = cells.warmth.clamp(0.0, CLEAR_WARMTH), (cells.visible - VEIL_LEVEL).relu()
        veiled = VEIL_GAIN * halved(warm * bright * blankness(cells)).amax(dim=(2, 3))
        summary = torch.cat([coarse.mean(dim=(2, 3)), coarse.amax(dim=(2, 3)) / 4, veiled], dim=1)
        gate, shift, exposure = self.scene(summary)[:, :, None, None].split(COARSE, dim=1)
        merged = self.merge(middle + enlarged(self.lift(coarse * (2 * gate.sigmoid()) + shift)))
        context = functional.conv2d(merged, self.get_parameter("refine.0.weight"))
        *logits, free = self.head((self.refine(fine) + enlarged(context)).relu()).split(1, dim=1)

        to_ir, to_visible, from_ir, from_warmth = (logit.sigmoid() for logit in logits)
        dimming = (
            MAX_HEADROOM * (exposure[:, :1] + VEIL_WEIGHT * veiled[:, :, None, None] - VEIL_BIAS).sigmoid()
        )
        exposed = cells.visible * mixing.curve_gain(cells.visible, exposure[:, 1:], dimming)
        tone = mixing.warmed(exposed, cells, from_ir, from_warmth, free)
        gains = mixing.MAX_GAIN * to_ir, mixing.MAX_GAIN * to_visible
        return mixing.mix_maps(cells, tone, *gains), tone, cells
