"""Scoring methods and saved results on a set of pairs."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np

from nightfuse.core.errors import NightfuseError, concerning
from nightfuse.core.files import read_bytes
from nightfuse.core.parallel import Pool
from nightfuse.core.progress import SILENT, Progress
from nightfuse.evaluation.entrants import CAMERAS, Entrant
from nightfuse.evaluation.labels import Labelling, Reading, boxes_round, like_a_person
from nightfuse.evaluation.truth import Truth
from nightfuse.imaging.geometry import Size, shrink_to, size_of
from nightfuse.io.images import decode_image
from nightfuse.io.pairing import Pair
from nightfuse.jobs.runner import Runner
from nightfuse.metrics.catalogue import METRICS, metric_names
from nightfuse.metrics.people import find_surround
from nightfuse.metrics.protocols import find_protocol
from nightfuse.metrics.scorer import Scorer, scored_levels
from nightfuse.metrics.spec import Input
from nightfuse.metrics.standing_out import lost_people
from nightfuse.people.accuracy import Tally
from nightfuse.people.boxes import Annotation
from nightfuse.people.masks import registered_mask
from nightfuse.pipeline.result import Result
from nightfuse.pipeline.settings import Settings

if TYPE_CHECKING:
    from nightfuse.people.stock import StockDetector

LOST, AP50 = "Lost", "AP50"
Scores = dict[str, float]


class Task(NamedTuple):
    pair: Pair
    sources: dict[str, str | Path]  # for each entrant, its method or its result file
    label: Path | None = None
    boxes: Annotation | None = None
    side: int = 0  # the longest at which its pictures are wanted


class Frame(NamedTuple):
    """The part of the visible that both cameras see, which is all that is scored."""

    whole: Size
    corner: tuple[int, int]
    size: Size


class Scored(NamedTuple):
    pair: Pair
    frame: Frame
    scores: dict[str, Scores]  # by entrant; a metric is absent where the pair lacks one of its inputs
    lost: dict[str, list[bool]]  # by row, for each labelled person; empty without any
    found: dict[str, Tally]  # by row; empty without boxes
    like_a_person: bool | None  # None where nothing is labelled as one
    people: np.ndarray  # the boxes of those who are known, in the frame
    pictures: list[np.ndarray]  # only for onlookers: infrared, visible, then each entrant's

    def figures(self) -> dict[str, Scores]:
        """By row, every measure that this one pair has a value of."""
        figures = {name: dict(self.scores.get(name, {})) for name in (*self.scores, *self.found)}
        for name, lost in self.lost.items():
            figures.setdefault(name, {})[LOST] = sum(lost) / len(lost)
        for name, tally in self.found.items():
            if tally.people:
                figures[name][AP50] = tally.average_precision()
        return figures


class Onlooker(Protocol):
    """Sees each pair's pictures as they pass, since a large set's would not fit in memory."""

    def side(self, pair: Pair) -> int:
        """The longest that it needs of them; 0 if it needs none."""

    def see(self, row: Scored) -> None: ...


@dataclass
class Evaluation:
    protocol: str
    entrants: list[Entrant]
    metrics: list[str]  # those that have a figure
    rows: list[Scored]
    example: Callable[[], Result]  # reads the first scored pair again
    left_out: dict[str, str]  # why, by pair or file
    failed: int
    labels: Reading | None
    detector: str | None

    @cached_property
    def measures(self) -> list[str]:
        """The metrics, and those of `LOST` and `AP50` that have anybody to count."""
        lost = self.labels and self.labels.are_people and any(row.lost for row in self.rows)
        found = any(tally.people for row in self.rows for tally in row.found.values())
        return [*self.metrics, *[LOST] * bool(lost), *[AP50] * found]

    @property
    def lacks_precision(self) -> bool:
        return self.detector is not None and AP50 not in self.measures

    @property
    def names(self) -> list[str]:
        """Of a table's rows. A detector judges each camera alone, too."""
        return [*(entrant.name for entrant in self.entrants), *(CAMERAS if AP50 in self.measures else ())]

    def values(self, entrant: str, metric: str) -> list[float]:
        return [row.scores[entrant][metric] for row in self.rows if metric in row.scores[entrant]]

    def means(self, entrant: str) -> Scores:
        """Each metric's figure for the set, by its own aggregation."""
        return {
            metric: float(METRICS[metric].aggregate(np.array(self.values(entrant, metric))))
            for metric in self.metrics
        }


