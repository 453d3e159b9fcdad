"""Work on each of many pairs of files, on all cores or on a cluster, and what becomes of its failures."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

from nightfuse.alignment.transform import Alignment
from nightfuse.core.errors import NightfuseError, StorageError, is_out_of_memory
from nightfuse.core.parallel import Pool, core_count, parallel_map
from nightfuse.core.progress import SILENT, Progress
from nightfuse.core.sampling import spread
from nightfuse.imaging.shot import Shot
from nightfuse.io.cameras import read_shot
from nightfuse.io.pairing import Pair
from nightfuse.jobs.survey import sizes_of, survey_rigs
from nightfuse.methods.catalogue import calls_at_once, load_method
from nightfuse.pipeline.fuser import Fuser
from nightfuse.pipeline.result import Result
from nightfuse.pipeline.settings import Settings

PIXELS_AT_ONCE = 100_000_000  # over all threads, so that many cores do not multiply a large pair's memory
SIZED_PAIRS = 16  # whose headers stand for the rest in that


class Failure(NamedTuple):
    pair: Pair
    error: NightfuseError


class _Task(NamedTuple):
    """All that a worker needs. On a cluster, `work` must be a module's function or a `partial` of one."""

    fuser: Fuser
    pair: Pair
    thermal_alone: bool
    work: Callable[[Result], Any]


class _Outcome(NamedTuple):
    value: Any = None
    notes: Sequence[str] = ()
    error: NightfuseError | None = None


def _read(pair: Pair, thermal_alone: bool) -> Shot:
    shot = read_shot(pair.ir, pair.visible, thermal_alone=thermal_alone)
    return replace(shot, name=" and ".join(map(str, pair.paths)))


def _process(fuser: Fuser, shot: Shot, thermal_alone: bool) -> Result:
    return fuser.process_or_alone(shot) if thermal_alone else fuser.process(shot)


def _attempt(task: _Task) -> _Outcome:
    try:
        result = _process(task.fuser, _read(task.pair, task.thermal_alone), task.thermal_alone)
        return _Outcome(task.work(result), _notes(result))
    except StorageError:  # later pairs would fail too
        raise
    except NightfuseError as error:
        return _Outcome(error=type(error)(str(error)))  # without the traceback, which holds the pictures
    except Exception as error:
        if not is_out_of_memory(error):
            raise
        return _Outcome(error=NightfuseError(f"{task.pair.ir}: out of memory"))


def _notes(result: Result) -> list[str]:
    return [f"{result.shot.name}: {note}" for note in result.notes]


class Runner:
    """`methods` are those that the work will run. With `thermal_alone`, a pair needs no visible."""

    def __init__(
        self,
        settings: Settings,
        pairs: Sequence[Pair],
        *,
        methods: Sequence[str] = (),
        thermal_alone: bool = False,
        pool: Pool | None = None,
        progress: Progress = SILENT,
    ) -> None:
        self.settings = settings.portable() if pool else settings
        self.pairs, self.pool, self.progress, self._thermal_alone = pairs, pool, progress, thermal_alone
        self.failures: list[Failure] = []
        self._aligned: dict[Pair, Alignment | None] = {}
        most = calls_at_once(methods)
        sizes = [sizes_of(pair)[1] for pair in spread(pairs, SIZED_PAIRS)]
        largest = max([1, *(width * height for width, height in sizes)])
        # Whole pairs side by side waste the least. These are the cores that are left for each.
        self.threads = 1 if pool else core_count() // max(1, min(most, len(pairs), PIXELS_AT_ONCE // largest))
        for method in methods:  # a bad model is one error here, not one for each pair
            load_method(method, self.threads)

    def result(self, pair: Pair) -> Result:
        """One pair, here and now. Its failure is raised. Training asks often, so it is aligned only once."""
        shot = _read(pair, self._thermal_alone)
        if pair in self._aligned:
            return self._fusers[pair].process_again(shot, self._aligned[pair])
        result = _process(self._fusers[pair], shot, self._thermal_alone)
        self._aligned[pair] = result.alignment
        self._tell(_notes(result))
        return result

    def each[R](
        self,
        work: Mapping[Pair, Callable[[Result], R]],
        label: str,
        *,
        done: int = 0,
        quiet: type[NightfuseError] | tuple[()] = (),
    ) -> Iterator[tuple[Pair, R]]:
        """What each pair's work gave, in order. A bad pair is named and kept in `failures`.

        A full disk ends the run. `done` pairs were finished earlier, and count in the progress.
        `quiet` failures are not named, since the caller has an answer to them.
        """
        tasks = (
            _Task(self._fusers[pair], pair.absolute() if self.pool else pair, self._thermal_alone, job)
            for pair, job in work.items()
        )
        outcomes = parallel_map(_attempt, tasks, self.pool, threads=core_count() // self.threads)
        for outcome, pair in zip(
            self.progress.track(outcomes, label, done + len(work), done), work, strict=True
        ):
            if outcome.error:
                self.failures.append(Failure(pair, outcome.error))
                if not isinstance(outcome.error, quiet):
                    self.progress.note(str(outcome.error))
            else:
                self._tell(outcome.notes)
                yield pair, outcome.value

    @cached_property
    def _fusers(self) -> dict[Pair, Fuser]:
        return survey_rigs(self.settings, self.pairs, self.threads, self.progress)

    def _tell(self, notes: Sequence[str]) -> None:
        for note in notes:
            self.progress.note(note)
