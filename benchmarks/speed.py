"""Speed targets, each a ratio to a baseline timed in the same run. Needs the `train` and `dev` extras."""

import ctypes
import platform
from itertools import cycle

import cv2
import numpy as np
import torch
from common import images_of, parser, race, report
from direct import direct_scores
from torch import nn

import nightfuse
from nightfuse.imaging.color import to_luma
from nightfuse.metrics.catalogue import PAPER_METRICS
from nightfuse.runtime.session import to_tensor
from nightfuse.training.networks.salient import Salient

FASTEST_PEER = nn.Sequential(
    nn.Conv2d(2, 4, 3, padding=1), nn.ReLU(), nn.Conv2d(4, 1, 3, padding=1), nn.Tanh()
)


@torch.inference_mode()
def speed_baseline(ir, visible):
    """MMDRFuse's shape in eager PyTorch. It gives grey only."""
    fused = FASTEST_PEER(torch.from_numpy(np.stack([to_luma(visible), ir])[None]) / 255)[0, 0]
    return ((fused - fused.min()) / (fused.max() - fused.min()) * 255).byte().numpy()


def milliseconds(*times):
    return " against ".join(f"{1000 * time:.1f}" for time in times) + " ms"


def keep_freed_memory():
    """Left alone, glibc returns PyTorch's buffers on some runs and not others, which can triple its time."""
    trim_threshold, mmap_threshold = -1, -3
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(trim_threshold, 1 << 30)
        ctypes.CDLL(None).mallopt(mmap_threshold, 1 << 25)


def main():
    keep_freed_memory()
    night = images_of(parser(__doc__).parse_args().data, "msrs-night")
    (ir, visible), pairs = night[0], cycle(night)  # the tint's time depends on the scene
    swift, salient, radfnet, gtf = map(nightfuse.Fuser, ("swift", "salient", "radfnet", "gtf"))

    ours, baseline = race(lambda: swift(*next(pairs)), lambda: speed_baseline(*next(pairs)))
    report(
        "swift: times as fast as the speed baseline",
        baseline / ours,
        at_least=2,
        note=milliseconds(ours, baseline),
    )
    frames = swift.stream(cycle([(ir, visible)]))
    steadied, alone = race(lambda: next(frames), lambda: swift(ir, visible))
    report(
        "swift: a stream's time over its frames' alone", steadied / alone, note=milliseconds(steadied, alone)
    )
    for size in ((1920, 1080), (3840, 2160)):
        large = [cv2.resize(image, size) for image in (ir, visible)]
        big, small = race(lambda pair=large: swift(*pair), lambda: swift(ir, visible), rounds=3)
        ratio = big / large[0].size / (small / ir.size)
        report(f"swift: time per pixel at {size[1]}p, over 480p's", ratio, at_most=1, note=milliseconds(big))

    network, tensors = (
        Salient().eval(),
        [torch.from_numpy(to_tensor(to_luma(image))) for image in (ir, visible)],
    )
    with torch.inference_mode():
        ours, second, eager = race(
            lambda: salient(ir, visible), lambda: radfnet(ir, visible), lambda: network(*tensors), rounds=3
        )
    report(
        "salient: times as fast as eager float32", eager / ours, at_least=2, note=milliseconds(ours, eager)
    )
    report(
        "radfnet: time over eager salient's", second / eager, at_most=0.75, note=milliseconds(second, eager)
    )
    report("gtf: seconds", race(lambda: gtf(ir, visible), rounds=2)[0], at_most=1)

    triple = ir, to_luma(visible), to_luma(swift(ir, visible))
    fast, slow = nightfuse.score(*triple, metrics=PAPER_METRICS), direct_scores(*triple)
    report(
        "scores: largest difference from the direct form",
        max(abs(fast[m] - slow[m]) for m in fast),
        at_most=1e-4,
    )
    ours, direct = race(
        lambda: nightfuse.score(*triple, metrics=PAPER_METRICS), lambda: direct_scores(*triple), rounds=2
    )
    report(
        "scores: times as fast as the direct form",
        direct / ours,
        at_least=50,
        note=milliseconds(ours, direct),
    )


if __name__ == "__main__":
    main()
