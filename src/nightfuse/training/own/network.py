"""A user's module behind the interface that our own networks have."""

import inspect
from annotationlib import Format
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from nightfuse.core.errors import NightfuseError
from nightfuse.methods.interface import visible_likeness
from nightfuse.methods.spec import Kind
from nightfuse.runtime.metadata import MAX_REACH
from nightfuse.training.own.code import find_factory, located

CONTRACT = "forward(ir, visible) must take two (N,1,H,W) tensors and return one such"
MULTIPLES = (1, 2, 4, 8, 16, 32, 64, 128)  # tried in turn where the module states none
PROBE_SIDES = 64, 96  # at least; a deep network needs some pixels at its coarsest level


def probe(height: int, width: int, count: int = 1) -> Tensor:
    """An infrared and a visible batch, as (2, N, 1, H, W): grain on ramps, so no part is like the whole."""
    grain = torch.rand(2, count, 1, height, width, generator=torch.Generator().manual_seed(0))
    ramp = torch.linspace(0, 0.3, height)[:, None] + torch.linspace(0, 0.3, width)
    return 0.4 * grain + torch.stack([ramp, 0.6 - ramp])[:, None, None]


def odd_multiples(multiple: int, *sides: int) -> list[int]:
    """Sides of about these lengths that suit `multiple`, but not twice that."""
    return [multiple * (max(2, side // multiple) | 1) for side in sides]


def _takes_visible_first(module: nn.Module) -> bool:
    """By the names of its arguments, as for a graph's inputs."""
    try:
        first, second, *_ = inspect.signature(module.forward, annotation_format=Format.STRING).parameters
    except ValueError:  # it has no two names
        return False
    return visible_likeness(first) > visible_likeness(second)


class OwnNetwork(nn.Module):
    """Takes any size, as the exported model does: it pads to the module's multiple, and crops."""

    kind = Kind.LUMA

    def __init__(self, method: str, arguments: Mapping[str, Any]) -> None:
        super().__init__()
        factory = find_factory(method)
        with located(f"{method} failed"):
            own = factory(**arguments)
        if not isinstance(own, nn.Module):
            raise NightfuseError(f"{method} must return a torch.nn.Module, not {type(own).__name__}")
        self.method, self.own = method, own.cpu()
        self._order = slice(None, None, -1 if _takes_visible_first(own) else 1)
        self.margin = self._stated("margin", least=0)
        self.multiple = self._stated("multiple", least=1) or self._least_multiple()

    def forward(self, ir: Tensor, visible: Tensor) -> Tensor:
        if torch.compiler.is_exporting():  # a model's caller pads
            return self.own(*(ir, visible)[self._order]).float()
        height, width = ir.shape[2:]
        lacking = 0, -width % self.multiple, 0, -height % self.multiple
        padded = (functional.pad(image, lacking, mode="replicate") for image in (ir, visible))
        return self._checked(*padded)[..., :height, :width].float()

    @torch.no_grad()
    def on_arrays(self, ir: np.ndarray, visible: np.ndarray) -> np.ndarray:
        """(H, W) each."""
        return self(*(torch.from_numpy(image)[None, None] for image in (ir, visible)))[0, 0].numpy()

    def _checked(self, *images: Tensor) -> Tensor:
        shape = tuple(images[0].shape)
        with located(f"{self.method} failed on two tensors of shape {shape}"):
            # Copies, which it may change in place, and laid out so that `view` works.
            fused = self.own(
                *(image.clone(memory_format=torch.contiguous_format) for image in images[self._order])
            )
        if not isinstance(fused, Tensor):
            raise NightfuseError(f"{self.method} gave a {type(fused).__name__}; {CONTRACT}")
        if fused.shape != shape:
            raise NightfuseError(f"{self.method} gave shape {tuple(fused.shape)} for {shape}; {CONTRACT}")
        return fused

    def _stated(self, name: str, least: int) -> int | None:
        value = getattr(self.own, name, None)
        if value is not None and not (type(value) is int and least <= value <= MAX_REACH):
            raise NightfuseError(
                f"{self.method}: its {name} must be a whole number from {least} to {MAX_REACH}, not {value!r}"
            )
        return value

    @torch.no_grad()
    def _least_multiple(self) -> int:
        """If none suits it, the error is that of the roundest size."""
        self.eval()
        for multiple in MULTIPLES[:-1]:
            with suppress(NightfuseError):
                height, width = odd_multiples(multiple, *PROBE_SIDES)
                for more in (0, 2 * multiple):  # a stride of 3 or 5 divides only one of them
                    self._checked(*probe(height + more, width + more))
                return multiple
        self._checked(*probe(MULTIPLES[-1], 2 * MULTIPLES[-1]))
        return MULTIPLES[-1]
