"""Making the coming steps' samples while this one is learnt: in a thread, or in processes for a GPU."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Generator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, ThreadPoolExecutor

import cv2

from nightfuse.core.errors import NightfuseError
from nightfuse.core.parallel import Pool, core_count, parallel_map
from nightfuse.training.data import Sample
from nightfuse.training.devices import Worker

MOST_LOADERS = 8  # by default: each may fill a cache of its own

type Maker = Callable[[int], list[Sample]]
_inherited: list[Maker] = []  # in a loader


def loader_count(wanted: int | None, worker: Worker) -> int:
    """Loaders are forked, so that they share the pictures that are already decoded."""
    can_fork = "fork" in multiprocessing.get_all_start_methods()
    if wanted and not can_fork:
        raise NightfuseError("loaders needs a system that can fork; leave it out, or set it to 0")
    if wanted is not None:
        return wanted
    spare_cores = core_count() // worker.count - 1
    return min(MOST_LOADERS, max(0, spare_cores)) if can_fork and worker.device.type == "cuda" else 0


def made_ahead(make: Maker, steps: range, loaders: int) -> Generator[list[Sample]]:
    """`make` of each step, in order."""
    if not loaders:
        with ThreadPoolExecutor(1) as thread:
            yield from parallel_map(make, steps, Pool(thread, 2))
        return
    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)  # a forked process would wait for threads that it does not have
    try:
        # Not PyTorch's DataLoader, which hangs where shared memory is short, as it is in Docker.
        with ProcessPoolExecutor(loaders, multiprocessing.get_context("fork"), _start, (make,)) as processes:
            yield from parallel_map(_make, steps, Pool(processes, 2 * loaders))
    except BrokenExecutor as error:
        raise NightfuseError(
            "a loader was killed, perhaps for lack of memory; lower loaders or cache_megabytes, and --resume"
        ) from error
    finally:
        cv2.setNumThreads(threads)


def _start(make: Maker) -> None:
    _inherited.append(make)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the trainer answers Ctrl-C
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_end_with_trainer, daemon=True).start()


def _end_with_trainer() -> None:
    """A loader that outlived a killed trainer would hold the run's lock."""
    trainer = multiprocessing.parent_process()
    assert trainer is not None
    trainer.join()
    os._exit(0)


def _make(step: int) -> list[Sample]:
    return _inherited[0](step)
