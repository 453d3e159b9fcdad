"""Building blocks that the networks share."""

import torch
from torch import Tensor, distributed, nn

from nightfuse.training.devices import mean_over_processes


def conv3x3(inputs: int, outputs: int, *, bias: bool = True) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, 3, padding=1, bias=bias)


def conv_relu(inputs: int, outputs: int, *, stride: int = 1, dilation: int = 1) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, stride, dilation, dilation), nn.ReLU(inplace=True))


@torch.no_grad()
def start_small(network: nn.Module, head: nn.Conv2d, priors: dict[int, float]) -> None:
    """Convolutions that keep their input's variance, under a head that gives little but its `priors`."""
    for module in network.modules():
        if isinstance(module, nn.Conv2d):
            nn.init.kaiming_normal_(module.weight, a=1.0)
    assert head.bias is not None
    head.weight *= 0.05
    for channel, logit in priors.items():
        head.bias[channel] = logit


class SceneWide(nn.Identity):
    """An (N, C) statistic of the whole image. The graph exposes these for tiles or frames to share."""


class BatchNorm(nn.BatchNorm2d):
    """Takes its statistics over all processes' batches. PyTorch's SyncBatchNorm does so on GPUs only."""

    def forward(self, features: Tensor) -> Tensor:
        if not (self.training and distributed.is_initialized()):
            return super().forward(features)
        processes, exact = distributed.get_world_size(), features.float()
        mean = mean_over_processes(exact.mean(dim=(0, 2, 3)))
        centred = exact - mean[:, None, None]
        variance = mean_over_processes(centred.square().mean(dim=(0, 2, 3)))
        with torch.no_grad():
            assert self.running_mean is not None and self.running_var is not None and self.momentum
            count = processes * features[:, 0].numel()
            self.running_mean.lerp_(mean, self.momentum)
            self.running_var.lerp_(variance * count / (count - 1), self.momentum)
        scale = self.weight * (variance + self.eps).rsqrt()
        return (centred * scale[:, None, None] + self.bias[:, None, None]).to(features.dtype)
