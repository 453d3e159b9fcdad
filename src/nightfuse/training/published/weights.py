"""A checkpoint's tensors as a network asks for them: each by its name and shape, so loading is strict."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import torch
from torch import Tensor
from torch.nn import functional

Padding = Literal["zeros", "reflect", "none"]


@dataclass(frozen=True)
class Weights:
    """`weights / "encoder"` holds those whose names start with `encoder.`."""

    fetch: Callable[[str, tuple[int, ...]], Tensor]
    prefix: str = ""
    padding: Padding = "zeros"  # of the convolutions
    bias: bool = True  # whether they have one

    def __truediv__(self, name: str) -> Weights:
        return replace(self, prefix=f"{self.prefix}{name}.")

    def padded(self, padding: Padding) -> Weights:
        return replace(self, padding=padding)

    def unbiased(self) -> Weights:
        return replace(self, bias=False)

    def tensor(self, name: str, *shape: int) -> Tensor:
        return self.fetch(self.prefix + name, shape)

    def conv(self, name: str, x: Tensor, outputs: int, size: int = 3, *, groups: int = 1) -> Tensor:
        kernel = self.tensor(f"{name}.weight", outputs, x.shape[1] // groups, size, size)
        bias = self.tensor(f"{name}.bias", outputs) if self.bias else None
        if self.padding == "reflect" and size > 1:
            x = functional.pad(x, [size // 2] * 4, mode="reflect")
        zeros = size // 2 if self.padding == "zeros" else 0
        return functional.conv2d(x, kernel, bias, padding=zeros, groups=groups)


def joined(*parts: Tensor) -> Tensor:
    return torch.cat(parts, dim=1)


def leaky(x: Tensor) -> Tensor:
    return functional.leaky_relu(x, 0.2)


def picture_mean(x: Tensor) -> Tensor:
    """Of each channel. Row by row, since one float32 sum of a million values loses digits."""
    return x.mean(dim=3, keepdim=True).mean(dim=2, keepdim=True)
