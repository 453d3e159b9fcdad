"""Videos and live sources as scenes.

The page keeps the clock and asks for one frame at a time. So frames that it is too slow for are never
fused, and nothing can wait in line.
"""

import copy
import threading
import time
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import ExitStack
from fractions import Fraction
from itertools import count

from nightfuse.core.errors import AlignmentError, NightfuseError
from nightfuse.core.parallel import prefetch
from nightfuse.core.progress import Silent
from nightfuse.imaging.shot import Shot
from nightfuse.pipeline.fuser import Fuser
from nightfuse.pipeline.live_rig import LiveRig
from nightfuse.pipeline.mount import Mount
from nightfuse.pipeline.result import Result
from nightfuse.pipeline.rig import SURVEY_SHOTS, Rig, glimpse_of
from nightfuse.pipeline.settings import Settings
from nightfuse.render.styles import STYLES
from nightfuse.video.footage import Footage, open_footage
from nightfuse.video.frames import Frame, shot_of
from nightfuse.video.timing import READ_ON_SECONDS, ROUNDING
from nightfuse.viewer.library import Item
from nightfuse.viewer.scene import Scene
from nightfuse.viewer.stills import ALIGNING

RECENT_FRAMES = 3  # the page has asked for the next one by the time that it pauses
NOTE_SECONDS = 8.0  # for which a note stays on the page
FOLLOWED_SECONDS = 0.3  # nobody is followed across a longer step
WARM_UP_FRAMES = 8  # until a tracker shows anyone, a frame's people are its own


class Notes(Silent):
    """The last few, for a while."""

    def __init__(self) -> None:
        self._notes: deque[tuple[float, str]] = deque(maxlen=4)

    def note(self, message: str) -> None:
        self._notes.append((time.monotonic(), message))

    def recent(self) -> tuple[str, ...]:
        return tuple(text for when, text in list(self._notes) if time.monotonic() - when < NOTE_SECONDS)


class Recording:
    def __init__(self, footage: Footage, notes: Notes) -> None:
        self._footage, self._notes = footage, notes
        self.span: tuple[float, float] | None = footage.timeline().span
        self._shots: Generator[Shot] | None = None
        self._recent: deque[Shot] = deque(maxlen=RECENT_FRAMES)
        self.leaps = 0

    def at(self, seconds: float | None) -> Shot:
        """The first shot from then on, or else the last of all."""
        first, last = self._footage.timeline().span
        step = float(1 / self._footage.rate)
        wanted = min(max(first, seconds or 0), max(first, last - step)) - ROUNDING
        times = [float(shot.time or 0) for shot in self._recent]
        if not (times and times[0] - step < wanted < times[-1] + READ_ON_SECONDS):
            self._seek(wanted)
        try:
            while not self._recent or (self._recent[-1].time or 0) < wanted:
                if self._shots is None or (shot := next(self._shots, None)) is None:
                    break
                self._recent.append(shot)
        except NightfuseError:
            self.close()
            raise
        if not self._recent:
            raise self._footage.no_frames()
        return next((shot for shot in self._recent if (shot.time or 0) >= wanted), self._recent[-1])

    def close(self) -> None:
        if self._shots:
            self._shots.close()
        self._shots = None
        self._recent.clear()

    def _seek(self, seconds: float) -> None:
        self.close()
        self._shots, self.leaps = self._from(seconds), self.leaps + 1

    def _from(self, seconds: float) -> Generator[Shot]:
        ir, visible, offset = self._footage[:3]
        # A little earlier, so that a slower camera's frame of this moment is among them.
        early = seconds - 2 * float(1 / min(source.rate for source in self._footage.sources))
        irs, visibles = ir.frames(early - offset, self._notes), None
        if visible:
            visibles = prefetch(_since(early, visible.frames(early, self._notes)))
        else:
            irs = _since(early - offset, irs)
        yield from prefetch(self._footage.timeline().shots(prefetch(irs), visibles))


def _since(seconds: float, frames: Iterator[Frame]) -> Iterator[Frame]:
    """Decoding starts at the key frame before, and those between need not be converted."""
    return (frame for frame in frames if frame.time >= seconds)


class Live:
    span, leaps = None, 0

    def __init__(self, footage: Footage, notes: Notes) -> None:
        self._stack, self._closed = ExitStack(), threading.Event()
        self._cameras = self._stack.enter_context(footage.cameras(notes))
        self._shots: Iterator[Shot] = iter(())
        self._recent: deque[Shot] = deque(maxlen=RECENT_FRAMES)

    def at(self, seconds: float | None) -> Shot:
        """The newest shot, unless one that was just shown is asked for again."""
        for shot in self._recent:
            if seconds is not None and float(shot.time or 0) == seconds:
                return shot
        if (newest := next(self._shots, None)) is None:
            self._shots, self.leaps = self._cameras.shots(stopped=self._closed.is_set), self.leaps + 1
            newest = next(self._shots, None)
        if newest is None:
            raise NightfuseError("the source has ended")
        self._recent.append(newest)
        return newest

    def close(self) -> None:
        self._closed.set()
        self._stack.close()


