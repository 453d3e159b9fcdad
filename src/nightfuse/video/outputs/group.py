"""All the outputs of one run. One that fails does not stop the others."""

from collections.abc import Sequence
from contextlib import ExitStack
from fractions import Fraction
from pathlib import Path
from types import TracebackType

from nightfuse.core.destinations import STANDARD_OUTPUT, Destination
from nightfuse.core.errors import NightfuseError, StorageError
from nightfuse.core.files import check_outputs
from nightfuse.video.footage import Footage
from nightfuse.video.outputs.base import FORMATS, Output, Session
from nightfuse.video.outputs.file import WholeFile
from nightfuse.video.outputs.pipe import Pipe
from nightfuse.video.outputs.publisher import Publisher
from nightfuse.video.outputs.recorder import Recorder
from nightfuse.video.writer import Encoded


def check_destinations(
    destinations: Sequence[Destination], footage: Footage, *, segment: Fraction | None, overwrite: bool
) -> None:
    paths = [path for path in destinations if isinstance(path, Path)]
    if not segment:
        check_outputs(paths, inputs=footage.files, overwrite=overwrite)
    elif not (footage.live and paths):
        raise NightfuseError("--segment is for recording live sources into files")
    for path in paths:
        if path.suffix.lower() not in FORMATS:
            raise NightfuseError(f"{path}: name a video file that ends in {', '.join(FORMATS)}")


class Outputs:
    """Fails once no output is left, and at the end if anything could not be stored.

    `pipe` is the descriptor of standard output.
    """

    def __init__(
        self,
        destinations: Sequence[Destination],
        session: Session,
        *,
        pipe: int = 1,
        segment: Fraction | None = None,
        overwrite: bool = False,
    ) -> None:
        self._progress = session.progress
        self._outputs: list[Output] = []
        self._failing: set[Output] = set()
        self._dropping: set[Output] = set()
        self._unstored: StorageError | None = None
        with ExitStack() as stack:
            for where in destinations:
                if isinstance(where, Path) and session.live:
                    output: Output = Recorder(where, segment=segment, overwrite=overwrite)
                elif isinstance(where, Path):
                    output = WholeFile(where, session)
                elif where == STANDARD_OUTPUT:
                    output = Pipe(pipe, session)
                else:
                    output = Publisher(where, session)
                self._outputs.append(output)
                stack.push(output.__exit__)
            self._stack = stack.pop_all()
        self.real_time = session.live or any(isinstance(output, Publisher) for output in self._outputs)

    @property
    def working(self) -> list[str]:
        return [output.name for output in self._outputs if not output.failure]

    def send(self, frame: Encoded) -> None:
        for output in self._outputs:
            output.send(frame)
        if failure := self._review("; the other outputs go on"):
            raise failure

    def __enter__(self) -> Outputs:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self._stack.__exit__(kind, error, traceback)
        failure = error or self._review("") or self._unstored
        kept = ", ".join(output.name for output in self._outputs if output.holds_frames)
        if isinstance(failure, NightfuseError) and kept:
            raise type(failure)(f"{failure}; {kept} holds the frames before that") from None
        if failure and not error:
            raise failure

    def _review(self, sequel: str) -> NightfuseError | None:
        """Tells what is new, or returns the last failure if no output is left."""
        failures = {output: failure for output in self._outputs if (failure := output.failure)}
        unstored = (failure for failure in failures.values() if isinstance(failure, StorageError))
        self._unstored = self._unstored or next(unstored, None)
        if len(failures) == len(self._outputs):
            return failures[next((new for new in failures if new not in self._failing), self._outputs[0])]
        for output in self._outputs:
            if output in failures and output not in self._failing:
                self._progress.note(f"{failures[output]}{sequel}")
            if output.dropped and output not in self._dropping:
                self._progress.note(f"{output.name}: cannot keep up, so it misses frames")
                self._dropping.add(output)
        self._failing = set(failures)
        return None
