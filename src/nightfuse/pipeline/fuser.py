"""The one pipeline: a `Shot` goes in, and a `Result` comes out."""

import warnings
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nightfuse.alignment.transform import Alignment
from nightfuse.core.errors import AlignmentError, concerning
from nightfuse.core.parallel import parallel_map
from nightfuse.imaging.arrays import as_shot, as_visible
from nightfuse.imaging.color import is_black, is_dark, to_luma
from nightfuse.imaging.falsecolour import PaletteReader
from nightfuse.imaging.shot import Shot
from nightfuse.imaging.units import symbol
from nightfuse.methods.catalogue import DEFAULT_METHOD, load_method
from nightfuse.methods.contract import Method
from nightfuse.methods.steadying import Memory
from nightfuse.people.tracks import Tracker
from nightfuse.pipeline.result import Result
from nightfuse.pipeline.rig import Registration, Rig
from nightfuse.pipeline.settings import Settings, flag
from nightfuse.render.sharpening import unpadded
from nightfuse.render.styles import DEFAULT_STYLE, STYLES, style_of

UNTIMED_RATE = 30  # frames a second, for frames that bring no time
FOR_PALETTES = ("palette", "isotherm", "legend")
TOO_DARK = "the photo is too dark to align and no other pair gives the transform, so the thermal is alone"
BLACK_INSIDE = "the photo inside is black, so the thermal is alone"
BLACK_PHOTO = "the photo is too dark to show anything around the thermal, so only the thermal's part is kept"


class Fuser:
    """A method, loaded once, with a rig's settings. One instance may be called from several threads.

    `settings` are the fields of `Settings`: `style`, `align`, `ir_range` and so on.
    `threads` limits a network's cores.
    """

    _method: Method | None = None

    def __init__(
        self, method: str | PathLike[str] = DEFAULT_METHOD, *, threads: int | None = None, **settings: Any
    ) -> None:
        self.settings, self.threads = Settings(method, **settings), threads  # type: ignore[arg-type]
        self.rig = Rig(self.settings)
        self._method = load_method(self.settings.method, threads)

    @classmethod
    def for_files(cls, settings: Settings, threads: int | None = None) -> Fuser:
        """For the commands. It holds no loaded model, so that it can be sent to a worker."""
        fuser = cls.__new__(cls)
        fuser.settings, fuser.threads, fuser.rig = settings, threads, Rig(settings, from_files=True)
        return fuser

    def __call__(self, ir: ArrayLike, visible: ArrayLike | None = None) -> np.ndarray:
        """uint8, of the visible's size, or of the infrared's if it is alone."""
        return _picture(self.process(as_shot(ir, visible)))

    def process(self, ir: ArrayLike | Shot, visible: ArrayLike | None = None) -> Result:
        """One pair on its own: the picture, the aligned infrared, and what else is known."""
        # Arrays are copied, because the result is drawn later and the caller may fill them again.
        shot = ir if isinstance(ir, Shot) else as_shot(ir, visible).copy()
        with concerning(shot.name):
            result = self._result(shot, self.rig.register(shot))
        if _is_in_black(result):
            result = result.using(crop=True)
            result.notes += (BLACK_PHOTO,)
        result.notes += _unshown(result) + _empty_isotherm(result)
        return result

    def process_or_alone(self, shot: Shot) -> Result:
        """`process`, or the infrared alone if its photo is too dark to align, or to be worth fusing."""
        settings = self.settings
        chosen = settings.style != DEFAULT_STYLE or settings.method != DEFAULT_METHOD or settings.save_degrees
        if not chosen and shot.placement and shot.visible is not None and is_black(shot.visible):
            return self._alone(shot, BLACK_INSIDE)
        try:
            return self.process(shot)
        except AlignmentError:
            if settings.save_degrees == "aligned" or not _has_dark_photo(shot):
                raise
        return self._alone(shot, TOO_DARK)

    def _alone(self, shot: Shot, why: str) -> Result:
        result = self.process(replace(shot, visible=None))
        result.notes += (why,)
        return result

    def process_again(self, shot: Shot, alignment: Alignment | None) -> Result:
        """A shot that has been processed before, and got this alignment."""
        return self._result(shot, self.rig.register_again(shot, alignment))

    def stream(self, pairs: Iterable[tuple[ArrayLike | None, ArrayLike | None]]) -> Iterator[np.ndarray]:
        """Fuse (ir, visible) frames from one rig, whose alignment, thermal range and look carry over.

        None stands for a missing frame. The picture then keeps its size, and says what it lacks.
        """
        palettes = PaletteReader()
        shots = (
            Shot(None, None if visible is None else as_visible(visible))
            if ir is None
            else as_shot(ir, visible, palettes)
            for ir, visible in pairs
        )
        return (_picture(result) for result in self.follow(shots, Rig(self.settings)))

    def follow(self, shots: Iterable[Shot], rig: Rig | None = None) -> Iterator[Result]:
        """`process` for frames in order. They change the rig's state, so a rig follows one sequence.

        Draw them in order too, or else pass them through `settled` first.
        """
        rig, notes, memory = rig or self.rig, list[str](), Memory()
        self._method = self._method or load_method(self.settings.method, self.threads)  # not once a frame
        tracker = Tracker(self.settings.least_score) if STYLES[self.settings.style].shows_people else None
        for index, shot in enumerate(map(rig.outages.told, rig.looking_ahead(shots, notes.append))):
            seconds = index / UNTIMED_RATE if shot.time is None else float(shot.time)
            registration = rig.register_frame(shot, seconds)
            result = self._result(shot, registration._replace(notes=(*notes, *registration.notes)))
            notes.clear()
            result.steadying = (memory, seconds) if self._method.stages else None
            result.notes += () if index else _unshown(result)
            if tracker:
                result.follow_people(tracker, seconds, result.find_people(tracker.faintest))
                result.people = tracker.steady(result.ir.shape)
            yield result

    def _result(self, shot: Shot, registration: Registration) -> Result:
        return Result(shot, registration, self.settings, self.threads, self._method)


