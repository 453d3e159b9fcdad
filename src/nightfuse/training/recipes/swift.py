"""How `swift` is trained."""

from collections.abc import Mapping
from typing import Literal

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn, optim
from torch.nn import functional

from nightfuse.core.progress import Progress
from nightfuse.training import losses, scores
from nightfuse.training.config import Section, TrainConfig
from nightfuse.training.data import Batch, PatchSet, Sample
from nightfuse.training.muon import Muon
from nightfuse.training.networks.plain_swift import PlainSwift
from nightfuse.training.networks.swift import Swift
from nightfuse.training.scenes.tones import target_tones
from nightfuse.training.scenes.variation import SwiftScenes, vary

# Levels are on 0-1.
TONE_TOLERANCE = 0.04  # smaller errors of tone count quadratically
WASHING_TOLERANCE = 0.03
LEAST_PERSON = 300  # pixels; a picture whose people cover fewer counts less
FULL_FIDELITY = 1.5  # keeps that term positive
QUIET_GAIN = 1.1  # of both sources together
CLIPPING_LEVEL = 0.96
HALO_SCALES = (4, 8, 16, 32)  # pixels
GRAIN_BLOCK, GRAIN_LEVEL = 8, 2.5 / 255  # a block whose detail is no stronger than this holds only noise
CRISP = 1.2  # times the edges of the brighter camera at each pixel
FAINT_EDGES = 4 / 255  # a crop with weaker ones is mostly noise
PERSON_CELL = 4  # pixels. The map is taught a cell wider than the label: the infrared draws the outline
PERSON_WEIGHT = 3.0  # a missed person is worse than a tinted lamp
WEIGHT_DECAY = 0.03
PLAIN_WEIGHT = "network/refine.0.weight"  # only a checkpoint of `PlainSwift` has this


class SwiftLoss(Section):
    """With less on `tone` and `washing` beside `edges`, the infrared whitens roads and smudges skies."""

    tone: NonNegativeFloat = 50.0
    washing: NonNegativeFloat = 260.0
    foreground: NonNegativeFloat = 75.0
    fidelity: NonNegativeFloat = 1.5
    edges: NonNegativeFloat = 125.0
    structure: NonNegativeFloat = 0.8
    halo: NonNegativeFloat = 900.0
    noise: NonNegativeFloat = 0.5
    grain: NonNegativeFloat = 9.0
    dullness: NonNegativeFloat = 8.0
    clipping: NonNegativeFloat = 100.0
    people: NonNegativeFloat = 12.0  # 0 keeps the map of people as it is
    max_gain: PositiveFloat = 1.3


class SwiftConfig(TrainConfig):
    method: Literal["swift"] = "swift"
    steps: PositiveInt | None = 3000
    batch_size: PositiveInt = 12
    # Every crop teaches where people are. One in so many is also judged as a picture, at four times the cost.
    judge_every: int = Field(default=4, ge=1, le=255)
    patch_size: int = Field(default=480, ge=16, le=4096)  # `scenes.crop` is cut from this
    stride: PositiveInt = 160
    optimizer: Literal["adam", "muon"] = "muon"
    learning_rate: PositiveFloat = 1.5e-3
    schedule: Literal["constant", "cosine"] = "cosine"
    precision: Literal["float32"] = "float32"  # bfloat16 cannot hold a tone to one grey level
    tint: bool = True  # false is the network of release 0.1.0. Weights that a run starts from decide this
    scenes: SwiftScenes = SwiftScenes()
    loss: SwiftLoss = SwiftLoss()

    @property
    def takes_thermal_alone(self) -> bool:
        return self.tint and self.scenes.alone_share > 0

    def example(self, data: PatchSet, position: int, rng: np.random.Generator) -> Sample:
        every = self.judge_every if self.tint else 1
        weight, patch = 0 if position % every else every, data.patch(position)
        while patch.visible is None and (weight or rng.random() > self.scenes.alone_share):
            patch = data.random_patch(rng)
        return self.augment(patch, rng, weight)

    def augment(self, sample: Sample, rng: np.random.Generator, weight: int = 1) -> Sample:
        """`extra` holds the target tones, the clean infrared, and how many pictures this one stands for."""
        scene = vary(sample, self.scenes, rng, judged=weight > 0)
        tones = target_tones(scene, self.scenes) if weight else scene.visible
        targets = np.dstack([tones, scene.clean, np.full_like(tones, weight)])
        return Sample(scene.ir, scene.visible, scene.people, extra=targets)

    def build_network(self) -> nn.Module:
        if not self.tint:
            return PlainSwift()
        network = Swift()
        network.finder.requires_grad_(self.loss.people > 0)
        return network

    def for_weights(self, tensors: Mapping[str, Tensor], progress: Progress) -> SwiftConfig:
        tint = PLAIN_WEIGHT not in tensors
        if tint != self.tint:
            has, gets = ("a", "one too") if tint else ("no", "none")
            progress.note(f"these weights have {has} tint, so the trained model will have {gets}")
        return self.model_copy(update={"tint": tint})

    def build_optimizer(self, network: nn.Module) -> optim.Optimizer:
        if self.optimizer == "adam":
            return super().build_optimizer(network)
        return Muon(network.parameters(), self.learning_rate, WEIGHT_DECAY)

    def losses(self, output: Tensor, batch: Batch) -> dict[str, Tensor]:
        terms = {"people": missed_people(output[:, 3:], batch.mask)} if self.tint else {}
        stands_for = (255 * batch.extra[:, 2, 0, 0]).round()
        judged = stands_for.nonzero()[:, 0]
        if len(judged):
            faults = self._faults(output.index_select(0, judged), Batch(*(part[judged] for part in batch)))
            terms |= {name: fault * stands_for.mean() for name, fault in faults.items()}
        return {name: getattr(self.loss, name) * term for name, term in terms.items()}

    def _faults(self, output: Tensor, batch: Batch) -> dict[str, Tensor]:
        weights, unclipped, gains = self.loss, output[:, :1].contiguous(), output[:, 1:3, ::4, ::4]
        target, ir = (plane.contiguous() for plane in batch.extra[:, :2].split(1, dim=1))
        fused, sources = unclipped.clamp(0, 1), torch.cat([ir, batch.visible], dim=1)
        error = unclipped - target
        misfit = error.abs() + losses.l1_norm(losses.sobel(error)) / 2
        return {
            "tone": functional.smooth_l1_loss(unclipped, target, beta=TONE_TOLERANCE),
            "washing": (error - WASHING_TOLERANCE).relu().mul(fused.detach().square()).mean(),
            "foreground": _over_people(misfit, batch.mask),
            "clipping": _over_people((unclipped - CLIPPING_LEVEL).relu(), batch.mask),
            "fidelity": FULL_FIDELITY - scores.fidelity(fused, sources, weights.max_gain),
            "edges": 1 - scores.edge_preservation(fused, ir, batch.visible),
            "structure": 1 - scores.structural_similarity(fused, sources),
            "halo": invented_slopes(fused, sources, weights.max_gain),
            "noise": (gains.norm(dim=1) - QUIET_GAIN).relu().square().mean() * 10,
            "dullness": dullness(fused, sources),
            "grain": added_grain(fused, sources),
        }


