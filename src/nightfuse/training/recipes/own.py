"""How a user's own module is trained: `method` is `module:factory`, and the losses are theirs to weigh."""

from typing import Any, ClassVar, Literal

import onnx
import torch
from pydantic import Field, JsonValue, NonNegativeFloat, PositiveInt, model_validator
from torch import Tensor, nn

from nightfuse.core.errors import NightfuseError
from nightfuse.core.progress import Progress
from nightfuse.metrics.formulas.vif import MIN_SIDE
from nightfuse.training import losses, scores
from nightfuse.training.config import Section, TrainConfig
from nightfuse.training.data import Batch
from nightfuse.training.own.network import OwnNetwork
from nightfuse.training.own.proof import proven_graph, rehearse
from nightfuse.training.own.reach import measured_margin
from nightfuse.training.own.steps import bytes_a_pixel


class OwnLoss(Section):
    """Each term's weight. The defaults are `radfnet`'s."""

    max_pixel: NonNegativeFloat = 1.0
    max_gradient: NonNegativeFloat = 2.0
    foreground_pixel: NonNegativeFloat = 0.0
    foreground_gradient: NonNegativeFloat = 0.0
    ssim: NonNegativeFloat = 0.0
    qabf: NonNegativeFloat = 0.0
    vif: NonNegativeFloat = 0.0
    beta1: float = Field(default=losses.PAPER_BETA1, ge=0, le=1)  # the infrared's share of the foreground

    @property
    def weights(self) -> dict[str, float]:
        return {name: weight for name, weight in self if weight and name != "beta1"}


class OwnConfig(TrainConfig):
    # The module is trained as plain PyTorch would, since its author has not planned for our economies.
    statistics_share: ClassVar[float] = 1.0
    memory_format: ClassVar[torch.memory_format] = torch.contiguous_format
    uses_every_weight: ClassVar[bool] = False
    precision: Literal["auto", "float32", "bfloat16"] = "float32"

    epochs: PositiveInt = 2
    batch_size: PositiveInt = 8
    patch_size: int = Field(default=128, ge=16, le=4096)
    schedule: Literal["constant", "cosine"] = "cosine"
    export_ranks: list[PositiveInt] = Field(default=[], max_length=0)
    network: dict[str, JsonValue] = Field(default={})  # the factory's keyword arguments
    loss: OwnLoss = OwnLoss()

    @model_validator(mode="after")
    def _can_train(self) -> OwnConfig:
        if not self.loss.weights:
            raise NightfuseError("every loss has weight 0; give one a weight, such as loss.max_pixel=1")
        if self.loss.vif and self.patch_size < MIN_SIDE:
            raise NightfuseError(f"loss.vif needs a patch_size of at least {MIN_SIDE}")
        if self.start_from == "shipped":
            raise NightfuseError(f"{self.method} has no shipped weights; name a run's model.safetensors")
        return self

    @property
    def uses_masks(self) -> bool:
        return bool(self.loss.foreground_pixel or self.loss.foreground_gradient)

    def build_network(self) -> OwnNetwork:
        return OwnNetwork(self.method, self.model_dump()["network"])

    def rehearse(self) -> None:
        torch.manual_seed(self.seed)
        rehearse(self.build_network(), min(self.batch_size, 2), self.patch_size)

    def graph(self, network: nn.Module, progress: Progress) -> tuple[onnx.ModelProto, dict[str, Any]]:
        assert isinstance(network, OwnNetwork)
        if network.margin is None:
            network.margin = measured_margin(network.eval())
        model, metadata = proven_graph(network)
        if network.margin is None:
            progress.note(
                f"{self.method} gives other pictures in tiles, so it will run whole if memory allows; "
                "to tile it anyway, give the module a `margin`"
            )
            metadata["memory"] = bytes_a_pixel(network)
        return model, metadata

    def losses(self, output: Tensor, batch: Batch) -> dict[str, Tensor]:
        images, beta1 = (output, batch.ir, batch.visible), self.loss.beta1
        background = 1 - batch.mask if self.uses_masks else 1.0
        terms = {
            "max_pixel": lambda: losses.max_pixel(*images, background),
            "max_gradient": lambda: losses.max_gradient(*images, background),
            "foreground_pixel": lambda: losses.foreground_pixel(*images, batch.mask, beta1),
            "foreground_gradient": lambda: losses.foreground_gradient(*images, batch.mask, beta1),
            "ssim": lambda: 1 - scores.ssim(*images).mean(),
            "qabf": lambda: 1 - scores.qabf(*images).mean(),
            "vif": lambda: scores.FULL_VIF - scores.vif(*images, max_gain=1).mean(),
        }
        return {name: weight * terms[name]() for name, weight in self.loss.weights.items()}
