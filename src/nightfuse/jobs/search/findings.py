"""What a search found. These hold plain values only, so that they can be sent by a worker and stored."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from nightfuse.io.capture import Capture
from nightfuse.io.pairing import Pair

UNALIGNED = "its visible is of no use or does not align, so it was searched alone, in its own pixels"


class Person(NamedTuple):
    box: Sequence[float]  # x1, y1, x2, y2
    score: float
    time: float | None = None  # in a video, in seconds


class Card(NamedTuple):
    """One picture for the page, as JPEGs in base64."""

    overview: str
    crops: Sequence[Sequence[str]]  # for each of the likeliest people: the infrared, then any visible


class Sighting(NamedTuple):
    """One person's time in a video."""

    path: Sequence[Person]  # each detection, in order
    card: Card | None = None  # of the best one
    id: int = 0  # within its video, from 1
    taken: str | None = None  # when a live one began, by this computer's clock

    @property
    def start(self) -> float:
        return self.path[0].time or 0.0

    @property
    def end(self) -> float:
        return self.path[-1].time or 0.0

    @property
    def best(self) -> Person:
        return max(self.path, key=lambda person: person.score)


class Finding(NamedTuple):
    """A picture with its `people`, or a video with its `sightings`."""

    file: str  # the one in whose pixels the boxes are
    ir_file: str
    size: Sequence[int]
    people: Sequence[Person] = ()
    sightings: Sequence[Sighting] | None = None  # None for a picture
    capture: Capture = Capture()
    card: Card | None = None
    span: Sequence[float] = ()  # of a video: the times of the first and last frames that were searched
    notes: Sequence[str] = ()

    @property
    def has_cards(self) -> bool:
        return bool(self.card or not self.people) and all(each.card for each in self.sightings or ())

    def named_as(self, pair: Pair) -> Finding:
        """By the paths as they were typed for this run, not a worker's or an earlier run's."""
        file = pair.ir if self.file == self.ir_file else pair.visible or pair.ir
        return self._replace(file=str(file), ir_file=str(pair.ir))

    @classmethod
    def from_json(cls, stored: list[Any]) -> Finding:
        file, ir_file, size, people, sightings, capture, card, *rest = stored
        if sightings is not None:
            sightings = [
                Sighting(_people(path), card and Card(*card), *more) for path, card, *more in sightings
            ]
        return cls(
            file, ir_file, size, _people(people), sightings, Capture(*capture), card and Card(*card), *rest
        )


def _people(stored: list[Any]) -> list[Person]:
    return [Person(*person) for person in stored]


def person_at(box: Iterable[float], score: float, time: float | None = None) -> Person:
    """Rounded to what the figures can mean."""
    corners = [round(float(value), 1) for value in box]
    return Person(corners, round(float(score), 4), time and round(time, 3))


@dataclass
class Search:
    threshold: float
    findings: list[Finding] = field(default_factory=list)
    unsearched: list[str] = field(default_factory=list)  # each a file, and why
    kept: int = 0  # findings of an earlier run
    interrupted: bool = False
    live: bool = False  # then each sighting was announced
    unstored: bool = False  # whether a live search's files lack something
    moved: int = 0  # sightings of a long live search that are in files of their own
