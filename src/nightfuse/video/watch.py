"""Live sources from Python."""

import os
from collections import deque
from collections.abc import Generator
from typing import Any

from nightfuse.core.errors import NightfuseError
from nightfuse.core.progress import Silent
from nightfuse.pipeline.result import Result
from nightfuse.pipeline.settings import Settings
from nightfuse.video.footage import open_footage
from nightfuse.video.options import GivenOptions
from nightfuse.video.run import Run

KEPT_NOTES = 100  # for a loop that is slow to ask for its next result


class _Notes(Silent):
    def __init__(self) -> None:
        self._lines: deque[str] = deque(maxlen=KEPT_NOTES)

    def note(self, message: str) -> None:
        self._lines.append(message)

    def take(self) -> tuple[str, ...]:
        return tuple(self._lines.popleft() for _ in range(len(self._lines)))


def live(
    ir: str | os.PathLike[str],
    visible: str | os.PathLike[str] | None = None,
    *,
    duration: float | None = None,
    offset: float = 0,
    ir_options: GivenOptions = None,
    visible_options: GivenOptions = None,
    **settings: Any,
) -> Generator[Result]:
    """A `Result` of the newest frames each time one is asked for. Leaving the loop closes the cameras.

    `settings` are `method` and those of `Fuser`.
    """
    if not (isinstance(ir, str | os.PathLike) and isinstance(visible, str | os.PathLike | None)):
        raise NightfuseError("name each camera by its URL or device, such as /dev/video0")
    if duration is not None and not duration > 0:
        raise NightfuseError(f"the duration must be above 0 seconds, not {duration}")
    chosen, notes = Settings(**settings), _Notes()
    footage = open_footage(
        os.fspath(ir),
        None if visible is None else os.fspath(visible),
        offset=offset,
        options=(ir_options, visible_options),
        thermal_alone=True,
        progress=notes,
    )
    with Run(chosen, footage, seconds=duration, takes_signals=False, progress=notes) as run:
        for result, _ in run.each(lambda result: None):
            result.notes = notes.take()
            yield result
