"""Reading one source without pause, and keeping only its newest frame, so that delay cannot build up."""

import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import closing
from functools import cached_property, partial

from nightfuse.core.errors import NightfuseError
from nightfuse.core.progress import Progress
from nightfuse.imaging.shot import Shot
from nightfuse.video import lag
from nightfuse.video.camera import SILENCE, Camera, Line
from nightfuse.video.feed import SILENCE_SECONDS, UnreadableError
from nightfuse.video.frames import Frame, Source
from nightfuse.video.options import OptionError

RECONNECT_SECONDS = 0.5
WATCH_SECONDS = 0.1


class Arrival:
    def __init__(self, load: Callable[[], Shot | None], due: float, shelf_life: float) -> None:
        self._load, self.due, self.stale = load, due, due + shelf_life

    @cached_property
    def half(self) -> Shot | None:
        """Converted once, since a slow camera's frame serves several moments."""
        return self._load()


class Receiver:
    """Frames are held back by `delay` seconds. A recording is played at its own pace."""

    def __init__(self, source: Source, delay: float, news: threading.Event, progress: Progress) -> None:
        self.source, self._delay, self._news, self._progress = source, delay, news, progress
        self.failure: Exception | None = None
        self.finished = threading.Event()
        self.delivered = False
        self.trouble: str | None = None  # why the camera is out of reach
        self._proven, self._refusal = False, ""
        self._waiting: deque[Arrival] = deque()
        self._lock, self._threads = threading.Lock(), list[threading.Thread]()
        self._start(self._run)

    def newest(self, now: float) -> Arrival | None:
        """None if it is stale."""
        with self._lock:
            self._drop_overtaken(now)
            first = self._waiting[0] if self._waiting else None
        return first if first and first.due <= now < first.stale else None

    def next_due(self, now: float) -> float | None:
        with self._lock:
            return next((arrival.due for arrival in self._waiting if arrival.due > now), None)

    def join(self, deadline: float) -> None:
        """After `finished` is set."""
        for thread in self._threads:
            thread.join(max(0, deadline - time.monotonic()))

    def _drop_overtaken(self, now: float) -> None:
        while len(self._waiting) > 1 and self._waiting[1].due <= now:
            self._waiting.popleft()

    def _start(self, work: Callable[[], None]) -> threading.Thread:
        def guarded() -> None:
            try:
                work()
            except Exception as error:  # raised again by the consumer
                self.failure = error
                self.finished.set()
            self._news.set()

        thread = threading.Thread(target=guarded, name="nightfuse-receiver", daemon=True)
        with self._lock:
            thread.start()
            self._threads = [*(each for each in self._threads if each.is_alive()), thread]
        return thread

    def _deliver(self, frame: Frame, seen: float, shelf_life: float) -> None:
        with self._lock:
            self._waiting.append(Arrival(partial(self._converted, frame), seen + self._delay, shelf_life))
            self._drop_overtaken(time.monotonic())
        self.delivered = True
        self._news.set()

    def _converted(self, frame: Frame) -> Shot | None:
        """From a camera that has given good frames, a bad one is a glitch or a menu, and ends no run."""
        try:
            half = frame.half()
        except NightfuseError as error:
            if not self._proven:
                raise
            if str(error) != self._refusal:
                self._refusal = str(error)
                self._progress.note(f"{error}; such frames are left out")
            return None
        self._proven |= half is not None
        return half

    def _run(self) -> None:
        if isinstance(self.source, Camera):
            self._follow(self.source)
        else:
            self._play()
        self.finished.set()

    def _play(self) -> None:
        start, life = time.monotonic(), lag.shelf_life(float(1 / self.source.rate))
        for frame in self.source.frames(progress=self._progress):
            if self.finished.wait(max(0, start + frame.time - time.monotonic())):
                return
            self._deliver(frame, time.monotonic(), life)

    def _follow(self, camera: Camera) -> None:
        """Each connection has a thread, since FFmpeg may take long to give up on one, or never do so."""
        while not self.finished.is_set():
            line = Line()
            reader = self._start(partial(self._read, camera, line))
            while reader.is_alive() and not self.finished.wait(WATCH_SECONDS):
                if line.heard and time.monotonic() - line.heard > SILENCE_SECONDS:
                    self._lose(camera, line, SILENCE)
                    break
            line.dropped.set()
            self.finished.wait(RECONNECT_SECONDS)

    def _read(self, camera: Camera, line: Line) -> None:
        reason = "the stream ended"
        try:
            with closing(camera.frames(progress=self._progress, line=line)) as frames:  # type: ignore[type-var]
                for frame in frames:
                    if line.dropped.is_set() or self.finished.is_set():
                        return
                    if self.trouble:
                        self._progress.note(f"{camera.label}: {'re' * self.delivered}connected")
                        self.trouble = None
                    self._deliver(frame, float(frame.time), camera.shelf_life)
        except NightfuseError as error:
            if isinstance(error, OptionError) and not self.delivered:
                raise
            reason = error.reason if isinstance(error, UnreadableError) else str(error)
        self._lose(camera, line, reason.removeprefix(f"{camera.label}: "))

    def _lose(self, camera: Camera, line: Line, reason: str) -> None:
        with self._lock:
            if line.dropped.is_set() or self.finished.is_set():
                return
            line.dropped.set()
        if self.delivered and not self.trouble:
            self._progress.note(f"{camera.label}: connection lost ({reason}); reconnecting")
        elif not self.delivered and reason != self.trouble:
            self._progress.note(f"{camera.label}: cannot be reached ({reason}); still trying")
        self.trouble = reason
