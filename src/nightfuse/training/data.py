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


class Sample(NamedTuple):
    """Aligned uint8 pictures, and what is known about the people in them."""

    ir: np.ndarray
    visible: np.ndarray | None = None  # grey or RGB
    mask: np.ndarray | None = None  # 0 or 255
    boxes: np.ndarray | None = None  # (N, 4): x1, y1, x2, y2
    extra: np.ndarray | None = None  # channels last: the targets that a recipe's augmentation adds

    @property
    def nbytes(self) -> int:
        return sum(part.nbytes for part in self if part is not None)

    def window(self, top: int, left: int, side: int, least: int) -> Sample:
        """Up to `side` pixels each way, mirrored out to `least` where the pictures end sooner."""

        def cut(picture: np.ndarray) -> np.ndarray:
            part = picture[top : top + side, left : left + side]
            missing = [(0, max(0, least - length)) for length in part.shape[:2]]
            return np.pad(part, missing + [(0, 0)] * (part.ndim - 2), mode="symmetric")

        visible, mask = (None if picture is None else cut(picture) for picture in (self.visible, self.mask))
        boxes = None if self.boxes is None else self.boxes - np.array([left, top] * 2, np.float32)
        return Sample(cut(self.ir), visible, mask, boxes)


class Batch(NamedTuple):
    """(N, C, H, W) each, with uint8 brought to 0-1. What the samples lack is empty."""

    ir: Tensor
    visible: Tensor
    mask: Tensor
    extra: Tensor


def to_batch(samples: Iterable[Sample], device: torch.device) -> Batch:
    def stacked(parts: Sequence[np.ndarray | None]) -> Tensor:
        if not (known := [np.atleast_3d(part) for part in parts if part is not None]):
            return torch.empty(0, device=device)
        planes = torch.from_numpy(np.stack(known)).to(device).permute(0, 3, 1, 2)
        return planes / 255 if planes.dtype == torch.uint8 else planes

    ir, visible, mask, _, extra = zip(*samples, strict=True)
    return Batch(stacked(ir), stacked(visible), stacked(mask), stacked(extra))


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
        cache_bytes: int,
        track: Callable[[Sequence[Pair]], Iterable[Pair]] = iter,
    ) -> None:
        self.pairs, self.size, self.stride, self.seed = pairs, size, stride, seed
        self.load = cached(LRUCache(cache_bytes, lambda sample: sample.nbytes), lock=Lock())(load)
        self._order = lru_cache(maxsize=2)(self._shuffle)
        self.luminances: list[float] = []
        self.has_foreground = self.has_visible = False
        counts = []
        for pair in track(pairs):
            sample = self.load(pair)
            self.luminances.append(0.0 if sample.visible is None else float(sample.visible.mean()) / 255)
            self.has_visible |= sample.visible is not None
            self.has_foreground |= any(
                part is not None and part.any() for part in (sample.mask, sample.boxes)
            )
            rows, columns = self._grid(sample)
            counts.append(len(rows) * len(columns))
        self._starts = np.array([0, *accumulate(counts)])

    def __len__(self) -> int:
        return int(self._starts[-1])

    def patch(self, position: int) -> Sample:
        """The patch at `position` in an endless sequence of shuffled epochs."""
        epoch, offset = divmod(position, len(self))
        return self._patch_at(self._order(epoch)[offset])

    def random_patch(self, rng: np.random.Generator) -> Sample:
        return self._patch_at(int(rng.integers(len(self))))

    def _patch_at(self, index: int) -> Sample:
        image = int(np.searchsorted(self._starts, index, side="right")) - 1
        sample = self.load(self.pairs[image])
        rows, columns = self._grid(sample)
        row, column = divmod(index - self._starts[image], len(columns))
        return sample.window(rows[row], columns[column], self.size, self.size)

    def _grid(self, sample: Sample) -> list[list[int]]:
        return [patch_origins(length, self.size, self.stride) for length in sample.ir.shape]

    def _shuffle(self, epoch: int) -> np.ndarray:
        return np.random.default_rng([self.seed, epoch]).permutation(len(self))
