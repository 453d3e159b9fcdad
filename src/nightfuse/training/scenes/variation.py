"""A random crop of a patch, as if from another rig on another day. Each `*_SHARE` is a probability."""

from typing import Annotated, NamedTuple

import numpy as np
from numpy.random import Generator
from pydantic import Field, NonNegativeFloat, PositiveFloat

from nightfuse.imaging.color import quantise, to_luma
from nightfuse.imaging.geometry import resize
from nightfuse.training.config import Section
from nightfuse.training.data import Sample
from nightfuse.training.scenes import cameras, decoys, weather
from nightfuse.training.spotting.cameras import made_up_visible, other_thermal

OWN_SCALE_SHARE = 0.55
ZOOM, CLOSE_ZOOM = (0.8, 2.3), (0.3, 0.8)  # the side that is cut, over the crop's
ON_PERSON_SHARE = 0.6
OTHER_RIG_SHARE = 0.45
OTHER_VISIBLE_SHARE, OTHER_THERMAL_SHARE, SKY_SHARE = 0.8, 0.9, 0.45  # of the other rigs
BUSY_SHARE = 0.5  # of the other lenses
MAX_SHIFT = 4  # pixels between the cameras

Share = Annotated[float, Field(ge=0, le=1)]


class SwiftScenes(Section):
    crop: int = Field(default=224, ge=64, le=1024)
    veil_share: Share = 0.3  # glare or smoke
    close_share: Share = 0.08  # enlarged, so that a person can fill the frame
    decoy_share: Share = 0.25  # with warm things that are not people
    trunk_share: Share = 0.2  # with warm poles and trees
    scenery_share: Share = 0.25  # of the crops that are not judged: with scenery as warm as people
    expanse_share: Share = 0.2  # of the same: with a large warm area
    coarse_share: Share = 0.08  # from a thermal sensor of few pixels
    lens_share: Share = 0.6  # of the training rig's crops that are not judged: with other lenses and tones
    # Of the patches of thermal pictures that have no visible, those that are used. They only teach people.
    alone_share: Share = 0.0
    noise_share: Share = 0.08
    snow_share: Share = 0.06  # people in dark clothes on pale ground
    cloud_share: Share = 0.6  # of the skies
    # Pixels of their own ground that people keep in a sky. With any, whatever stands in one passes for them.
    sky_margin: int = Field(default=0, ge=0, le=64)

    # The target tones; see `tones`.
    contrast: NonNegativeFloat = 0.22
    dusk: Share = 0.04  # how far above a pale scene's mean its tones are still darkened
    person_gain: PositiveFloat = 1.15  # of the infrared, in the dark
    veiled_gain: PositiveFloat = 2.8
    knee: Share = 0.42  # how much flatter a person's tones get towards white
    keep_dark: Share = 1.0  # how far what is dark on pale ground is spared the warmth that would cancel it
    rimless: bool = True  # the dimming never leaves white darker than grey
    spare_scenery: bool = True  # only people and hot things in glare dim the scene, not all that is warm


class Scene(NamedTuple):
    """uint8 planes."""

    ir: np.ndarray
    visible: np.ndarray
    people: np.ndarray
    clean: np.ndarray  # the infrared without what a result should leave out: added noise, and clouds
    ground: np.ndarray  # that, with no sky either


def vary(sample: Sample, shares: SwiftScenes, rng: Generator, *, judged: bool) -> Scene:
    """A crop that is not `judged` as a picture only teaches where people are, and may be stranger."""
    # A stream of their own for the shares that can be 0: a run without them then repeats an older one.
    (extra,) = rng.spawn(1)
    zoom = extra.uniform(*CLOSE_ZOOM) if extra.random() < shares.close_share else 1.0
    seen = sample.ir if sample.visible is None else sample.visible
    planes = _crop(np.array([sample.ir, seen, sample.mask]), shares.crop, zoom, rng)
    if sample.visible is None:
        planes[1] = to_luma(made_up_visible(np.ascontiguousarray(planes[0]), extra))
    other_rig = rng.random() < OTHER_RIG_SHARE
    if not judged and extra.random() < shares.scenery_share:
        ir, _, people = np.ascontiguousarray(planes)
        planes[0] = decoys.with_warm_scenery(ir, people, extra)
    if not other_rig and not judged and extra.random() < shares.lens_share:
        ir, visible, people = np.ascontiguousarray(planes)
        if extra.random() < BUSY_SHARE:
            planes[0] = cameras.busy_thermal(ir, visible, people, extra)
            planes[1] = quantise(255 * cameras.other_visible_camera(visible / np.float32(255), extra))
        else:
            planes[0] = other_thermal(ir, sample.ir, None, extra)
        planes[1] = _shifted(planes[1], extra)
    (ir, visible), people = planes[:2].astype(np.float32) / 255, planes[2]
    if extra.random() < shares.decoy_share:
        ir, visible = decoys.with_windows(ir, visible, people, extra)
    if extra.random() < shares.trunk_share:
        ir, visible = decoys.with_trunks(ir, visible, people, extra)
    if other_rig and rng.random() < OTHER_VISIBLE_SHARE:
        visible = cameras.other_visible_camera(visible, rng)
    if other_rig and rng.random() < OTHER_THERMAL_SHARE:
        ir = cameras.other_thermal_camera(ir, visible, rng)
    if not judged and extra.random() < shares.expanse_share:
        ir, visible = decoys.with_expanse(ir, visible, people, extra)
    if extra.random() < shares.coarse_share:
        ir = cameras.coarse_thermal(ir, extra)
    clean = ground = ir
    if other_rig and rng.random() < SKY_SHARE:
        ir, visible, ground, sky = weather.under_open_sky(ir, visible, people, shares.sky_margin, rng)
        clean = ir
        if extra.random() < shares.cloud_share:
            warm, pale = weather.cloud_cover(sky, extra)
            ir, visible = ir + warm, (visible + pale).clip(0, 1)
    if rng.random() < shares.veil_share:
        visible = weather.veiled(visible, people > 127, rng)
    if extra.random() < shares.noise_share:
        ir = ir + cameras.sensor_noise(ir.shape, extra)
    if extra.random() < shares.snow_share:
        visible = weather.on_snow(visible, people, extra)
    ir, visible, clean, ground = (quantise(255 * plane) for plane in (ir, visible, clean, ground))
    return Scene(ir, visible, people, clean, ground)


def _crop(planes: np.ndarray, size: int, zoom: float, rng: Generator) -> np.ndarray:
    height, width = planes.shape[1:]
    zoom *= 1 if rng.random() < OWN_SCALE_SHARE else rng.uniform(*ZOOM)
    side = min(height, width, round(size * zoom))
    centre = rng.uniform((0, 0), (height, width))
    if rng.random() < ON_PERSON_SHARE and planes[2].any():
        centre = weather.random_point(planes[2], rng) + rng.uniform(-0.35, 0.35, 2) * side
    top, left = np.clip(centre - side / 2, 0, (height - side, width - side)).astype(int)
    crop = np.stack(
        [resize(plane, (size, size)) for plane in planes[:, top : top + side, left : left + side]]
    )
    return crop[..., ::-1] if rng.random() < 0.5 else crop


def _shifted(plane: np.ndarray, rng: Generator) -> np.ndarray:
    top, left = rng.integers(0, 2 * MAX_SHIFT + 1, 2)
    return np.pad(plane, MAX_SHIFT, mode="reflect")[top : top + len(plane), left : left + len(plane)]
