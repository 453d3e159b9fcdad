"""Sorting pairs of files by the rig that took them, and surveying each rig once."""

from collections.abc import Generator, Sequence
from contextlib import closing, suppress
from itertools import islice

from nightfuse.core.errors import NightfuseError
from nightfuse.core.parallel import parallel_map
from nightfuse.core.progress import Progress
from nightfuse.core.sampling import grouped, spread
from nightfuse.imaging.color import is_dark
from nightfuse.imaging.shot import Shot, Sizes
from nightfuse.io.cameras import read_shot, stated_sizes
from nightfuse.io.pairing import Pair
from nightfuse.pipeline.fuser import Fuser
from nightfuse.pipeline.mount import PRESUMED_LOOKS
from nightfuse.pipeline.rig import SURVEY_SHOTS, needs_search
from nightfuse.pipeline.settings import Settings

MOST_SEARCHED_FOR_LIGHT = 200  # pairs


def sizes_of(pair: Pair) -> Sizes:
    return stated_sizes(pair.ir, pair.visible or pair.ir)


def survey_rigs(
    settings: Settings, pairs: Sequence[Pair], threads: int, progress: Progress
) -> dict[Pair, Fuser]:
    """Pairs of the same sizes are one rig, unless their folders may differ."""
    fusers: dict[Pair, Fuser] = {}

    def survey(group: list[Pair], *, searched: bool) -> Fuser:
        fuser = Fuser.for_files(settings, threads)
        # Too few to gain from a survey are each looked at when their turn comes.
        if len(group) > (1 if searched or settings.ir_range else PRESUMED_LOOKS):
            sample = spread(group, SURVEY_SHOTS) if searched else _ends_and_middle_first(group)
            with closing(_read(sample, threads=None if searched else 1)) as shots:
                for note in fuser.rig.survey(shots):
                    progress.note(f"{group[0].ir.parent}: {note}")
            if fuser.rig.mount and fuser.rig.mount.refusal:
                _survey_lit(fuser, group)
        fusers.update(dict.fromkeys(group, fuser))
        return fuser

    for sizes, group in grouped(pairs, sizes_of).items():
        folders = grouped(group, lambda pair: pair.ir.parent).values()
        searched = needs_search(settings, sizes)
        # A search gains from every folder's light. Equal sizes are checked in each folder.
        if searched or settings.align is not None:
            mount = survey(group, searched=searched).rig.mount
            if len(folders) == 1 or not (mount and (mount.mixed or mount.strays)):
                continue
        for folder in folders:
            survey(folder, searched=searched)
    return fusers


def _survey_lit(fuser: Fuser, pairs: list[Pair]) -> None:
    """Again, past the dark photos, so that they can take the transform of the few that show something."""
    with closing(_read(spread(pairs, MOST_SEARCHED_FOR_LIGHT), threads=None)) as shots:
        lit = list(
            islice((s for s in shots if s.visible is not None and not is_dark(s.visible)), SURVEY_SHOTS)
        )
    if 0 < len(lit) < min(len(pairs), SURVEY_SHOTS) or len(pairs) > SURVEY_SHOTS:
        fuser.rig.survey(lit)


def _ends_and_middle_first(group: list[Pair]) -> list[Pair]:
    """A check reads three, and their neighbours only if it is in doubt."""
    middle = len(group) // 2
    first = [group[index % len(group)] for index in (0, middle, -1, 1, middle + 1, -2)]
    return list(dict.fromkeys([*first, *spread(group, SURVEY_SHOTS)]))


def _read(pairs: list[Pair], threads: int | None) -> Generator[Shot]:
    def read(pair: Pair) -> Shot | None:
        with suppress(NightfuseError):  # reported when the pair's own turn comes
            return read_shot(pair.ir, pair.visible)
        return None

    yield from filter(None, parallel_map(read, pairs, threads=threads))