class Player:
    """For one thread at a time. The rig keeps what it knows when settings change, as far as that holds."""

    def __init__(self, item: Item) -> None:
        assert item.playback is not None
        offset, fps, *options = item.playback
        self.item, self.activity, self._notes = item, "", Notes()
        self._footage = open_footage(
            *(*item.sources, None)[:2],  # type: ignore[arg-type]
            offset=offset,
            fps=fps,
            options=(options[0], options[1]),
            thermal_alone=True,
            progress=self._notes,
        )
        self._source = (Live if self._footage.live else Recording)(self._footage, self._notes)
        self._surveys: dict[object, Mount | None] = {}
        self._rig: LiveRig | None = None
        self._settings, self._leaps, self._seconds = Settings(), 0, 0.0
        self._results: Iterator[Result] | None = None
        self._next: list[Shot] = []
        self._recent: deque[tuple[Shot, Result]] = deque(maxlen=RECENT_FRAMES)

    def scene(self, settings: Settings, seconds: float | None, last: Scene | None) -> Scene:
        """`last` serves again if nothing has changed."""
        scene = Scene(self.item, settings, span=self._source.span, rate=float(self._footage.rate))
        try:
            scene.shot = self._shown_at(seconds) or self._source.at(seconds)
            if last and (last.shot, last.settings) == (scene.shot, settings):
                return last
            scene.result = self._result(scene.shot, settings)
            for note in scene.result.notes:
                self._notes.note(note)
        except NightfuseError as error:
            scene.problem, self._results = error.with_traceback(None), None
        scene.notes = self._notes.recent()
        return scene

    def close(self) -> None:
        self._source.close()
        if self._rig:
            self._rig.close()

    def _shown_at(self, seconds: float | None) -> Shot | None:
        """Where playing skips frames, the source has gone too far ahead to have it still."""
        shots = (
            shot
            for shot, _ in self._recent
            if seconds is not None and abs(float(shot.time or 0) - seconds) < ROUNDING
        )
        return next(shots, None)

    def _result(self, shot: Shot, settings: Settings) -> Result:
        for shown, result in self._recent:  # a pause keeps the frame as the ones before it had steadied it
            if shown is shot and settings == self._settings:
                return result
        has_leapt = self._leaps != self._source.leaps
        if self._rig is None or has_leapt or settings.differences(self._settings, "rig"):
            same_place = not has_leapt and settings.align == self._settings.align
            self._renew_rig(shot, settings, same_place)
        seconds, self._seconds = self._seconds, float(shot.time or 0)
        assert self._rig is not None
        if (
            self._results is None
            or settings != self._settings
            or not 0 < self._seconds - seconds < FOLLOWED_SECONDS
        ):
            self._results = self._follow(settings, self._rig)
            self._recent.clear()
        self._settings, self._leaps, self._next[:] = settings, self._source.leaps, [shot]
        self._recent.append((shot, next(self._results)))
        return self._recent[-1][1]

    def _follow(self, settings: Settings, rig: Rig) -> Iterator[Result]:
        results = Fuser.for_files(settings).follow((self._next.pop() for _ in count()), rig)
        for index, result in enumerate(results):
            if index < WARM_UP_FRAMES and STYLES[settings.style].shows_people:
                result.people = result.find_people(settings.least_score)
            yield result

    def _renew_rig(self, shot: Shot, settings: Settings, same_place: bool) -> None:
        old, rig = self._rig, LiveRig(settings, lambda shot: shot_of(shot.time or Fraction(0), None, shot))
        self._recent.clear()
        self._rig = self._results = None  # a closed rig must not serve again if aligning fails
        if old:
            old.close()
            rig.outages = old.outages
        elif self._footage.visible:
            rig.outages.expect(getattr(self._footage.visible, "size", None))
        if old and same_place:
            rig.mount = old.mount
        elif not self._footage.live and settings.given_align is None:
            rig.mount = self._mount_at(shot, settings)
        self._rig = rig

    def _mount_at(self, shot: Shot, settings: Settings) -> Mount | None:
        """The recording's own, checked against this moment: a camera may have zoomed on the way here."""
        self.activity = ALIGNING
        try:
            if settings.align not in self._surveys:
                rig = Rig(Settings(align=settings.align), from_files=True)
                for note in rig.survey(self._footage.timeline().samples(SURVEY_SHOTS)):
                    self._notes.note(note)
                self._surveys[settings.align] = rig.mount
            mount = copy.deepcopy(self._surveys[settings.align])
            if mount and mount.refusal:
                raise AlignmentError(mount.refusal)
            if mount and shot.sizes == mount.sizes:
                mount.for_frame(lambda: glimpse_of(shot), float(shot.time or 0), self._notes.note)
            return mount
        finally:
            self.activity = ""
