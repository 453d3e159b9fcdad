"""The typed description of a run. Each network's recipe extends it; see `recipes`."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
import onnx
import torch
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)
from torch import Tensor, nn, optim

from nightfuse.core.errors import unknown_choice
from nightfuse.core.formats import Fields, Format
from nightfuse.core.progress import Progress
from nightfuse.imaging.color import quantise
from nightfuse.people.foreground import MaskSource, Unlabelled
from nightfuse.people.masks import PERSON_CLASS
from nightfuse.pipeline.settings import Settings, names_in
from nightfuse.training.data import Batch, PatchSet, Sample
from nightfuse.training.graph import trace

# These do not change the weights, so a resumed run may choose them anew.
FREE_KEYS = frozenset(
    {"checkpoint_every", "validate_every", "export_ranks", "cache_megabytes", "loaders", "upgraded"}
)
MAX_VALIDATION_SIDE = 640


def _keep_saliency(fields: Fields) -> Fields:
    """Version 1 had no `spotter` to mask the pairs that have no labels."""
    return fields | {"masks": {"unlabelled": "saliency", **fields.get("masks", {})}}


def _keep_plain_swift(fields: Fields) -> Fields:
    """Up to version 2 `swift` had no tint. These values switch off all that its recipe has gained since."""
    if fields.get("method") != "swift":
        return fields
    shares = ("close", "decoy", "trunk", "scenery", "expanse", "coarse", "lens", "noise", "snow", "cloud")
    scenes = {f"{name}_share": 0.0 for name in shares} | {"veil_share": 0.35, "knee": 0.0, "keep_dark": 0.0}
    scenes |= {"contrast": 0.28, "dusk": 1.0, "veiled_gain": 1.9, "spare_scenery": False, "rimless": False}
    scenes |= {"sky_margin": 7}
    loss = {"tone": 6.0, "washing": 34.0, "foreground": 15.0, "fidelity": 1.4, "edges": 10.0, "halo": 50.0}
    loss |= {"structure": 1.5, "grain": 0.0, "dullness": 0.0, "clipping": 0.0}
    sections = {"scenes": scenes | fields.get("scenes", {}), "loss": loss | fields.get("loss", {})}
    return {"tint": False, "optimizer": "adam", "learning_rate": 4e-3, "batch_size": 6} | fields | sections


CONFIG_FORMAT = Format("config", [_keep_saliency, _keep_plain_swift])


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, strict=True)


class MaskConfig(Section):
    source: MaskSource = "auto"
    unlabelled: Unlabelled = "spotter"  # what `auto` takes in a folder without labels
    classes: list[NonNegativeInt] = Field(default=[PERSON_CLASS], min_length=1)
    weights: str | None = None  # a model of one's own, for the source spotter or maskrcnn


class Trial(NamedTuple):
    """A validation picture: as it was held out, as the network saw it, and the first plane that it gave."""

    sample: Sample
    seen: Sample
    output: np.ndarray


class Review(NamedTuple):
    pictures: list[np.ndarray]
    figures: Mapping[str, float] = {}


class TrainConfig(Section):
    """The methods say how a network that fuses is trained. A recipe replaces those that differ."""

    finds_people: ClassVar[bool] = False  # it then reads boxes and colours, and needs no visible
    # Of a fresh run, the part during which batch normalisation gathers its statistics.
    statistics_share: ClassVar[float] = 0.15
    memory_format: ClassVar[torch.memory_format] = torch.channels_last
    uses_every_weight: ClassVar[bool] = True  # in every step; else the processes must look for unused ones

    method: str
    pattern: str = "*"  # picks pairs by the infrared's file name
    seed: NonNegativeInt = 0
    epochs: PositiveInt = 30
    steps: PositiveInt | None = None  # replaces `epochs`
    batch_size: PositiveInt = 32  # over all processes
    patch_size: int = Field(default=120, ge=16, le=4096)
    stride: PositiveInt = 64
    learning_rate: PositiveFloat = 1e-3
    schedule: Literal["constant", "cosine"] = "constant"
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    start_from: str | None = None  # "shipped", or a run's model.safetensors
    checkpoint_every: PositiveInt = 100
    validate_every: PositiveInt = 1000
    validation_pairs: NonNegativeInt = 8
    export_ranks: list[PositiveInt] = []  # speeds up model.onnx; see `compress`
    cache_megabytes: PositiveInt = 256  # of decoded pictures
    loaders: int | None = Field(default=None, ge=0, le=256)  # processes that make batches; see `feeding`
    rig: dict[str, Any] = Settings().record("rig")
    masks: MaskConfig = MaskConfig()
    then: dict[str, Any] | None = None  # the values that differ in a further run, from this one's weights
    upgraded: bool | None = None  # set on resuming a run that began under an earlier release's defaults

    @model_validator(mode="before")
    @classmethod
    def _epochs_replace_default_steps(cls, values: Fields) -> Fields:
        return {"steps": None, **values} if "epochs" in values else values

    @field_validator("rig")
    @classmethod
    def _whole_rig(cls, rig: Fields) -> Fields:
        if unknown := rig.keys() - names_in("rig"):
            raise unknown_choice("config key", f"rig.{min(unknown)}", names_in("rig"))
        return Settings.from_record(rig).record("rig")

    def record(self) -> Fields:
        """For config.toml and checkpoints."""
        return CONFIG_FORMAT.stamped(self.model_dump(exclude_none=True))

    @property
    def settings(self) -> Settings:
        return Settings.from_record(self.rig)

    @property
    def uses_masks(self) -> bool:
        return True

    @property
    def box_classes(self) -> Sequence[int | str]:
        return ()

    @property
    def takes_thermal_alone(self) -> bool:
        return self.finds_people

    def for_weights(self, tensors: Mapping[str, Tensor], progress: Progress) -> TrainConfig:
        """This config for the variant of the network that a checkpoint holds."""
        return self

    def fitted_to(self, data: PatchSet) -> TrainConfig:
        """This config with the values that come from the training set filled in."""
        return self

    def example(self, data: PatchSet, position: int, rng: np.random.Generator) -> Sample:
        """What the network sees at this place in the run."""
        return self.augment(data.patch(position), rng)

    def held_out(self, sample: Sample) -> Sample:
        """What is kept of a validation picture: its centre."""
        top, left = (max(0, (length - MAX_VALIDATION_SIDE) // 2) for length in sample.ir.shape)
        return sample.window(top, left, MAX_VALIDATION_SIDE, self.patch_size)

    def augment(self, sample: Sample, rng: np.random.Generator) -> Sample:
        """A patch or a validation picture as the network sees it, with any `extra` that the losses need."""
        return sample

    def build_network(self) -> nn.Module:
        """It declares its `kind`; see `graph`."""
        raise NotImplementedError

    def rehearse(self) -> None:
        """Refuse what would fail only after training, before any file is read or written."""

    def graph(self, network: nn.Module, progress: Progress) -> tuple[onnx.ModelProto, dict[str, Any]]:
        """The trained network as users run it, and its metadata."""
        return trace(network)

    def initialise(self, network: Any) -> None:
        """Prepare the weights of a run that neither resumes nor starts from others."""

    def build_optimizer(self, network: nn.Module) -> optim.Optimizer:
        return optim.Adam(network.parameters(), self.learning_rate)

    def losses(self, output: Tensor, batch: Batch) -> dict[str, Tensor]:
        """Weighted terms, each a mean over the batch. Training minimises their sum."""
        raise NotImplementedError

    def review(self, network: Callable[..., np.ndarray], trials: Sequence[Trial]) -> Review:
        """Each one's infrared, visible and result side by side."""
        rows = ([seen.ir, seen.visible, quantise(255 * output)] for _, seen, output in trials)
        return Review([np.hstack([part for part in row if part is not None]) for row in rows])
