"""One pass over footage: its frames go through one rig in order, and come out as timed `Result`s."""

import math
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from fractions import Fraction
from itertools import takewhile

from nightfuse.alignment.transform import Alignment
from nightfuse.core.errors import AlignmentError, NightfuseError
from nightfuse.core.parallel import core_count, parallel_map, prefetch
from nightfuse.core.progress import SILENT, Progress
from nightfuse.core.signals import stop_requests
from nightfuse.imaging.shot import Shot
from nightfuse.methods.catalogue import calls_at_once, load_method, spec_of
from nightfuse.pipeline.fuser import Fuser, settled
from nightfuse.pipeline.live_rig import LiveRig
from nightfuse.pipeline.result import Result, needs_no_rgb
from nightfuse.pipeline.rig import SURVEY_SHOTS, needs_search
from nightfuse.pipeline.settings import Settings
from nightfuse.render.styles import STYLES
from nightfuse.video.feed import Feed
from nightfuse.video.footage import Footage
from nightfuse.video.frames import Frame, Source, shot_of
from nightfuse.video.live import Cameras
from nightfuse.video.timing import ROUNDING

SURVEY_APART = 0.05  # seconds between the live frames of a survey, which the output waits for
ALIGNING = "aligning the cameras, which takes some seconds; a file from `nightfuse align` saves that"
CAMERAS = {"ir": "infrared", "visible": "visible"}