def _over_people(values: Tensor, mask: Tensor) -> Tensor:
    """Each picture's people count alike, however few pixels they cover."""
    return ((mask * values).sum(dim=(1, 2, 3)) / (mask.sum(dim=(1, 2, 3)) + LEAST_PERSON)).mean()


def missed_people(logits: Tensor, mask: Tensor) -> Tensor:
    """Cross-entropy, and a little Dice, through which a small person counts as much as a large one."""
    logits = functional.avg_pool2d(logits.contiguous(), PERSON_CELL)
    wanted = functional.max_pool2d(functional.avg_pool2d(mask, PERSON_CELL), 3, 1, 1)
    entropy = functional.binary_cross_entropy_with_logits(
        logits, wanted, pos_weight=logits.new_tensor(PERSON_WEIGHT)
    )
    found, slack = logits.sigmoid(), LEAST_PERSON / PERSON_CELL**2
    dice = (found - wanted).square().sum(dim=(1, 2, 3)) / ((found**2 + wanted**2).sum(dim=(1, 2, 3)) + slack)
    return entropy + dice.mean() / 4


def dullness(fused: Tensor, sources: Tensor) -> Tensor:
    """How far the strong edges fall short of crisp. `added_grain` alone would soften them with the noise."""
    planes = torch.cat([fused, sources.amax(dim=1, keepdim=True)], dim=1)
    down, across = (planes.diff(dim=dim).square().mean(dim=(2, 3)) for dim in (2, 3))
    ours, theirs = (down + across + FAINT_EDGES**2).sqrt().unbind(dim=1)
    return ((CRISP - ours / theirs).relu() * (1 - FAINT_EDGES / theirs)).mean()


def added_grain(fused: Tensor, sources: Tensor) -> Tensor:
    """Where both cameras show only noise: by what share the result is noisier than the noisier one."""

    def variance(planes: Tensor) -> Tensor:
        down, across = planes.diff(n=2, dim=2)[..., 1:-1], planes.diff(n=2, dim=3)[..., 1:-1, :]
        return functional.avg_pool2d(down * down + across * across, GRAIN_BLOCK) / 12

    rounding = scores.ROUNDING_VARIANCE / 255**2  # the sources have had theirs
    ours = (variance(fused) + rounding).sqrt()
    theirs = variance(sources).amax(dim=1, keepdim=True).clamp(min=rounding).sqrt()
    return ((ours / theirs - 1).relu() * (2 - 2 * theirs / GRAIN_LEVEL).clamp(0, 1)).mean()


def invented_slopes(fused: Tensor, sources: Tensor, max_gain: float) -> Tensor:
    """Halos and blotches: changes of tone that no mix of the sources' own changes could give."""
    total = fused.new_zeros(())
    planes = functional.avg_pool2d(torch.cat([fused, sources], dim=1), HALO_SCALES[0] // 2)
    for _ in HALO_SCALES:
        planes = functional.avg_pool2d(planes, 2)
        for dim in (2, 3):
            ours, theirs = planes.diff(dim=dim).split([1, 2], dim=1)
            highest, lowest = (
                max_gain * part.sum(dim=1, keepdim=True) for part in (theirs.relu(), -(-theirs).relu())
            )
            total = total + ((ours - highest).relu() + (lowest - ours).relu()).mean()
    return total / len(HALO_SCALES)
