import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from support import as_counts, difference

from nightfuse.imaging.drift import MovingRange
from nightfuse.imaging.thermal import to_levels

UNITS = {"counts": lambda frame: frame.round().astype(np.uint16), "degrees": lambda frame: frame / 40 - 150}


def shown(frames, unit="counts"):
    moving = MovingRange()
    return [moving.follow(frame).apply(frame) for frame in map(UNITS[unit], frames)]


@given(
    before=st.sampled_from([0, 1, 8]),
    closed=st.sampled_from([1, 4, 20]),
    level=st.sampled_from([3000, 6200, 6900, 12_000]),
    noise=st.sampled_from([0, 2, 8]),
    shading=st.sampled_from([0, 1.5]),
    corrected=st.sampled_from([0, 400]),
    unit=st.sampled_from(list(UNITS)),
)
@example(before=0, closed=1, level=6200, noise=2, shading=0, corrected=0, unit="degrees")
def test_a_shutter_is_quiet_and_the_scene_is_right_after_it(
    small, before, closed, level, noise, shading, corrected, unit
):
    random, scene = np.random.default_rng(0), as_counts(small[0]).astype(float)
    shutter = level + np.linspace(0, shading * noise, scene.shape[1]) + 0 * scene
    half_open = np.vstack([scene[:30] + corrected, shutter[30:]])
    frames = [scene] * before + [shutter] * closed + [half_open] + [scene + corrected] * 4
    levels = shown([frame + random.normal(0, noise, scene.shape) for frame in frames], unit)
    assert all(frame.std() < 3 for frame in levels[before : before + closed])
    assert difference(levels[-1], to_levels(as_counts(small[0]))).mean() < 5


def test_a_shaded_shutter_at_the_start_is_forgotten_at_once(small):
    scene = as_counts(small[0]).astype(float)
    shutter = np.median(scene) + np.linspace(-20, 20, scene.shape[1]) + 0 * scene
    assert difference(shown([shutter] * 5 + [scene] * 2)[-1], to_levels(as_counts(small[0]))).mean() < 1


@pytest.mark.parametrize("rows", [4, 40, 90])
@pytest.mark.parametrize("leaves", [False, True])
def test_a_hot_object_of_any_size_does_not_move_the_background(small, rows, leaves):
    scene = as_counts(small[0]).astype(float)
    hot = np.vstack([np.full_like(scene[:rows], 20_000), scene[rows:]])
    frames = [scene] * 2 + [hot] * 5
    background = [frame[rows:].mean() for frame in shown(frames[::-1] if leaves else frames)]
    assert np.abs(np.diff(background)).max() < 2


def test_a_hot_object_does_not_move_a_background_that_is_mostly_without_data(small):
    scene = as_counts(small[0]).astype(float)
    scene[:, 20:] = np.nan
    hot = scene.copy()
    hot[:20, :20] = 20_000
    before, after = (frame[20:, :20].mean() for frame in shown([scene] * 8 + [hot], "degrees")[-2:])
    assert abs(after - before) < 2


def test_a_faint_speck_on_an_even_sea_is_no_shutter():
    sea = np.random.default_rng(0).normal(7000, 3, (120, 160))
    sea[60:64, 80:84] += 60
    assert shown([sea] * 3)[-1][61:63, 81:83].min() > 180


@pytest.mark.parametrize(("gain", "offset"), [(1, 600), (1, 1200), (2, -5600)])
def test_a_jump_that_stays_partly_within_the_range_is_right_at_once(small, gain, offset):
    scene = as_counts(small[0]).astype(float)
    assert (
        difference(shown([scene] * 8 + [gain * scene + offset])[-1], to_levels(as_counts(small[0]))).mean()
        < 1
    )
