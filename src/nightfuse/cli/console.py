"""Everything that goes to standard error: notes, errors and progress."""

import io
import sys
import time
from collections.abc import Iterable, Iterator, Sequence, Sized
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Any

from nightfuse.cli.outlet import Outlet
from nightfuse.core.errors import one_line
from nightfuse.core.locations import is_live, secrets_in, without_secrets

INTERRUPTED = 130  # the exit status after Ctrl-C
LOG_SECONDS = 10  # between lines of progress where there is no terminal
LONGEST_LOG_SECONDS, LOG_SLOWING = 3600, 6  # a run without an end may last weeks, so its lines grow rare

_secrets: dict[str, str] = {}


class _Log(io.RawIOBase):
    """Standard error's bytes. What cannot be written is lost, since no log is worth a run."""

    file: io.RawIOBase
    outlet: Outlet | None = None

    def writable(self) -> bool:
        return True

    def isatty(self) -> bool:
        return self.file.isatty()

    def fileno(self) -> int:
        return self.file.fileno()

    def write(self, data: Any) -> int:
        (self.outlet.offer if self.outlet else self.write_now)(bytes(data))
        return len(data)

    def write_now(self, data: bytes) -> None:
        with suppress(OSError):
            while data and (written := self.file.write(data)):
                data = data[written:]


_guarded: _Log | None = None


@contextmanager
def guarded_log() -> Iterator[None]:
    """For the whole process: nothing that writes to standard error can fail, a library included."""
    global _guarded
    _guarded, plain = _Log(), sys.stderr
    _guarded.file = getattr(plain.buffer, "raw", plain.buffer)  # type: ignore[assignment, arg-type]
    sys.stderr = io.TextIOWrapper(_guarded, plain.encoding, "backslashreplace", line_buffering=True)
    try:
        yield
    finally:
        if _guarded.outlet:
            _guarded.outlet.close()
            _guarded.outlet = None


def spare_cameras(*sources: str | None) -> None:
    """If one of them is live, a stalled standard error loses lines from now on, and holds up no frames."""
    if _guarded and any(source and is_live(source) for source in sources):
        _guarded.outlet = Outlet(_guarded.write_now)


def keep_secret(arguments: Sequence[str]) -> None:
    """From now on `say` leaves out the URLs among these, even where another library quotes them."""
    _secrets.clear()
    _secrets.update(secrets_in(arguments))


def say(message: str) -> None:
    print(f"{one_line(without_secrets(message, _secrets))}\n", end="", file=sys.stderr, flush=True)


def _pace(count: int, total: int | None, done_before: int, seconds: float) -> str:
    rate = (count - done_before) / max(seconds, 1e-9)
    if total is None:
        return f"{count}, {rate:.1f}/s"
    return f"{count}/{total}, {rate:.1f}/s, {timedelta(seconds=round(max(0, total - count) / rate))} left"


class Bars:
    """A progress bar on a terminal, and a line now and then in a log."""

    note = staticmethod(say)

    def track[T](
        self, items: Iterable[T], label: str, total: int | None = None, done: int = 0
    ) -> Iterable[T]:
        total = len(items) if total is None and isinstance(items, Sized) else total
        if total == 1:
            return items
        return (self._draw if sys.stderr.isatty() else self._log)(items, label, total, done)

    def _draw[T](self, items: Iterable[T], label: str, total: int | None, done: int) -> Iterator[T]:
        from rich.console import Console
        from rich.progress import BarColumn, Progress

        start = time.monotonic()
        columns = label, BarColumn(), "{task.description}"
        # Left alone, it would take what is printed for a pipe and show it above the bar.
        with Progress(*columns, console=Console(stderr=True), redirect_stdout=sys.stdout.isatty()) as bar:
            task = bar.add_task("", total=total, completed=done)
            for count, item in enumerate(items, done + 1):
                bar.update(
                    task, completed=count, description=_pace(count, total, done, time.monotonic() - start)
                )
                yield item

    def _log[T](self, items: Iterable[T], label: str, total: int | None, done: int) -> Iterator[T]:
        start = logged = time.monotonic()
        pause = LOG_SECONDS
        for count, item in enumerate(items, done + 1):
            if (now := time.monotonic()) - logged > pause:
                say(f"{label}: {_pace(count, total, done, now - start)}")
                logged, pause = now, pause if total else min(LOG_SLOWING * pause, LONGEST_LOG_SECONDS)
            yield item
