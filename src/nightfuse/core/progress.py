"""How long jobs report to whoever started them. The command line draws bars; the default is silence."""

from collections.abc import Iterable
from typing import Protocol


class Progress(Protocol):
    def track[T](
        self, items: Iterable[T], label: str, total: int | None = None, done: int = 0
    ) -> Iterable[T]:
        """Pass `items` through, counting them from `done` towards `total` (by default their length)."""

    def note(self, message: str) -> None: ...


class Silent:
    def track[T](
        self, items: Iterable[T], label: str, total: int | None = None, done: int = 0
    ) -> Iterable[T]:
        return items

    def note(self, message: str) -> None:
        pass


SILENT = Silent()
