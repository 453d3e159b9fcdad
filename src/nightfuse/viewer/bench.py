"""All that the viewer holds while it runs. The page keeps none of it, so a reload loses nothing."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from threading import RLock
from typing import TYPE_CHECKING, NamedTuple

from nightfuse.core.errors import AlignmentError, NightfuseError, is_out_of_memory
from nightfuse.pipeline.result import Result
from nightfuse.pipeline.settings import Settings
from nightfuse.render.styles import DEFAULT_STYLE
from nightfuse.viewer.choices import Choices
from nightfuse.viewer.drops import Drops
from nightfuse.viewer.library import Item, Library
from nightfuse.viewer.scene import Scene
from nightfuse.viewer.stills import LonePhoto, Stills

if TYPE_CHECKING:
    from nightfuse.viewer.playing import Player

SEARCH_SECONDS = 0.3  # of one stint of a search, after which the page can show progress or give up
SEARCH_STEP = 0.5  # seconds between the frames of a video that are searched


class Stint(NamedTuple):
    """Where a search for people has got to."""

    item: Item
    seconds: float | None
    found: bool = False
    ended: bool = False
    unsearched: int = 0  # those that could not be, and videos among pictures


class Bench:
    def __init__(self, library: Library, settings: Settings, folder: Path) -> None:
        self.library, self.drops = library, Drops(folder)
        self.choices = Choices(settings, has_named=bool(library.items))
        self.lock = RLock()  # a scene computes its pictures on first use, so hold it for that too
        self._stills, self._players = Stills(), dict[Item, "Player"]()
        self._shown: Scene | None = None

    @property
    def activity(self) -> str:
        return max([self._stills.activity, *(player.activity for player in self._players.copy().values())])

    @contextmanager
    def showing(self, item: Item, seconds: float | None) -> Iterator[Scene]:
        with self.lock:
            scene = self.scene(item, seconds)
            try:
                _ = scene.result and scene.result.picture
            except Exception as error:
                if not (isinstance(error, NightfuseError) or is_out_of_memory(error)):
                    raise
                scene.result = None
                scene.problem = NightfuseError(
                    str(error) if isinstance(error, NightfuseError) else "out of memory"
                )
            self._shown = scene
            yield scene

    def shown(self, item: Item, seconds: float | None) -> Scene:
        """Without waiting for a frame that is being made, if the last one will do. None is for any moment."""
        if (scene := self._shown) and scene.item is item and seconds in (None, scene.seconds):
            return scene
        with self.showing(item, seconds) as scene:
            return scene

    def search(self, item: Item, seconds: float | None, step: int) -> Stint:
        """Onwards or backwards from there: through the pictures, or within a video."""
        deadline, unsearched = time.monotonic() + SEARCH_SECONDS, 0
        place = Stint(item, seconds)
        for place in self._places(item, seconds, step):
            is_passed = place.item.playback is not None and place.item is not item
            found = None if is_passed else self._has_people(place)
            unsearched += found is None
            # The next stint would go on inside a video at which this one stopped.
            if found or (time.monotonic() > deadline and not is_passed):
                return place._replace(found=bool(found), unsearched=unsearched)
        return place._replace(ended=True, unsearched=unsearched)

    def searched(self, scene: Scene) -> Result | None:
        """Its result, or one in spite of its range or alignment: as by `detect`, then the infrared alone."""
        if scene.result or not (scene.shot and scene.shot.ir is not None) or scene.item.playback:
            return scene.result
        shot, settings = scene.shot, replace(scene.settings, ir_range=None, style=DEFAULT_STYLE, crop=False)
        again = self._stills.scene(scene.item, shot, settings)
        if isinstance(again.problem, AlignmentError):
            again = self._stills.scene(scene.item, replace(shot, visible=None), settings)
        return again.result

    def player(self, item: Item) -> Player:
        """Only one recording is open at a time. Cameras stay connected."""
        from nightfuse.viewer.playing import Player

        if item not in self._players:
            for other in [other for other in self._players if not other.live]:
                self._players.pop(other).close()
            self._players[item] = Player(item)
        return self._players[item]

    def release(self, item: Item) -> None:
        with self.lock:
            if item in self._players:
                self._players.pop(item).close()

    def close(self) -> None:
        """A recording that a request is still reading is left to the end of the process."""
        is_idle = self.lock.acquire(blocking=False)
        for item, player in self._players.copy().items():
            if is_idle or item.live:
                player.close()

    def scene(self, item: Item, seconds: float | None) -> Scene:
        last = self._shown if self._shown and self._shown.item is item else None
        try:
            if item.playback:
                if item.is_photo:
                    raise LonePhoto
                self.choices.meet(item, None, None)
                return self.player(item).scene(self.choices.of(item), seconds, last)
            shot = self._stills.read(item)
        except NightfuseError as error:
            return Scene(item, self.choices.of(item), problem=error.with_traceback(None))
        if shot.ir is None:
            return Scene(item, self.choices.of(item), shot, problem=LonePhoto())
        origin = self.drops.origins.get(item.pair.ir)
        self.choices.meet(item, shot, origin.path.parent if origin else item.pair.ir.absolute().parent)
        settings = self.choices.of(item)
        if last and (last.shot, last.settings) == (shot, settings):
            return last
        return self._stills.scene(item, shot, settings)

    def _places(self, item: Item, seconds: float | None, step: int) -> Iterator[Stint]:
        if item.playback is None:
            items = self.library.items[::step]
            yield from (Stint(other, None) for other in items[items.index(item) + 1 :])
        elif span := self.shown(item, None).span:
            seconds = seconds or span[0]
            while span[0] <= (seconds := seconds + step * SEARCH_STEP) < span[1]:
                yield Stint(item, seconds)

    def _has_people(self, place: Stint) -> bool | None:
        """None if there is no telling."""
        with self.lock:
            result = self.searched(self.scene(place.item, place.seconds))
            return None if result is None or result.levels is None else len(result.people) > 0
