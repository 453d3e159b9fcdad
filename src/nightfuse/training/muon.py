"""Muon (Jordan et al., 2024) for convolutions. PyTorch's own takes only matrices."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn, optim

MOMENTUM = 0.95
NEWTON_SCHULZ, ITERATIONS = (3.4445, -4.775, 2.0315), 5  # the authors' quintic
ADAM_SIZE = 0.2  # the RMS of an Adam step, so that both share a learning rate (Liu et al., 2025)
GAIN_PACE = 6  # times the learning rate: gains, biases and the head are far larger numbers than filters
LEAST_RANK = 16  # the first layer, the head and depthwise filters are left to Adam


class Muon(optim.AdamW):
    """Orthogonalised momentum for the weights that mix channels, and AdamW for the rest."""

    def __init__(self, parameters: Iterable[nn.Parameter], learning_rate: float, decay: float) -> None:
        mixing: list[nn.Parameter] = []
        filters: list[nn.Parameter] = []
        gains: list[nn.Parameter] = []
        for weight in parameters:
            if weight.ndim == 1 or len(weight) < LEAST_RANK:
                gains.append(weight)
            else:
                (filters if weight.shape[1] < LEAST_RANK else mixing).append(weight)
        groups: list[dict[str, Any]] = [
            {"params": mixing},
            {"params": filters},
            {"params": gains, "weight_decay": 0.0, "pace": GAIN_PACE},
        ]
        super().__init__(groups, learning_rate, weight_decay=decay, fused=True)

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        group = self.param_groups[0]
        for weight in group["params"]:
            if weight.grad is None:
                continue
            state = self.state[weight]
            if not state:
                state.update(step=torch.zeros(()), momentum=torch.zeros_like(weight))
            ahead = weight.grad.lerp(state["momentum"].lerp_(weight.grad, 1 - MOMENTUM), MOMENTUM).flatten(1)
            weight.mul_(1 - group["lr"] * group["weight_decay"])
            size = group["lr"] * ADAM_SIZE * max(ahead.shape) ** 0.5
            weight.sub_(_orthogonalised(ahead).reshape(weight.shape), alpha=size)
            weight.grad = None  # so that Adam passes over it
        return super().step()


def _orthogonalised(matrix: Tensor) -> Tensor:
    if len(matrix) > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    a, b, c = NEWTON_SCHULZ
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(ITERATIONS):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix
