"""Live sources as shots: the newest frame of each, and a shot now and then even while both are out."""

import math
import threading
import time
from collections.abc import Callable, Iterator

from nightfuse.core.errors import NightfuseError
from nightfuse.core.progress import SILENT, Progress
from nightfuse.imaging.shot import Shot
from nightfuse.video.cadence import Cadence
from nightfuse.video.camera import Camera
from nightfuse.video.frames import DEFAULT_RATE, Source, shot_of
from nightfuse.video.receiver import WATCH_SECONDS, Arrival, Receiver

FIRST_FRAME_SECONDS = 15.0  # for any camera's; a key frame may be long in coming
SECOND_CAMERA_SECONDS = 5.0  # that the start waits for a camera that has not failed
# Between shots without any camera. Servers drop a silent stream, and players would go on showing the past.
EMPTY_SECONDS = 0.2
CLOSING_SECONDS = 1.0  # a thread that waits on a dead server ends by its own timeout, and holds up nobody


def _never() -> bool:
    return False


class Cameras:
    """They are read from entering the block until leaving it. `offset` is as for recordings."""

    def __init__(
        self, ir: Source, visible: Source | None, offset: float = 0, progress: Progress = SILENT
    ) -> None:
        delays = [(ir, max(0, offset)), (visible, max(0, -offset))]
        self._sources = [(source, delay) for source, delay in delays if source]
        self._news, self._progress = threading.Event(), progress
        self._receivers: list[Receiver] = []
        self._patience = SECOND_CAMERA_SECONDS + abs(offset)

    def __enter__(self) -> Cameras:
        self._receivers = [Receiver(*each, self._news, self._progress) for each in self._sources]
        return self

    def __exit__(self, *error: object) -> None:
        for receiver in self._receivers:
            receiver.finished.set()
        deadline = time.monotonic() + CLOSING_SECONDS
        for receiver in self._receivers:
            receiver.join(deadline)

    def samples(self, count: int, apart: float) -> Iterator[Shot]:
        """At least `apart` seconds from one another. Where a camera is out at the start, only one."""
        self._await_frames(_never)
        due = 0.0
        for shot in self._shots(count * max(apart, WATCH_SECONDS), False, _never):
            whole = shot.ir is not None and (shot.visible is not None or len(self._sources) == 1)
            if (shot.time or 0) >= due and (whole or not due):
                yield shot
                due = (shot.time or 0) + apart
            if not (whole or shot.time):
                return

    def shots(
        self,
        seconds: float | None = None,
        *,
        infrared_leads: bool = False,
        stopped: Callable[[], bool] = _never,
    ) -> Iterator[Shot]:
        """One for each frame of the camera that leads, or of the other while it is out.

        Times count from the first. They end after `seconds`, or with a recording that stands in for a camera.
        """
        for index, (source, delay) in enumerate(self._sources):
            if not isinstance(source, Camera):  # from its beginning again
                self._receivers[index].finished.set()
                self._receivers[index].join(time.monotonic() + CLOSING_SECONDS)
                self._receivers[index] = Receiver(source, delay, self._news, self._progress)
        self._await_frames(stopped)
        yield from self._shots(seconds or math.inf, infrared_leads, stopped)

    def check_heard(self) -> None:
        for receiver in self._receivers:
            if not receiver.delivered:
                name = getattr(receiver.source, "label", receiver.source.name)
                raise NightfuseError(
                    f"{name}: gave no frames{f' ({receiver.trouble})' * bool(receiver.trouble)}"
                )

    def _await_frames(self, stopped: Callable[[], bool]) -> None:
        deadline = time.monotonic() + FIRST_FRAME_SECONDS
        while not stopped() and self._are_running() and (now := time.monotonic()) < deadline:
            arrivals = [receiver.newest(now) for receiver in self._receivers]
            ready = [bool(arrival and arrival.half) for arrival in arrivals]
            if any(ready):
                if all(there or each.trouble for there, each in zip(ready, self._receivers, strict=True)):
                    return
                deadline = min(deadline, now + self._patience)
            self._wait()
        if not (stopped() or any(receiver.delivered for receiver in self._receivers)):
            self.check_heard()

    def _shots(self, seconds: float, infrared_leads: bool, stopped: Callable[[], bool]) -> Iterator[Shot]:
        start = last = time.monotonic()
        cadence, used = Cadence(), list[Arrival | None]()
        ranks = slice(None, None, 1 if infrared_leads else -1)
        while not stopped() and self._are_running():
            now = time.monotonic() if used else start
            if now - start >= seconds:
                return
            arrivals = [receiver.newest(time.monotonic()) for receiver in self._receivers]
            leader = next((arrival for arrival in arrivals[ranks] if arrival and arrival.half), None)
            if used and (leader in used if leader else now < last + EMPTY_SECONDS):
                self._wait()
                continue
            used, last = arrivals, now
            rate = self._receivers[arrivals.index(leader)].source.rate if leader else DEFAULT_RATE
            moment = cadence.time_of((min(now, leader.due) if leader else now) - start, rate)
            if moment >= seconds:
                return
            warm, seen, *_ = [arrival.half if arrival else None for arrival in (*arrivals, None)]
            yield shot_of(moment, warm, seen)

    def _are_running(self) -> bool:
        for receiver in self._receivers:
            if receiver.failure:
                raise receiver.failure
        return not any(receiver.finished.is_set() for receiver in self._receivers)

    def _wait(self) -> None:
        now = time.monotonic()
        held = (due - now for receiver in self._receivers if (due := receiver.next_due(now)))
        self._news.wait(min([WATCH_SECONDS / 2, *held]))
        self._news.clear()
