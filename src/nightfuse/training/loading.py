"""From folders of pictures and labels to the samples that a recipe trains on."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from nightfuse.core.errors import NightfuseError
from nightfuse.core.files import read_bytes
from nightfuse.core.progress import Progress
from nightfuse.core.sampling import spread
from nightfuse.imaging.color import to_luma
from nightfuse.io.pairing import Pair, find_pairs
from nightfuse.jobs.runner import Runner
from nightfuse.people.boxes import Annotation, find_boxes
from nightfuse.people.foreground import Masker
from nightfuse.people.masks import registered_mask
from nightfuse.pipeline.result import Result
from nightfuse.training.config import TrainConfig
from nightfuse.training.data import PatchSet, Sample
from nightfuse.training.spotting.samples import labelled_sample

SET_ASIDE_SHARE = 0.1


class PairLoader:
    """For a network that fuses: the infrared, the visible's luma and a foreground, where both cameras see."""

    def __init__(self, config: TrainConfig, progress: Progress) -> None:
        self.config, self.progress, self.thermal_alone = config, progress, config.takes_thermal_alone
        self.masker = Masker(**config.masks.model_dump()) if config.uses_masks else None
        self._runners: dict[Pair, Runner] = {}

    def pick(self, folder: Path, pattern: str) -> list[Pair]:
        pairing = find_pairs(folder, thermal_alone=self.thermal_alone)
        pairing.report_unpaired(self.progress)
        if pairs := pairing.matching(pattern):
            pairs = self._labelled(folder, pairs)
        runner = Runner(self.config.settings, pairs, thermal_alone=self.thermal_alone, progress=self.progress)
        self._runners |= dict.fromkeys(pairs, runner)
        return pairs

    def __call__(self, pair: Pair) -> Sample:
        return self._sample(pair, self._runners[pair].result(pair))

    def files(self, pair: Pair) -> list[Path]:
        """All that its sample is made from."""
        label = self.masker.labels.get(pair) if self.masker else None
        return [*pair.paths, label.file] if label else pair.paths

    def _labelled(self, folder: Path, pairs: list[Pair]) -> list[Pair]:
        if self.masker:
            self.masker.add_folder(folder, pairs)
        return pairs

    def _sample(self, pair: Pair, result: Result) -> Sample:
        ir, visible = (result.ir, None) if result.visible is None else result.overlap()
        mask = self.masker(pair, ir, visible, result.cut) if self.masker else None
        return Sample(ir, None if visible is None else to_luma(visible), mask)


class PeopleLoader(PairLoader):
    """For a network that finds people: colours if there is a visible, boxes, and a mask if one was drawn."""

    def __init__(self, config: TrainConfig, progress: Progress) -> None:
        super().__init__(config, progress)
        self._annotations: dict[Pair, Annotation] = {}

    def files(self, pair: Pair) -> list[Path]:
        return super().files(pair) + ([self._annotations[pair].file] if pair in self._annotations else [])

    def _labelled(self, folder: Path, pairs: list[Pair]) -> list[Pair]:
        assert self.masker
        self._annotations |= find_boxes(pairs, folder, self.config.box_classes)
        self.masker.add_labels(folder, pairs)
        labelled = [pair for pair in pairs if pair in self._annotations or pair in self.masker.labels]
        if not labelled:
            raise NightfuseError(
                f"{folder}: has no labels; add YOLO files or masks in a folder named labels, or a COCO file"
            )
        if len(labelled) < len(pairs):
            self.progress.note(
                f"{folder}: {len(pairs) - len(labelled)} of {len(pairs)} pictures have no label and are "
                "left out; an empty YOLO file marks one that shows nobody"
            )
        return labelled

    def _sample(self, pair: Pair, result: Result) -> Sample:
        assert self.masker
        label = self.masker.labels.get(pair)
        mask = registered_mask(label.file, result.cut, label.classes) if label else None
        return labelled_sample(result, self._annotations.get(pair), mask)


class Data(NamedTuple):
    training: PatchSet
    held_out: list[Sample]
    record: dict[str, int | str]  # counts and fingerprints, to notice a changed training set


def load_data(
    config: TrainConfig, folders: Sequence[Path], validation: Path | None, progress: Progress
) -> Data:
    load = (PeopleLoader if config.finds_people else PairLoader)(config, progress)
    pairs = [pair for folder in folders for pair in load.pick(folder, config.pattern)]
    if not pairs:
        raise NightfuseError(f"{', '.join(map(str, folders))}: no pair matches {config.pattern!r}")
    if validation is None:
        candidates = _judgeable(config, load, pairs)
        most = int(len(candidates) * SET_ASIDE_SHARE + 0.8)
        held_out = spread(candidates, min(config.validation_pairs, most))
        pairs = [pair for pair in pairs if pair not in held_out]
    else:
        candidates = load.pick(validation, config.pattern) or load.pick(validation, "*")
        held_out = spread(_judgeable(config, load, candidates), config.validation_pairs)
    data = PatchSet(
        pairs,
        load,
        size=config.patch_size,
        stride=config.stride,
        seed=config.seed,
        cache_bytes=config.cache_megabytes << 20,
        track=lambda pairs: progress.track(pairs, "reading"),
    )
    if not (config.finds_people or data.has_visible):
        raise NightfuseError(
            f"{', '.join(map(str, folders))}: no training picture has a visible to fuse with"
        )
    if config.uses_masks and not data.has_foreground:
        keys = "boxes.classes" if config.finds_people else "masks.source"
        raise NightfuseError(
            f"no foreground in any of the {len(pairs)} training pairs; check {keys} and masks.classes"
        )
    files = dict.fromkeys(file for pair in pairs for file in load.files(pair))
    record: dict[str, int | str] = {
        "pairs": len(pairs),
        "patches": len(data),
        "fingerprint": _digest(
            repr([(p.name, light) for p, light in zip(pairs, data.luminances, strict=True)]).encode()
        ),
        "files": _digest(b"".join(hashlib.sha256(read_bytes(file)).digest() for file in files)),
    }
    return Data(data, [config.held_out(load(pair)) for pair in held_out], record)


def _judgeable(config: TrainConfig, load: PairLoader, pairs: list[Pair]) -> list[Pair]:
    """A fusion cannot be validated on a thermal picture alone. A file with no partner may hold a photo."""
    if config.finds_people or not load.thermal_alone:
        return pairs
    return [pair for pair in pairs if pair.visible or load(pair).visible is not None]


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