def settled(results: Iterable[Result], at_once: int) -> Generator[Result]:
    """Frames that can be drawn in any order. The network sees `at_once` of them at a time."""
    with closing(parallel_map(lambda result: (result, result.own_look), results, threads=at_once)) as seen:
        for result, _ in seen:
            _ = result.look
            yield result


def _picture(result: Result) -> np.ndarray:
    """For callers who get no `Result`, and so no notes."""
    for note in set(result.notes) & set(result.shot.notes):
        warnings.warn(note, stacklevel=3)
    return result.picture


def _has_dark_photo(shot: Shot) -> bool:
    return shot.visible is not None and is_dark(shot.visible)


def _is_in_black(result: Result) -> bool:
    """Whether a camera's own photo would only frame a picture of heat: it is dark, or padded with black."""
    shot, settings = result.shot, result.settings
    if shot.visible is None or not (shot.placement and style_of(result).shows_palette):
        return False
    if settings.crop or settings.save_degrees:
        return False
    lit = unpadded(to_luma(shot.visible))
    return _has_dark_photo(shot) or (bool(result.covered[lit].all()) and not result.covered.all())


def _empty_isotherm(result: Result) -> tuple[str, ...]:
    isotherm = result.settings.isotherm
    if not isotherm or result.levels is None or not style_of(result).shows_palette:
        return ()
    if result.gauge.within(isotherm).any():
        return ()
    least, most = result.gauge.extremes(isotherm.scale)
    unit = symbol(isotherm.scale) if isotherm.scale else "in its own units"
    return (
        f"nothing lies in the isotherm {isotherm}; the infrared runs from {least:.5g} to {most:.5g} {unit}",
    )


def _unshown(result: Result) -> tuple[str, ...]:
    """A note on choices that this style has no use for."""
    chosen = [
        flag(name) for name in FOR_PALETTES if getattr(result.settings, name) != getattr(Settings, name)
    ]
    if not chosen or style_of(result).shows_palette:
        return ()
    return (f"the style {result.settings.style} does not use {' or '.join(chosen)}; --style heat does",)


def fuse(ir: ArrayLike, visible: ArrayLike | None = None, **settings: Any) -> np.ndarray:
    """Fuse one pair, or draw a thermal picture alone. `settings` are `method` and those of `Fuser`."""
    return Fuser(**settings)(ir, visible)
