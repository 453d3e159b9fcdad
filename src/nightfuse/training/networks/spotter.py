"""The person detector: MobileNetV4-small's trunk (Qin et al., ECCV 2024) under a light feature pyramid."""

import os

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from nightfuse.core.errors import NightfuseError
from nightfuse.people.cells import CHANNELS, KIND
from nightfuse.people.hub import bound_wait
from nightfuse.training.networks.layers import BatchNorm

IMAGENET_WEIGHTS = "timm/mobilenetv4_conv_small.e2400_r224_in1k"  # on Hugging Face; Apache-2.0
THERMAL_SHARE = 0.6  # of the first layer's ImageNet filters; the rest stays with the colours
WIDE, NARROW = 64, 32  # the pyramid's channels: at strides 32 to 8, and at 4
FILTER_SIZE = 0.03  # as in the ImageNet weights; before a batch norm, it only sets how fast a layer learns
PRIOR_LOGIT = -4.0  # people are rare, and a network that starts by knowing it trains calmly


class Conv(nn.Module):
    def __init__(
        self, inputs: int, outputs: int, kernel: int = 1, stride: int = 1, groups: int = 1, relu: bool = True
    ) -> None:
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False)
        nn.init.normal_(self.conv.weight, std=FILTER_SIZE)
        self.bn, self.relu = BatchNorm(outputs), relu
        # On a CPU, the gradients of these take up to twenty times as long in bfloat16.
        self.in_float32 = groups > 1 and (kernel > 3 or stride > 1)

    def forward(self, features: Tensor) -> Tensor:
        if self.in_float32:
            with torch.autocast(features.device.type, enabled=False):
                features = self.conv(features.float()).to(features.dtype)
        else:
            features = self.conv(features)
        features = self.bn(features)
        return features.relu_() if self.relu else features


def separable(channels: int, kernel: int) -> nn.Module:
    return nn.Sequential(Conv(channels, channels, kernel, groups=channels), Conv(channels, channels))


class Bottleneck(nn.Module):
    """The universal inverted bottleneck. `start` and `mid` are its depthwise kernels, or 0 for none."""

    def __init__(self, inputs: int, wide: int, outputs: int, start: int, mid: int, stride: int = 1) -> None:
        super().__init__()
        self.dw_start = Conv(inputs, inputs, start, groups=inputs, relu=False) if start else nn.Identity()
        self.pw_exp = Conv(inputs, wide)
        self.dw_mid = Conv(wide, wide, mid, stride, groups=wide) if mid else nn.Identity()
        self.pw_proj = Conv(wide, outputs, relu=False)
        self.residual = stride == 1

    def forward(self, features: Tensor) -> Tensor:
        change = self.pw_proj(self.dw_mid(self.pw_exp(self.dw_start(features))))
        return features + change if self.residual else change


class Merge(nn.Module):
    """One step down the pyramid: the coarser level's meaning, added to this level's detail."""

    def __init__(self, coarse: int, fine: int, outputs: int, kernel: int) -> None:
        super().__init__()
        self.coarse, self.fine = Conv(coarse, outputs, relu=False), Conv(fine, outputs, relu=False)
        self.mix = separable(outputs, kernel)

    def forward(self, coarse: Tensor, fine: Tensor) -> Tensor:
        return self.mix(self.fine(fine) + functional.interpolate(self.coarse(coarse), scale_factor=2.0))


class Spotter(nn.Module):
    """Infrared (N, 1, H, W) and RGB (N, 3, H, W) on 0-1 to (N, 6, H / 4, W / 4); see `people.cells`.

    H and W are multiples of 32. A missing visible camera is exactly black.
    """

    kind = KIND

    def __init__(self) -> None:
        super().__init__()
        self.stem = Conv(4, 32, 3, 2)
        self.blocks = nn.ModuleList(
            [
                nn.Sequential(Conv(32, 32, 3, 2), Conv(32, 32)),
                nn.Sequential(Conv(32, 96, 3, 2), Conv(96, 64)),
                nn.Sequential(
                    Bottleneck(64, 192, 96, 5, 5, stride=2),
                    *(Bottleneck(96, 192, 96, 0, 3) for _ in range(4)),
                    Bottleneck(96, 384, 96, 3, 0),
                ),
                # Half of the published stage, which leaves time for the pyramid.
                nn.Sequential(
                    Bottleneck(96, 576, 128, 3, 3, stride=2),
                    Bottleneck(128, 512, 128, 5, 5),
                    Bottleneck(128, 512, 128, 0, 5),
                ),
            ]
        )
        self.pyramid = nn.ModuleList(
            [Merge(128, 96, WIDE, 5), Merge(WIDE, 64, WIDE, 5), Merge(WIDE, 32, NARROW, 3)]
        )
        self.refine = separable(NARROW, 3)
        self.head = nn.Conv2d(NARROW, CHANNELS, 1)
        nn.init.normal_(self.head.weight, std=0.01)
        self.head.bias = nn.Parameter(torch.tensor([PRIOR_LOGIT, PRIOR_LOGIT, 0, 0, 0, 0]))

    def forward(self, ir: Tensor, visible: Tensor) -> Tensor:
        features = self.stem(torch.cat([ir, visible], dim=1))
        levels = [features := block(features) for block in self.blocks]
        for merge, fine in zip(self.pyramid, levels[-2::-1], strict=True):
            features = merge(features, fine)
        return self.head(features + self.refine(features))

    def load_imagenet(self) -> None:
        """Start the trunk from the published weights, which are downloaded once."""
        os.environ.update(HF_HUB_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_XET="1")  # Xet has telemetry too
        from huggingface_hub import hf_hub_download

        bound_wait()
        try:
            published = load_file(hf_hub_download(IMAGENET_WEIGHTS, "model.safetensors"))
        except Exception as error:  # the hub's and its HTTP client's errors share no base class
            raise NightfuseError(
                f"{IMAGENET_WEIGHTS} cannot be downloaded from Hugging Face; try --start-from shipped"
            ) from error
        trunk = {
            key: published["blocks." + key.replace(".bn.", ".bn1." if key[0] in "01" else ".bn.")]
            for key in self.blocks.state_dict()
        }
        self.blocks.load_state_dict(trunk)
        self.stem.bn.load_state_dict({key: published[f"bn1.{key}"] for key in self.stem.bn.state_dict()})
        colours = published["conv_stem.weight"]
        filters = [THERMAL_SHARE * colours.sum(dim=1, keepdim=True), (1 - THERMAL_SHARE) * colours]
        self.stem.conv.load_state_dict({"weight": torch.cat(filters, dim=1)})
