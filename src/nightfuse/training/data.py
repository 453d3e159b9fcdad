"""Patches from folders of pairs. Only a bounded cache of decoded images is ever in memory."""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from itertools import accumulate
from threading import Lock
from typing import NamedTuple

import numpy as np
import torch
from cachetools import LRUCache, cached
from torch import Tensor

from nightfuse.io.pairing import Pair

CACHE_BYTES = 256 << 20

Sample = np.ndarray  # (C, H, W) uint8: infrared, visible luma, foreground as 0 or 255, a recipe's extras


class Batch(NamedTuple):
    """(N, 1, H, W) planes on 0-1; `extra` has as many channels as the recipe's augmentation adds."""

    ir: Tensor
    visible: Tensor
    mask: Tensor
    extra: Tensor


def to_batch(samples: Iterable[Sample], device: torch.device) -> Batch:
    planes = torch.from_numpy(np.stack(list(samples))).to(device) / 255
    return Batch(planes[:, :1], planes[:, 1:2], planes[:, 2:3], planes[:, 3:])


def patch_origins(length: int, size: int, stride: int) -> list[int]:
    """Every `stride` pixels, plus a last patch flush with the border."""
    last = max(length - size, 0)
    return [*range(0, last, stride), last]


class PatchSet:
    """The grid of patches over all pairs, in an order that depends on the seed alone."""

    def __init__(
        self,
        pairs: Sequence[Pair],
        load: Callable[[Pair], Sample],
        *,
        size: int,
        stride: int,
        seed: int,
        track: Callable[[Sequence[Pair]], Iterable[Pair]] = iter,
    ) -> None:
        self.pairs, self.size, self.stride, self.seed = pairs, size, stride, seed
        self._load = cached(LRUCache(CACHE_BYTES, lambda sample: sample.nbytes), lock=Lock())(load)
        self._order = lru_cache(maxsize=2)(self._shuffle)
        self.luminances: list[float] = []
        self.has_foreground = False
        counts = []
        for pair in track(pairs):
            sample = self._load(pair)
            self.luminances.append(float(sample[1].mean()) / 255)
            self.has_foreground |= bool(sample[2].any())
            rows, columns = self._grid(sample)
            counts.append(len(rows) * len(columns))
        self._starts = np.array([0, *accumulate(counts)])

    def __len__(self) -> int:
        return int(self._starts[-1])

    def patch(self, position: int) -> Sample:
        """The patch at `position` in an endless sequence of shuffled epochs."""
        epoch, offset = divmod(position, len(self))
        index = self._order(epoch)[offset]
        image = int(np.searchsorted(self._starts, index, side="right")) - 1
        sample = self._load(self.pairs[image])
        rows, columns = self._grid(sample)
        row, column = divmod(index - self._starts[image], len(columns))
        patch = sample[:, rows[row] :, columns[column] :][:, : self.size, : self.size]
        missing = [(0, 0), *((0, self.size - length) for length in patch.shape[1:])]
        return np.pad(patch, missing, mode="symmetric")

    def _grid(self, sample: Sample) -> list[list[int]]:
        return [patch_origins(length, self.size, self.stride) for length in sample.shape[1:]]

    def _shuffle(self, epoch: int) -> np.ndarray:
        return np.random.default_rng([self.seed, epoch]).permutation(len(self))
