"""What the benchmarks share. Each takes the folder that holds the public data sets."""

import argparse
import statistics
import time
from pathlib import Path

from nightfuse.io.cameras import read_shot
from nightfuse.io.pairing import find_pairs

SETS = {
    "msrs-night": ("msrs/test", "*N.png"),
    "msrs-day": ("msrs/test", "*D.png"),
    "m3fd": ("m3fd", "*"),
    "roadscene": ("roadscene", "*"),
    "val-night": ("msrs/val", "*N.png"),
    "val-day": ("msrs/val", "*D.png"),
}


def parser(description):
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("data", type=Path, help="holds msrs/, m3fd/, roadscene/; see docs/benchmarks.md")
    return arguments


def pairs_of(data, name):
    folder, pattern = SETS[name]
    return [pair for pair in find_pairs(data / folder).pairs if pair.ir.match(pattern)]


def images_of(data, name):
    return [read_shot(pair.ir, pair.visible)[:2] for pair in pairs_of(data, name)]


def race(*contenders, rounds=5, seconds=0.3):
    """Each one's median seconds a call. They take turns, so a change in the machine's load hits all alike."""
    times = [[] for _ in contenders]
    for _ in range(rounds):
        for contender, own in zip(contenders, times, strict=True):
            contender()
            turn_ends = time.perf_counter() + seconds
            while (start := time.perf_counter()) < turn_ends:
                contender()
                own.append(time.perf_counter() - start)
    return [statistics.median(own) for own in times]


def report(what, value, *, at_least=None, at_most=None, note=""):
    verdict = ""
    if at_least is not None:
        verdict = f"target >= {at_least:g}: {'met' if value >= at_least else 'MISSED'}"
    if at_most is not None:
        verdict = f"target <= {at_most:g}: {'met' if value <= at_most else 'MISSED'}"
    print(f"{what:<58}{value:>9.3f}  {verdict:<24}{note}".rstrip(), flush=True)
