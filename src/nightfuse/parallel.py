"""Running jobs on all cores, in order and with bounded memory."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


def core_count() -> int:
    """The cores that this process may use, which in a container can be fewer than the machine's."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def parallel_map(
    work: Callable[[T], R], items: Iterable[T], *, executor: Executor | None = None, ahead: int | None = None
) -> Iterator[R]:
    """`map`, with at most `ahead` jobs started early. Threads do: NumPy and OpenCV release the GIL."""
    pending: deque[Future[R]] = deque()
    ahead = ahead or 2 * core_count()
    with ExitStack() as stack:
        executor = executor or stack.enter_context(ThreadPoolExecutor(min(ahead, core_count())))
        try:
            for item in items:
                pending.append(executor.submit(work, item))
                if len(pending) >= ahead:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            for future in pending:
                future.cancel()
