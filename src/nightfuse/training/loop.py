"""The optimisation loop that every network shares.

A step's patches, augmentation and learning rate depend only on the seed and the step number. So a
resumed run, and a run over several processes, see exactly what one unbroken process would.
"""

import math
from collections.abc import Iterable, Iterator
from contextlib import closing
from statistics import fmean

import numpy as np
import torch
from torch import Tensor

from nightfuse.core.errors import NightfuseError
from nightfuse.training.config import Review, TrainConfig, Trial
from nightfuse.training.data import Batch, PatchSet, Sample, to_batch
from nightfuse.training.devices import Worker
from nightfuse.training.feeding import loader_count, made_ahead

WARM_UP_SHARE = 0.05


def learning_rate(config: TrainConfig, step: int, steps: int) -> float:
    if config.schedule == "constant":
        return config.learning_rate
    warm_up = min(1.0, (step + 1) / (WARM_UP_SHARE * steps))
    return config.learning_rate * warm_up * (1 + math.cos(math.pi * step / steps)) / 2


def _step_seed(*place: int) -> int:
    return int(np.random.SeedSequence(place).generate_state(1)[0])


def _freeze_statistics(network: torch.nn.Module) -> None:
    """A batch's own mean varies with its patches, which would hide each picture's true brightness."""
    for module in network.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.eval()


class Trainer:
    def __init__(self, config: TrainConfig, data: PatchSet, worker: Worker) -> None:
        if config.batch_size % worker.count:
            raise NightfuseError(
                f"batch_size {config.batch_size} does not divide among {worker.count} processes"
            )
        self.config, self.data, self.worker = config, data, worker
        self.steps = config.steps or math.ceil(config.epochs * len(data) / config.batch_size)
        self.loaders = loader_count(config.loaders, worker)
        self.bfloat16 = config.precision == "bfloat16" or (
            config.precision == "auto" and worker.bfloat16_helps
        )
        torch.manual_seed(config.seed)
        self.network = config.build_network().to(worker.device)
        self.network.to(memory_format=config.memory_format)
        self.optimizer = config.build_optimizer(self.network)

    def run(self, first_step: int) -> Iterator[tuple[int, float]]:
        """Train, yielding the number of steps done and the last one's loss."""
        shared = self.worker.share_gradients(self.network, all_used=self.config.uses_every_weight)
        with closing(made_ahead(self._samples, range(first_step, self.steps), self.loaders)) as upcoming:
            for step, samples in enumerate(upcoming, first_step):
                batch = to_batch(samples, self.worker.device)
                torch.manual_seed(_step_seed(self.config.seed, step, self.worker.rank))  # for dropout
                shared.train()
                if self.config.start_from or step >= self.config.statistics_share * self.steps:
                    _freeze_statistics(self.network)
                self.optimizer.zero_grad()
                loss = self._loss(self._forward(shared, batch), batch)
                loss.backward()
                mean_loss = self.worker.mean(loss)
                gradients = [p.grad for p in self.network.parameters() if p.grad is not None]
                if not math.isfinite(mean_loss + float(torch.nn.utils.get_total_norm(gradients))):
                    raise NightfuseError(
                        f"the loss is not finite at step {step + 1}; any checkpoint is kept as it was. "
                        "Try a lower learning_rate"
                    )
                for group in self.optimizer.param_groups:
                    group["lr"] = learning_rate(self.config, step, self.steps) * group.get("pace", 1)
                with self._autocast():
                    self.optimizer.step()
                yield step + 1, mean_loss

    @torch.no_grad()
    def validate(self, samples: Iterable[Sample]) -> tuple[float, Review]:
        """The mean loss on whole pictures, and what the recipe shows of them."""
        self.network.eval()
        losses, trials = [], []
        for index, sample in enumerate(samples):
            seen = self.config.augment(sample, np.random.default_rng(index))
            batch = to_batch([seen], self.worker.device)
            output = self._forward(self.network, batch)
            losses.append(float(self._loss(output, batch)))
            trials.append(Trial(sample, seen, output[0, 0].cpu().numpy()))
        return fmean(losses), self.config.review(self._on_arrays, trials)

    def _on_arrays(self, *inputs: np.ndarray) -> np.ndarray:
        """As the exported graph would run."""
        return (
            self.network(*(torch.from_numpy(array).to(self.worker.device) for array in inputs)).cpu().numpy()
        )

    def _samples(self, step: int) -> list[Sample]:
        size, seed = self.config.batch_size, self.config.seed
        positions = range(step * size + self.worker.rank, (step + 1) * size, self.worker.count)
        return [
            self.config.example(self.data, position, np.random.default_rng([seed, position, 1]))
            for position in positions
        ]

    def _autocast(self) -> torch.autocast:
        return torch.autocast(self.worker.device.type, torch.bfloat16, enabled=self.bfloat16)

    def _forward(self, network: torch.nn.Module, batch: Batch) -> Tensor:
        with self._autocast():
            return network(batch.ir, batch.visible).float()

    def _loss(self, output: Tensor, batch: Batch) -> Tensor:
        return torch.stack(list(self.config.losses(output, batch).values())).sum()
