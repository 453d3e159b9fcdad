"""All that is known of one shot once it has been through a rig."""

from dataclasses import replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from nightfuse.alignment.overlay import Overlay
from nightfuse.core.errors import NightfuseError, concerning
from nightfuse.core.files import PathLike, check_outputs
from nightfuse.imaging.color import to_luma, to_rgb
from nightfuse.imaging.geometry import Size, size_of, size_text
from nightfuse.imaging.planes import Planes
from nightfuse.imaging.shot import Shot
from nightfuse.imaging.units import parse_scale
from nightfuse.methods.catalogue import load_method
from nightfuse.methods.contract import Look, Method
from nightfuse.methods.steadying import Memory
from nightfuse.people.detections import Detections
from nightfuse.people.spotter import load_spotter
from nightfuse.people.tracks import Track, Tracker
from nightfuse.pipeline.compose import compose, compose_planes
from nightfuse.pipeline.gauge import Gauge, Spot
from nightfuse.pipeline.rig import Registration
from nightfuse.pipeline.saving import save
from nightfuse.pipeline.settings import Settings, names_in
from nightfuse.pipeline.spotting import cropped, own_levels, spot
from nightfuse.render.styles import DEFAULT_STYLE, style_of

_overlay = lru_cache(maxsize=2)(Overlay.of)


def needs_no_rgb(settings: Settings, threads: int | None) -> bool:
    """Whether the picture is the method's alone, and the method can do without RGB."""
    bare = settings.style in (DEFAULT_STYLE, "plain") and not (settings.crop or settings.hot_spot)
    return bare and load_method(settings.method, threads).stages is not None