class Run:
    """Ends after `seconds`, with the recording, or on Ctrl-C.

    Entering surveys the rig. From then on Ctrl-C only ends the frames, so finish outputs inside the block.
    With `planar`, a shot may have `chroma`, and its result then gives only `planes`.
    """

    def __init__(
        self,
        settings: Settings,
        footage: Footage,
        *,
        seconds: float | None = None,
        infrared_leads: bool = False,
        planar: bool = False,
        takes_signals: bool = True,
        progress: Progress = SILENT,
    ) -> None:
        self._footage, self._seconds, self._progress = footage, seconds, progress
        # Recorded frames are worked on side by side; live ones must not wait in line.
        self._at_once = 1 if footage.live else calls_at_once([settings.method])
        # A light method leaves half of the cores to the live codecs, since its threads would mostly spin.
        shares = 2 if footage.live and not spec_of(settings.method).wide else self._at_once
        self.threads = max(1, core_count() // shares)  # for each frame
        self._fuser = Fuser.for_files(settings, self.threads)
        self._timeline = footage.timeline(infrared_leads=infrared_leads)
        if planar and isinstance(footage.visible, Feed):
            footage.visible.planar = needs_no_rgb(settings, self.threads)
        self._stopped, self._stack = threading.Event(), ExitStack()
        self._takes_signals = takes_signals
        self._cameras: Cameras | None = None
        self._signals: list[int] = []
        self.frames, self.time = 0, Fraction(0)  # handed out so far, and the last one's

    @property
    def interrupted(self) -> bool:
        return self._stopped.is_set()

    @property
    def cut_short(self) -> bool:
        """SIGTERM and SIGHUP are how a service is meant to end a live run."""
        return self.interrupted and (not self._footage.live or signal.SIGINT in self._signals)

    def __enter__(self) -> Run:
        with self._footage.telling_a_swap(), ExitStack() as stack:
            samples = self._go_live(stack) if self._footage.live else None
            for note in self._fuser.rig.survey(samples or self._footage.timeline().samples(SURVEY_SHOTS)):
                self._progress.note(note)
            if self._takes_signals:
                self._signals = stack.enter_context(stop_requests(self._stopped))
            self._stack = stack.pop_all()
        return self

    def _go_live(self, stack: ExitStack) -> Iterator[Shot]:
        """Starts the cameras, and gives the shots for a survey."""
        rig = LiveRig(self._fuser.settings, self._alone)
        self._fuser.rig = stack.enter_context(closing(rig))
        self._cameras = stack.enter_context(self._footage.cameras(self._progress))
        return self._noting_a_search(self._cameras.samples(SURVEY_SHOTS, SURVEY_APART))

    def _noting_a_search(self, samples: Iterator[Shot]) -> Iterator[Shot]:
        for index, shot in enumerate(samples):
            if not index and shot.sizes and needs_search(self._fuser.settings, shot.sizes):
                self._progress.note(ALIGNING)
            yield shot

    def _alone(self, shot: Shot) -> Shot:
        """The half that serves while the two cannot be aligned."""
        warm, seen = (shot, None) if self._timeline.infrared_leads else (None, shot)
        return shot_of(shot.time or Fraction(0), warm, seen)

    def __exit__(self, *error: object) -> None:
        self._stack.close()

    def each[T](self, work: Callable[[Result], T], *, drawn: bool = False) -> Iterator[tuple[Result, T]]:
        """Each frame's result with what `work` made of it, in order, though `work` runs side by side.

        Say so if it has them `drawn`.
        """
        shots = self._noting_holes(self._shots())
        if self._timeline.infrared_leads and self._footage.visible and not self._footage.live:
            shots = (shot for shot in shots if shot.ir is not None)
        results = self._fuser.follow(shots)
        settings = self._fuser.settings
        if (
            drawn
            and STYLES[settings.style].shows_method
            and load_method(settings.method, self.threads).stages
        ):
            results = self._stack.enter_context(closing(settled(results, self._at_once)))
        done = parallel_map(lambda result: (result, work(result)), results, threads=self._at_once)
        with_infrared = False
        for result, value in self._progress.track(
            self._stack.enter_context(closing(done)), "frames", self._expected()
        ):
            for note in result.notes:
                self._progress.note(f"at {float(result.shot.time or 0):.1f} s: {note}")
            yield result, value
            self.frames, self.time = self.frames + 1, result.shot.time or self.time
            with_infrared |= result.shot.ir is not None
        if self._cameras and not self.interrupted:
            self._cameras.check_heard()
            if self.frames and not with_infrared:
                raise NightfuseError(f"{self._footage.ir.name}: was never fused with the visible")
        if self.interrupted and not self.frames:
            raise KeyboardInterrupt if self.cut_short else SystemExit
        if not (self.interrupted or with_infrared):
            raise self._footage.no_frames()
        for camera, count in self._timeline.leftover.items():
            if count and not (self._seconds or self.interrupted):
                self._progress.note(
                    f"{count} {camera} frames left over: the other camera was not recording then"
                )

    def _shots(self) -> Iterator[Shot]:
        (ir, visible), leads = self._footage[:2], self._timeline.infrared_leads
        if self._cameras:
            if visible:
                self._expect(visible)
            return self._cameras.shots(self._seconds, infrared_leads=leads, stopped=self._stopped.is_set)
        end = self._timeline.span[0] + self._seconds - ROUNDING / 2 if self._seconds else math.inf
        irs = self._read(ir, paces=leads)
        visibles = self._read(visible, paces=not leads) if visible else None
        return takewhile(lambda _: not self.interrupted, prefetch(self._timeline.shots(irs, visibles, end)))

    def _expect(self, visible: Source) -> None:
        """Gives the output its size, even if the visible has not shown yet."""
        outages, align = self._fuser.rig.outages, self._fuser.settings.align
        size = align.visible_size if isinstance(align, Alignment) else None
        if self._timeline.infrared_leads and not (size or outages.visible_size):
            raise AlignmentError(f"{visible.name}: is out, so nobody could be placed in its picture")
        outages.expect(size or getattr(visible, "size", None))

    def _read(self, source: Source, *, paces: bool) -> Iterator[Frame]:
        """The source that sets the pace has no shots in its holes, so they are noted here."""
        shown: Fraction | None = None
        missing: Fraction | None = None
        for frame in prefetch(source.frames(progress=self._progress)):
            if self.interrupted:
                return
            if frame.load is None:
                missing = frame.time if missing is None else missing
            else:
                if paces and None not in (shown, missing):
                    self._progress.note(f"{source.name}: has no frames {_span(missing, frame.time)}")
                shown, missing = frame.time, None
            yield frame

    def _noting_holes(self, shots: Iterable[Shot]) -> Iterator[Shot]:
        since: dict[str, Fraction | None] = {}
        watched = CAMERAS if self._footage.live and self._footage.visible else ["ir"]
        for shot in shots:
            for camera in watched:
                if getattr(shot, camera) is None:
                    since.setdefault(camera, shot.time)
                elif camera in since:
                    self._note_hole(camera, since.pop(camera), shot.time)
            yield shot
        for camera, start in since.items():
            self._note_hole(camera, start, None)

    def _note_hole(self, camera: str, start: Fraction | None, end: Fraction | None) -> None:
        hole = f"{getattr(self._footage, camera).name}: no {CAMERAS[camera]} {_span(start, end)}"
        self._progress.note(hole if self._footage.live else f"{hole}, so the visible is alone")

    def _expected(self) -> int | None:
        start, stop = self._timeline.span
        rate = self._footage.ir.rate if self._timeline.infrared_leads else self._footage.rate
        frames = round(min(stop - start, self._seconds or math.inf) * rate)
        return None if self._footage.live or frames <= 0 else frames


def _span(start: Fraction | None, end: Fraction | None) -> str:
    return f"from {float(start or 0):.2f} s to {'the end' if end is None else f'{float(end):.2f} s'}"
