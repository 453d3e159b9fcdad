"""What each track of a video has been through, and what was remarked meanwhile."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from datetime import datetime

from nightfuse.core.progress import Progress
from nightfuse.imaging.geometry import size_of
from nightfuse.jobs.search.cards import make_card
from nightfuse.jobs.search.findings import Card, Finding, Person, Sighting, person_at
from nightfuse.people.detections import Detections
from nightfuse.people.tracks import Track, Tracker
from nightfuse.pipeline.result import Result

Announce = Callable[[int, Person, str], None]  # a new sighting's id, where it is, and the clock's time

LIVE_BOXES = 2000  # of one sighting; past that every second one goes, since a camera may watch for weeks
LIVE_NOTES, NOTES_LEFT_OUT = 1000, "... (the notes in between went to standard error only)"
CARD_BOXES = 200  # as many take the room of one card


class Log:
    """`names` are a finding's `file` and `ir_file`."""

    def __init__(
        self,
        names: tuple[str, str],
        threshold: float,
        progress: Progress,
        *,
        cards: bool,
        live: Announce | None,
    ) -> None:
        self.tracker, self._progress, self._cards, self._live = Tracker(threshold), progress, cards, live
        self._names, self._size, self._span, self._notes = names, (0, 0), list[float](), list[str]()
        self._paths: dict[Track, list[Person]] = defaultdict(list)
        self._best: dict[Track, tuple[Person, Card | None]] = {}
        self._begun: dict[Track, str | None] = {}  # the people in view; live, with the clock's time
        self._over: list[Sighting] = []
        self.events = 0  # how often a sighting has begun or ended

    @property
    def has_people(self) -> bool:
        return bool(self._begun)

    @property
    def weight(self) -> int:
        """Of the sightings that are over, in boxes."""
        return sum(len(each.path) + CARD_BOXES * bool(each.card) for each in self._over)

    def track[T](
        self, items: Iterable[T], label: str, total: int | None = None, done: int = 0
    ) -> Iterable[T]:
        return self._progress.track(items, label, total, done)

    def note(self, message: str) -> None:
        self._notes.append(message)
        if self._live and len(self._notes) > LIVE_NOTES:
            self._notes[LIVE_NOTES // 2 : LIVE_NOTES // 2 + 2] = [NOTES_LEFT_OUT]
        self._progress.note(message)

    def add(self, result: Result, found: Detections) -> None:
        time = float(result.shot.time or 0)
        if result.shot.ir is not None:  # else nothing was searched, and only time passes
            self._size = size_of(found.mask)
            self._span = [self._span[0] if self._span else round(time, 3), round(time, 3)]
        for track in result.follow_people(self.tracker, time, found):
            self._end(track)
        for track in (track for track in self.tracker.tracks if track.end == time):
            path, person = self._paths[track], person_at(track.found, track.score, time)
            if self._live and len(path) >= LIVE_BOXES:
                path[:] = [kept for n, kept in enumerate(path) if n % 2 == 0 or kept is self._best[track][0]]
            path.append(person)
            if track not in self._best or person.score > self._best[track][0].score:
                self._best[track] = person, make_card(result, track.found[None]) if self._cards else None
        for track in sorted(self.tracker.tracks, key=lambda track: track.id):
            if track.id and track not in self._begun:
                self._begin(track)

    def finding(self) -> Finding:
        """As things stand; later frames do not change it."""
        return self._finding([*self._over, *map(self._sighting, self._begun)], self._span)

    def split(self) -> tuple[Finding, Finding]:
        """The sightings that are over, and the rest."""
        rest = self._finding(map(self._sighting, self._begun), [self._span[1]] * 2)
        return self._finding(self._over, self._span), rest

    def forget(self, past: Finding) -> None:
        del self._over[: len(past.sightings or ())]
        self._span = [past.span[1], self._span[1]]

    def _begin(self, track: Track) -> None:
        self._begun[track], self.events = None, self.events + 1
        if self._live:
            self._begun[track] = taken = datetime.now().astimezone().isoformat(timespec="seconds")
            self._live(track.id, self._paths[track][-1], taken)

    def _end(self, track: Track) -> None:
        if track in self._begun:  # else it was a blip
            self._over.append(self._sighting(track))
            self.events += 1
            del self._begun[track]
        del self._paths[track], self._best[track]

    def _sighting(self, track: Track) -> Sighting:
        return Sighting([*self._paths[track]], self._best[track][1], track.id, self._begun[track])

    def _finding(self, sightings: Iterable[Sighting], span: list[float]) -> Finding:
        in_order = sorted(sightings, key=lambda sighting: sighting.id)
        return Finding(*self._names, self._size, sightings=in_order, span=span, notes=[*self._notes])
