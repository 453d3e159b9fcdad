"""The two papers' losses. Images are (N, 1, H, W) on 0-1."""

import math
from collections.abc import Iterable
from statistics import fmean

import torch
from torch import Tensor
from torch.nn import functional


def sobel(image: Tensor) -> Tensor:
    """Sobel / 4 as (N, 2, H, W): gx, then gy. The border is repeated, so a patch's edge is no gradient."""
    padded = functional.pad(image, (1, 1, 1, 1), mode="replicate")
    across = padded[..., 2:] - padded[..., :-2]
    down = padded[..., 2:, :] - padded[..., :-2, :]
    gx = across[..., :-2, :] + 2 * across[..., 1:-1, :] + across[..., 2:, :]
    gy = down[..., :-2] + 2 * down[..., 1:-1] + down[..., 2:]
    return torch.cat([gx, gy], dim=1) / 4


def l1_norm(gradient: Tensor) -> Tensor:
    return gradient.abs().sum(dim=1, keepdim=True)


def visible_weight(luminances: Iterable[float]) -> float:
    """β₂ of Eq. 1, from each visible image's mean grey level on 0-1. Eq. 2 gives β₁ = 1 − β₂."""
    return fmean(1 - math.log1p(math.exp(-luminance)) for luminance in luminances)


def foreground_pixel(fused: Tensor, ir: Tensor, visible: Tensor, mask: Tensor, beta1: float) -> Tensor:
    """Eq. 3."""
    return (mask * (beta1 * l1_norm(fused - ir) + (1 - beta1) * l1_norm(fused - visible))).mean()


def foreground_gradient(fused: Tensor, ir: Tensor, visible: Tensor, mask: Tensor, beta1: float) -> Tensor:
    """Eq. 4: Eq. 3 on both signed gradient components."""
    return foreground_pixel(sobel(fused), sobel(ir), sobel(visible), mask, beta1)


def max_pixel(fused: Tensor, ir: Tensor, visible: Tensor, region: Tensor | float = 1.0) -> Tensor:
    """Eq. 5 over the background; RADFNet's pixel loss over everything."""
    return (region * (fused - torch.maximum(ir, visible)).abs()).mean()


def max_gradient(fused: Tensor, ir: Tensor, visible: Tensor, region: Tensor | float = 1.0) -> Tensor:
    """Eq. 6 over the background; RADFNet's texture loss over everything."""
    return max_pixel(l1_norm(sobel(fused)), l1_norm(sobel(ir)), l1_norm(sobel(visible)), region)
