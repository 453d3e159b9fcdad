"""The people of a video or live source, one sighting each."""

from typing import NamedTuple

from nightfuse.core.errors import AlignmentError, NightfuseError
from nightfuse.core.progress import Progress
from nightfuse.jobs.search.findings import UNALIGNED, Finding
from nightfuse.jobs.search.log import Announce, Log
from nightfuse.jobs.search.logbook import Logbook
from nightfuse.pipeline.settings import Settings
from nightfuse.video.footage import Footage
from nightfuse.video.run import Run


class Watched(NamedTuple):
    finding: Finding  # without the sightings that a logbook has moved
    interrupted: bool
    failure: NightfuseError | None = None  # that ended a live source, whose past cannot be had again


def watch(
    settings: Settings,
    footage: Footage,
    *,
    cards: bool,
    seconds: float | None = None,
    announce: Announce = lambda *_: None,
    logbook: Logbook | None = None,
    progress: Progress,
) -> Watched:
    """Every infrared frame is searched once, with the visible of its moment if there is one."""
    names = (footage.visible or footage.ir).name, footage.ir.name
    log = Log(names, settings.least_score, progress, cards=cards, live=announce if footage.live else None)
    failure = None
    with Run(settings, footage, seconds=seconds, infrared_leads=True, progress=log) as run:
        try:
            try:
                for result, found in run.each(lambda result: result.find_people(log.tracker.faintest)):
                    log.add(result, found)
                    if logbook:
                        logbook.follow(log)
            finally:
                if logbook:
                    logbook.settle(log)
        except NightfuseError as error:
            if not (footage.live and run.frames) and not isinstance(error, AlignmentError):
                raise
            failure = error
    if isinstance(failure, AlignmentError) and not (footage.live and run.frames):
        progress.note(f"{footage.ir.name}: {UNALIGNED}")
        alone = footage._replace(visible=None)
        return watch(
            settings,
            alone,
            cards=cards,
            seconds=seconds,
            announce=announce,
            logbook=logbook,
            progress=progress,
        )
    return Watched(log.finding(), run.cut_short, failure)