@dataclass(frozen=True)
class ScoreJob:
    """The work on one pair. The sources are read and analysed once for all entrants."""

    settings: Settings
    protocol: str = "standard"
    metrics: Sequence[str] | None = None
    classes: Sequence[int] = ()  # of people, in the labels; by default, decided from them
    detector: StockDetector | None = None
    threads: int | None = None

    def __call__(self, task: Task, result: Result) -> Scored:
        ir, visible = result.overlap()
        frame = Frame(result.frame_size, result.overlap_corner, size_of(ir))
        mask = registered_mask(task.label, result.cut, self.classes) if task.label else None
        person = None if mask is None else find_surround(mask)
        truth = Truth.of(task.boxes, *frame) if task.boxes else None
        with concerning(task.pair.ir):
            scorer = Scorer(
                ir, visible, protocol=self.protocol, metrics=self.metrics, person=person, threads=self.threads
            )
        scores, lost, found, pictures = {}, {}, {}, {}
        for name, picture in chain(zip(CAMERAS, (ir, visible), strict=True), _fused(task, result)):
            if name in task.sources:
                scores[name] = scorer(picture, among_others=len(task.sources) > 1)
            judged = self.detector or name in task.sources
            if judged and mask is not None and (losses := lost_people(ir, visible, picture, mask)):
                lost[name] = losses
            if self.detector and truth:
                found[name] = truth.tally(*self.detector(picture))
            if task.side:
                pictures[name] = shrink_to(picture, task.side)
        likeness = like_a_person(person, ir) if person else None
        people = truth.people if truth else boxes_round(mask if likeness else None)
        shown = [pictures[name] for name in (*CAMERAS, *task.sources) if task.side]
        return Scored(task.pair, frame, scores, lost, found, likeness, people, shown)


def _fused(task: Task, result: Result) -> Iterator[tuple[str, np.ndarray]]:
    """Each entrant's picture of the part that both cameras see."""
    were_cropped = []
    # Saved results go first: if all were made with --crop, which has no fade, so are the methods'.
    for name, source in sorted(task.sources.items(), key=lambda item: not isinstance(item[1], Path)):
        if isinstance(source, Path):
            fused, size = _read_result(source, result)
            were_cropped.append(size == size_of(fused))
        else:
            crop = bool(were_cropped) and all(were_cropped)
            fused = result.cut(result.using(method=source, crop=crop).picture)
        yield name, fused


def _read_result(path: Path, result: Result) -> tuple[np.ndarray, Size]:
    """The part that both cameras see, and the size of the whole."""
    data = read_bytes(path)
    with concerning(path):
        saved = scored_levels(decode_image(data), "the fused image")
        return result.cut(saved), size_of(saved)


def evaluate(
    job: ScoreJob,
    pairs: Sequence[Pair],
    entrants: Sequence[Entrant],
    *,
    labels: Mapping[Pair, Path] | None = None,
    boxes: Mapping[Pair, Annotation] | None = None,
    onlookers: Sequence[Onlooker] = (),
    pool: Pool | None = None,
    progress: Progress = SILENT,
) -> Evaluation:
    """Only pairs that every entrant could be scored on count, so that the means can be compared."""
    protocol, labels = find_protocol(job.protocol).name, labels or {}
    metrics = metric_names(job.metrics, protocol, also=[Input.PERSON] if labels else [])
    methods = [entrant.method for entrant in entrants if entrant.method]
    runner = Runner(job.settings, pairs, methods=methods, pool=pool, progress=progress)
    labelling = Labelling.of(labels.values(), job.classes)
    job = replace(job, metrics=metrics, classes=labelling.classes, threads=runner.threads)

    left_out = lacking_results(pairs, entrants)
    for name, reason in left_out.items():
        progress.note(f"{name}: {reason}, left out")
    common = [pair for pair in pairs if pair.name not in left_out]
    work = {}
    for pair in common:
        sources = {entrant.name: entrant.method or entrant.files[pair.name] for entrant in entrants}
        side = max((onlooker.side(pair) for onlooker in onlookers), default=0)
        work[pair] = partial(job, Task(pair, sources, labels.get(pair), (boxes or {}).get(pair), side))
    if len(pairs) == len(common) == 1:  # its failure is the command's
        passing: Iterable[Scored] = [work[common[0]](runner.result(common[0]))]
    else:
        passing = (scored for _, scored in runner.each(work, "scoring"))
    rows = []
    for row in passing:
        for onlooker in onlookers:
            onlooker.see(row)
        rows.append(row._replace(pictures=[]))
    if not rows:
        raise NightfuseError("no pair could be scored for every method")
    left_out |= {failure.pair.name: str(failure.error) for failure in runner.failures}

    likenesses = [row.like_a_person for row in rows if row.like_a_person is not None]
    reading = labelling.reading(likenesses) if labels else None
    if reading and not reading.are_people:
        metrics = [name for name in metrics if Input.PERSON not in METRICS[name].inputs]
    example, detector = partial(runner.result, rows[0].pair), job.detector.name if job.detector else None
    return Evaluation(
        protocol, list(entrants), metrics, rows, example, left_out, len(runner.failures), reading, detector
    )


def lacking_results(pairs: Sequence[Pair], entrants: Sequence[Entrant]) -> dict[str, str]:
    saved = [entrant for entrant in entrants if entrant.method is None]
    lacking = {
        pair.name: [entrant.name for entrant in saved if pair.name not in entrant.files] for pair in pairs
    }
    return {name: f"no result in {', '.join(names)}" for name, names in lacking.items() if names}
