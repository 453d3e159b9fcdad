"""Running jobs on all cores or on a cluster, in order and with bounded memory."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack
from itertools import count, takewhile
from typing import Any, NamedTuple

AHEAD = 4  # items that `prefetch` holds


class Pool(NamedTuple):
    """Where jobs run, and how many may be started before the first result is taken."""

    executor: Executor
    ahead: int


def core_count() -> int:
    """The cores that this process may use, which in a container can be fewer than the machine's."""
    return os.process_cpu_count() or 1


def parallel_map[T, R](
    work: Callable[[T], R], items: Iterable[T], pool: Pool | None = None, *, threads: int | None = None
) -> Generator[R]:
    """`map` on `pool`, or else on threads: NumPy, OpenCV and ONNX Runtime release the GIL."""
    if threads == 1 and pool is None:
        yield from map(work, items)
        return
    pending: deque[Future[R]] = deque()
    with ExitStack() as stack:
        threads = threads or core_count()
        pool = pool or Pool(stack.enter_context(ThreadPoolExecutor(threads)), 2 * threads)
        try:
            for item in items:
                pending.append(pool.executor.submit(work, item))
                if len(pending) >= pool.ahead:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            for future in pending:
                future.cancel()


def prefetch[T](items: Iterable[T]) -> Iterator[T]:
    """Take `items` in another thread, a few ahead. Its errors are raised here."""
    iterator, end = iter(items), object()
    with ThreadPoolExecutor(1) as thread:
        results: Iterator[Any] = parallel_map(lambda _: next(iterator, end), count(), Pool(thread, AHEAD))
        yield from takewhile(lambda item: item is not end, results)
