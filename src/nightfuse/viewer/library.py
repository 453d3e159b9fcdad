"""The only things that the viewer opens: those named at its start, and those dropped on the page."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import NamedTuple

from nightfuse.core.errors import NightfuseError
from nightfuse.core.locations import is_footage, is_live, is_url, public_name
from nightfuse.core.progress import Progress
from nightfuse.io.pairing import Pair, Pairing, find_pairs

_numbers = count(1)


class Playback(NamedTuple):
    """How videos and live sources are opened."""

    offset: float = 0.0
    fps: Fraction | None = None
    ir_options: tuple[str, ...] = ()
    visible_options: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Item:
    """One entry of the page's list. It never changes: a swap makes a new one, of which nothing is known."""

    name: str
    sources: tuple[str, ...] = field(repr=False)  # the infrared first; a URL may hold a password
    playback: Playback | None = field(default=None, repr=False)  # None for pictures
    companions: Sequence[Pair] = field(default=(), repr=False)  # with which it is surveyed, as by `fuse`
    dropped: bool = False
    is_photo: bool = False  # a lone one, which waits for its thermal
    is_thermal: bool = False  # a lone one that is surely no photo
    guessed: bool = False  # a pair whose names do not say that it is one
    id: int = field(default_factory=_numbers.__next__)

    @property
    def pair(self) -> Pair:
        ir, *visible = map(Path, self.sources)
        return Pair(self.name, ir, visible[0] if visible else None)

    @property
    def title(self) -> tuple[str, str]:
        """Its folder, and what tells it from the others there."""
        if self.guessed:
            return "", " + ".join(path.stem for path in self.pair.paths)
        folder, _, name = ("", "", self.name) if self.live else self.name.rpartition("/")
        return folder, name

    @cached_property
    def live(self) -> bool:
        return any(map(is_live, self.sources))


def items_of(pairing: Pairing, playback: Playback, *, dropped: bool = False) -> list[Item]:
    return [
        Item(pair.name, tuple(map(str, pair.paths)), moving, pairing.pairs, dropped)
        for pairs, moving in ((pairing.pairs, None), (pairing.videos, playback))
        for pair in pairs
    ]


def named_library(sources: Sequence[str], playback: Playback, progress: Progress) -> Library:
    """What a command line stands for."""
    has_options = bool(playback.ir_options or playback.visible_options)
    if sources and is_footage(sources, has_options=has_options, has_rate=bool(playback.fps)):
        names = [public_name(each) if is_url(each) else Path(each).stem for each in sources]
        return Library([Item(names[-1], tuple(sources), playback)])
    pairing = Pairing()
    if sources:
        pairing = find_pairs(*map(Path, sources), thermal_alone=len(sources) == 1, videos=True)
    pairing.report_unpaired(progress)
    if playback != Playback() and not pairing.videos:
        raise NightfuseError("--offset, --fps and the cameras' options are for videos and live sources")
    return Library(items_of(pairing, playback), len(pairing.unpaired))


class Library:
    def __init__(self, items: Iterable[Item], left_out: int = 0) -> None:
        self.items, self.left_out = list(items), left_out

    def __getitem__(self, number: int) -> Item:
        for item in self.items:
            if item.id == number:
                return item
        raise NightfuseError("that picture is no longer open")

    def put(self, new: Sequence[Item], *old: Item) -> None:
        """In the place of the first of `old`, or else at the end."""
        at = self.items.index(old[0]) if old else len(self.items)
        self.items = [item for item in (*self.items[:at], *new, *self.items[at:]) if item not in old]

    def swap(self, item: Item) -> Item:
        if item.playback and (item.live or item.playback != Playback()):
            raise NightfuseError("start the viewer again with the infrared first")
        swapped = replace(item, sources=item.sources[::-1], companions=(), id=next(_numbers))
        self.put([swapped], item)
        return swapped

    def join(self, first: Item, second: Item, *, guessed: bool = False) -> Item:
        """Two lone files as a pair. The first is the infrared, unless it is known to be a photo."""
        are_alike = (first.playback is None) == (second.playback is None) and not (first.live or second.live)
        if first is second or len(first.sources + second.sources) != 2 or not are_alike:
            raise NightfuseError("only two lone pictures, or two lone videos, can be made a pair")
        ir, visible = (second, first) if first.is_photo else (first, second)
        dropped = ir.dropped or visible.dropped
        joined = Item(visible.name, ir.sources + visible.sources, ir.playback, (), dropped, guessed=guessed)
        self.put([joined], first, second)
        return joined
