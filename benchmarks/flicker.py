"""Whether the tint and the scene's tones hold still: in two videos, and in stills with noise and motion."""

import cv2
import numpy as np
from common import images_of, parser, report

import nightfuse
from nightfuse.imaging.color import quantise, to_luma
from nightfuse.imaging.geometry import size_of

MADE_FRAMES, NOISE = 12, 2  # the noise in levels
TINTED, BLINK = 30, 40  # in red minus blue, of which a whole tint adds about 128
STEADY = 6  # levels of the infrared
PAN, TURN, ZOOM = (5.3, 1.6), 0.3, 0.004  # a frame: in pixels, degrees and shares


def frames_of(path):
    video = cv2.VideoCapture(str(path))
    while (frame := video.read()[1]) is not None:
        yield cv2.cvtColor(frame, cv2.COLOR_BGR2RGB)


def warped(picture, view, flags=cv2.INTER_LINEAR):
    return cv2.warpAffine(picture, view, size_of(picture), flags=flags, borderMode=cv2.BORDER_REFLECT)


def filmed(pair, speed, rng):
    """A still as a moving camera would see it: the frames, and each one's view."""
    views = []
    for step in speed * (np.arange(MADE_FRAMES) - MADE_FRAMES / 2):
        views.append(cv2.getRotationMatrix2D(np.divide(size_of(pair[0]), 2), TURN * step, 1 + ZOOM * step))
        views[-1][:, 2] += np.multiply(PAN, step)
    return [
        [quantise(warped(p, view) + rng.normal(0, NOISE, p.shape)) for p in pair] for view in views
    ], views


def spikes(series):
    """How far each frame lies outside the range of the one before and the one after."""
    before, now, after = series[:-2], series[1:-1], series[2:]
    return np.abs(now - now.clip(np.minimum(before, after), np.maximum(before, after)))


def flicker(pictures, frames, views=None):
    """Tinted pixels that blink while their infrared is steady, tinted pixels, and the worst jump in tone.

    Where the `views` are known, a pixel is a place in the scene.
    """
    tints, thermals, tones = [], [], []
    for index, (picture, (ir, visible)) in enumerate(zip(pictures, frames, strict=True)):
        change = picture.astype(np.float32) - visible
        tones.append(change.mean())
        for series, plane in ((tints, change[..., 0] - change[..., 2]), (thermals, np.float32(ir))):
            if views:
                plane = warped(plane, views[index], cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)[48:-48, 64:-64]
            series.append(cv2.pyrDown(plane))
    blinks = (spikes(np.array(tints)) > BLINK) & (spikes(np.array(thermals)) < STEADY)
    return blinks.sum(), (np.array(tints[1:-1]) > TINTED).sum(), np.abs(np.diff(tones)).max()


def clips(data):
    """Each kind's name, and its clips as frames and views."""
    rng = np.random.default_rng(0)
    for name in ("smoke", "street"):
        ir, visible = (frames_of(data / f"m3svd/video/{name}_{camera}.mp4") for camera in ("ir", "vi"))
        yield name, [(list(zip(map(to_luma, ir), visible, strict=False)), None)]
    night = images_of(data, "val-night")[::2]
    yield "night, still", (filmed(pair, 0, rng) for pair in night)
    yield "night, moving", (filmed(pair, 1, rng) for pair in night)
    from_above = map(nightfuse.read_thermal, sorted(data.glob("hit-uav/test/ir/*"))[::5])
    yield "drone, moving", (filmed((ir, np.zeros((*ir.shape, 3), np.uint8)), 1, rng) for ir in from_above)


def main():
    arguments = parser(__doc__)
    arguments.add_argument("method", nargs="?", default="swift")
    options = arguments.parse_args()
    fuser = nightfuse.Fuser(options.method)
    for name, kind in clips(options.data):
        rows = [
            [flicker(way, frames, views) for way in (fuser.stream(frames), (fuser(*pair) for pair in frames))]
            for frames, views in kind
        ]
        blinks, tinted, jumps = np.array(rows).T
        steadied, alone = 100 * blinks.sum(axis=1) / tinted.sum(axis=1).clip(1)
        report(f"{name}: % of the tint that blinks", steadied, note=f"{alone:.2f} with each frame alone")
        report(f"{name}: largest step in tone, levels", jumps[0].max(), note=f"{jumps[1].max():.2f} alone")


if __name__ == "__main__":
    main()
