"""The people's true boxes: finding them, and holding a detector's boxes against them."""

import os
import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nightfuse.core.errors import NightfuseError
from nightfuse.core.sampling import spread
from nightfuse.evaluation.labels import MIN_UPRIGHTNESS
from nightfuse.imaging.geometry import Size
from nightfuse.io.pairing import Pair
from nightfuse.jobs.survey import sizes_of
from nightfuse.people.accuracy import HIT_OVERLAP, Tally
from nightfuse.people.boxes import Annotation, find_boxes
from nightfuse.people.detections import areas, overlaps, shared_areas

MOSTLY = 0.5  # of a box's area
SHAPED_PAIRS = 50  # whose boxes stand for the rest, in judging whether they are people's


class Truth(NamedTuple):
    """In the pixels of the part that both cameras see."""

    people: np.ndarray
    ignored: np.ndarray  # crowds, and people who are mostly outside: neither to be found, nor false alarms

    @classmethod
    def of(cls, annotation: Annotation, whole: Size, corner: tuple[int, int], size: Size) -> Truth:
        people, crowds = (
            each - np.array(corner * 2, np.float32)
            for each in (annotation.boxes_in(whole), annotation.crowds_in(whole))
        )
        inside = people.clip(0, size * 2)
        counts = areas(inside) >= MOSTLY * areas(people)
        return cls(inside[counts], np.vstack([crowds, people[~counts]]))

    def tally(self, boxes: np.ndarray, scores: np.ndarray) -> Tally:
        on_a_person = (overlaps(boxes, self.people) >= HIT_OVERLAP).any(axis=1)
        excused = (shared_areas(boxes, self.ignored) > MOSTLY * areas(boxes)[:, None]).any(axis=1)
        tally, counts = Tally(), on_a_person | ~excused
        tally.add_boxes(boxes[counts], scores[counts], self.people)
        return tally


def boxes_for(pairs: Sequence[Pair], classes: Sequence[str] = ()) -> dict[Pair, Annotation]:
    """YOLO or COCO labels beside the cameras' folders. `classes` are the ids or names of people."""
    placed = {pair: Pair(pair.name, _plain(pair.ir), pair.visible and _plain(pair.visible)) for pair in pairs}
    try:
        root = Path(os.path.commonpath([path.parent for pair in placed.values() for path in pair.paths]))
    except ValueError:  # on two drives
        root = placed[pairs[0]].ir.parent.parent
    chosen: list[int | str] = [int(name) if name.isdecimal() else name for name in classes]
    try:
        found = find_boxes(list(placed.values()), root, chosen) or find_boxes(
            list(placed.values()), root.parent, chosen
        )
    except NightfuseError as error:  # it names a training config's key
        raise NightfuseError(str(error).replace("boxes.classes", "--box-class")) from error
    boxes = {pair: found[placed[pair]] for pair in pairs if placed[pair] in found}
    if not boxes:
        raise NightfuseError(
            f"--detector needs the people's boxes, as YOLO or COCO labels, such as {root / 'boxes'}"
            f"{os.sep}{Path(pairs[0].name).name}.txt"
        )
    peopled = [pair for pair, annotation in boxes.items() if len(annotation.boxes)]
    if not peopled:
        raise NightfuseError("the boxes hold no person; name the class of people with --box-class")
    if not classes and not _upright({pair: boxes[pair] for pair in spread(peopled, SHAPED_PAIRS)}):
        raise NightfuseError(
            f"{boxes[peopled[0]].file}: the class taken for people is wider than tall; "
            "name the class of people with --box-class"
        )
    return boxes


def _plain(path: Path) -> Path:
    """Absolute and without `..`, but through the same links, since the labels lie beside those."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def _upright(boxes: dict[Pair, Annotation]) -> bool:
    """YOLO's files need not name their classes, and class 0 may then be cars."""
    upright: list[bool] = []
    for pair, annotation in boxes.items():
        scale = (1, 1) if annotation.size else np.abs(sizes_of(pair)[1])
        widths, heights = ((annotation.boxes[:, 2:] - annotation.boxes[:, :2]) * scale).T
        upright += (heights >= MIN_UPRIGHTNESS * widths).tolist()
    return statistics.fmean(upright) >= 0.5