class Result:
    """The pictures and `people` share one frame: the visible's, or with `crop` the overlap.

    Each is computed on first use. So a caller pays only for what it asks, and a video's frames can go
    through the rig in order and then be drawn side by side.
    """

    def __init__(
        self,
        shot: Shot,
        registration: Registration,
        settings: Settings,
        threads: int | None = None,
        method: Method | None = None,
    ) -> None:
        self.shot, self.settings = shot, settings
        self.levels, self.thermal_range, self.alignment, self.notes = self._registration = registration
        self._threads, self._method = threads, method
        self._overlay = _overlay(self.alignment) if self.alignment else None
        self.steadying: tuple[Memory, float] | None = None  # a sequence's, and this frame's seconds in it

    def using(self, **changes: Any) -> Result:
        """The same registration, drawn under other settings such as `method`."""
        if fixed := changes.keys() & set(names_in("rig")):
            raise NightfuseError(f"another {min(fixed)} needs the pair to be processed again")
        other = Result(self.shot, self._registration, replace(self.settings, **changes), self._threads)
        other.notes = self.notes
        if self.levels is not None:
            other.placed = self.placed
        if other.settings.method == self.settings.method and style_of(other).shows_method:
            other.look = self.look
        return other

    @property
    def missing(self) -> tuple[str, ...]:
        """In a sequence, those of "ir" and "visible" that gave no frame. The picture says so too."""
        return self.shot.missing

    @cached_property
    def picture(self) -> np.ndarray:
        """uint8, in the chosen style."""
        return style_of(self).draw(self)

    def save(self, path: PathLike) -> None:
        """Write the picture, or as `save_degrees` and `keep_metadata` say. An existing file is replaced."""
        check_outputs([Path(path)], inputs=self.shot.files, overwrite=True)
        self.notes += save(self, Path(path))

    def degrees(self, unit: str | None = None, *, aligned: bool = True) -> np.ndarray:
        """float32, NaN where nothing was measured: in the picture's frame, or in the infrared's own."""
        scale = parse_scale(unit or self.settings.shown_scale)
        if self.shot.ir is None:
            return np.full(self.covered.shape, np.nan, np.float32)
        own = self.gauge.read(scale)
        if not aligned or self._overlay is None:
            return own
        placed = self.place(own).clip(np.fmin.reduce(own, None), np.fmax.reduce(own, None))  # cubic overshoot
        return np.where(self.covered, self.spread(placed), np.float32(np.nan))

    @cached_property
    def gauge(self) -> Gauge:
        """What the levels stand for."""
        return Gauge(self.shot, self.settings, self.thermal_range)

    @cached_property
    def hottest(self) -> Spot | None:
        """The hottest pixel that the picture shows, in its frame."""
        if self.shot.ir is None:
            return None
        return self.gauge.hottest(self.alignment, self.origin, self.frame_size)

    @property
    def origin(self) -> tuple[int, int]:
        """Where the picture's frame begins in the visible."""
        return self.overlap_corner if self.settings.crop else (0, 0)

    @property
    def overlap_corner(self) -> tuple[int, int]:
        """Where the largest rectangle that both cameras see begins in the visible."""
        return self._overlay.corner if self._overlay else (0, 0)

    @property
    def frame_size(self) -> Size:
        return size_of(self.ir if self.visible is None else self.visible)

    def fuse(self, *, tint: bool) -> np.ndarray:
        """The method's picture, RGB if the visible is. With only one camera's picture, it is that one."""
        if self.levels is None or self.shot.visible is None:
            return self.ir if self.visible is None else self.visible
        method, crop = self._method or load_method(self.settings.method, self._threads), self.settings.crop
        with concerning(self.shot.name):
            return compose(
                method, self.placed, self.shot.visible, self._overlay, crop=crop, tint=tint, look=self.look
            )

    def planes(self) -> Planes:
        """`picture`, for a shot that has `chroma` under settings that `needs_no_rgb`."""
        assert self.shot.visible is not None and self.shot.chroma is not None and self._method is not None
        visible, tint = Planes(self.shot.visible, self.shot.chroma), self.settings.style == DEFAULT_STYLE
        return compose_planes(self._method, self.placed, visible, self._overlay, tint=tint, look=self.look)

    @cached_property
    def own_look(self) -> Look | None:
        """What a method in stages makes of this frame alone."""
        if not (self._method and self._method.stages) or self.levels is None or self.shot.visible is None:
            return None
        with concerning(self.shot.name):
            return self._method.stages.look(self.placed, to_luma(self.under_ir))

    @cached_property
    def look(self) -> Look | None:
        """In a sequence: that, steadied by the frames that were asked for theirs before."""
        if not (self.steadying and self.own_look):
            return None
        memory, seconds = self.steadying
        return memory.steadied(self.own_look, seconds)

    @cached_property
    def ir(self) -> np.ndarray:
        """The aligned infrared as white-hot uint8, and 0 where it saw nothing."""
        if self.levels is None:
            return np.zeros(self.covered.shape, np.uint8)
        return self.spread(self.placed)

    @cached_property
    def visible(self) -> np.ndarray | None:
        return None if self.shot.visible is None else self._framed(self.shot.visible)

    @cached_property
    def covered(self) -> np.ndarray:
        """bool: where the infrared saw the scene."""
        if self.levels is None:
            assert self.visible is not None
            return np.zeros(self.visible.shape[:2], bool)
        return self.spread(np.ones(self.placed.shape, np.uint8)).view(bool)

    @cached_property
    def people(self) -> Detections:
        """Those whom the infrared sees, in the picture's frame."""
        return self.find_people(self.settings.least_score)

    def find_people(self, threshold: float) -> Detections:
        if self.levels is None:
            return Detections(np.zeros((0, 4), np.float32), np.zeros(0, np.float32), self.covered)
        spotter = load_spotter(self.settings.spotter, self._threads)
        with concerning(self.shot.name):
            found = spot(spotter, self._searched, self.shot.visible, self.alignment, threshold)
        return cropped(found, self._overlay) if self._overlay and self.settings.crop else found

    def follow_people(self, tracker: Tracker, seconds: float, found: Detections) -> list[Track]:
        """Give this frame to `tracker`. Returns the tracks that are over."""
        stretch = np.eye(2) if self.alignment is None else self.alignment.matrix[:2, :2]
        return tracker.update(seconds, found, None if self.levels is None else self._searched, stretch)

    def as_searched(self) -> Result:
        """The same shot without a fixed range, for other finders of people."""
        if self.levels is None or not self.settings.ir_range:
            return self
        registration = self._registration._replace(levels=self._searched, thermal_range=None)
        return Result(self.shot, registration, replace(self.settings, ir_range=None), self._threads)

    @cached_property
    def _searched(self) -> np.ndarray:
        assert self.levels is not None
        return own_levels(self.shot, self.settings) if self.settings.ir_range else self.levels

    def overlap(self) -> tuple[np.ndarray, np.ndarray]:
        """The infrared and the visible, cut to the largest rectangle that both see."""
        if self.levels is None or self.shot.visible is None:
            raise NightfuseError("this needs the pictures of both cameras")
        ir = np.ascontiguousarray(self.placed[self._overlay.inner]) if self._overlay else self.placed
        return ir, self.cut(self.shot.visible)

    def cut(self, picture: np.ndarray) -> np.ndarray:
        """That rectangle of a result or label, which has the visible's size or is already cut."""
        whole = self.placed if self.shot.visible is None else self.shot.visible
        if self._overlay and size_of(picture) == size_of(whole):
            return np.ascontiguousarray(self._overlay.cut(picture))
        if size_of(picture) != size_of(self._overlay.cut(whole) if self._overlay else whole):
            raise NightfuseError(
                f"is {size_text(size_of(picture))} but its pair is {size_text(size_of(whole))}"
            )
        return picture

    @cached_property
    def placed(self) -> np.ndarray:
        """The levels over the overlay's window."""
        assert self.levels is not None
        return self.place(self.levels)

    def place(self, plane: np.ndarray) -> np.ndarray:
        """From the infrared's frame to that window."""
        return self._overlay.place(plane) if self._overlay else plane

    def spread(self, placed: np.ndarray) -> np.ndarray:
        """From that window to the picture's frame, with 0 around it."""
        return self._framed(self._overlay.spread(placed)) if self._overlay else placed

    @property
    def under_ir(self) -> np.ndarray:
        """The visible in that window."""
        assert self.shot.visible is not None
        return self.shot.visible[self._overlay.window] if self._overlay else self.shot.visible

    def lay(self, painted: np.ndarray) -> np.ndarray:
        """RGB over that window, in the picture's frame. It does not fade out, as its colours are readings."""
        if self._overlay and self.settings.crop:
            return np.ascontiguousarray(painted[self._overlay.inner])
        if self._overlay is None or self._overlay.opacity is None:
            return painted
        whole = to_rgb(self.ir if self.shot.visible is None else self.shot.visible).copy()
        cv2.copyTo(painted, self.covered.view(np.uint8)[self._overlay.window], whole[self._overlay.window])
        return whole

    def _framed(self, whole: np.ndarray) -> np.ndarray:
        if self._overlay and self.settings.crop:
            return np.ascontiguousarray(self._overlay.cut(whole))
        return whole
