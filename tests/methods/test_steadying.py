"""The tint in a sequence: it holds still, and it neither lags nor lingers."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import difference, noise, shapes

from nightfuse import Fuser
from nightfuse.imaging.shot import Shot
from nightfuse.methods.steadying import TintMemory

FRAME = 1 / 30
GROUND = cv2.resize(noise(0, 15, 40), (640, 240), interpolation=cv2.INTER_CUBIC) / np.float32(2550) + 0.2


def view(person=None, *, found=True, pan=0):
    """The tint's maps and the reduced infrared. `person` is their column in the scene, in cells."""
    ir = GROUND[:, 4 * pan :][:, :320].copy()
    tint = np.zeros((3, 60, 80), np.float32)
    tint[1], tint[2] = 0.25, 0.1
    if person is not None:
        left = person - pan
        ir[80:160, 4 * left : 4 * left + 24] = 0.7
        if found:
            tint[::2, 20:40, left : left + 6] = np.float32([0.9, 0.45])[:, None, None]
    return tint, ir


def last_of(views, apart=FRAME):
    memory = TintMemory()
    return [memory.steadied(*each, index * apart) for index, each in enumerate(views)][-1]


def on(person):
    return np.s_[22:38, person + 1 : person + 5]


@pytest.mark.parametrize("speed", [0, 1, 3])
def test_a_person_missed_for_one_frame_keeps_their_amber_as_the_camera_pans(speed):
    opacity, _, span = last_of([view(40, found=n < 3, pan=n * speed) for n in range(4)])
    here = on(40 - 3 * speed)
    assert opacity[here].min() > 0.6 and span[here] == pytest.approx(0.45, abs=0.01)
    assert opacity[:, 49 - 3 * speed :].max() == 0


def test_a_shape_found_for_one_frame_gets_less_amber_and_then_none():
    views = [view(40, found=n == 3) for n in range(40)]
    assert 0 < last_of(views[:4])[0].max() < 0.5 and not last_of(views)[0].any()


def test_a_person_who_appears_is_tinted_at_once_and_one_who_leaves_takes_the_amber_along():
    opacity = last_of([view(10), view(10), view(60)])[0]
    assert opacity[on(60)].min() > 0.85 and opacity[on(10)].max() < 0.05


def test_the_floor_follows_the_cameras_gain_control():
    tint, ir = view(40)
    brighter = tint + np.float32([0, 0.1, 0])[:, None, None]
    assert last_of([(tint, ir), (brighter, ir + np.float32(0.1))])[1] == pytest.approx(0.35, abs=0.002)


@pytest.mark.parametrize("apart", [2, 0, -1])
def test_a_frame_long_before_or_out_of_order_is_forgotten(apart):
    assert not last_of([view(40), view(40, found=False)], apart)[0].any()


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.lists(
        st.tuples(st.sampled_from([(4, 4), (4, 1200), (1200, 4), (60, 80)]), st.integers(0, 2)), max_size=5
    )
)
def test_any_sequence_gives_usable_maps_and_leaves_its_input_alone(frames):
    memory = TintMemory()
    for index, (shape, seed) in enumerate(frames):
        tint = noise(index, 3, *shape) / np.float32(255) + np.float32([0, 0, 0.1])[:, None, None]
        ir, before = noise(seed, *np.multiply(shape, 4)) * np.float32(seed / 510), tint.copy()
        steady = memory.steadied(tint, ir, index * FRAME)
        assert steady.shape == tint.shape and steady.dtype == np.float32 and np.isfinite(steady).all()
        assert 0 <= steady[0].min() <= steady[0].max() <= 1 and steady[2].min() > 0.099
        assert np.array_equal(tint, before)


def distant(scene, count=10):
    """The street from far off, in a slow pan: the network is unsure of people so small."""
    far = [cv2.resize(image, None, fx=1 / 4, fy=1 / 4, interpolation=cv2.INTER_AREA) for image in scene]
    return [
        [np.roll(np.tile(image, (4, 4, 1)[: image.ndim]), 3 * n, 1) for image in far] for n in range(count)
    ]


def amber_in_the_scene(pictures):
    return np.array(
        [np.roll(each[..., 0] - 1.0 * each[..., 2], -3 * n, 1) for n, each in enumerate(pictures)]
    )


@pytest.mark.parametrize("style", ["fused", "people", "panels"])
def test_a_stream_is_steadier_than_its_frames_alone(style, scene):
    frames, fuser = distant(scene), Fuser(style=style)
    results = list(fuser.follow(Shot(*pair) for pair in frames))
    steady, alone = (
        amber_in_the_scene(result.using(style="fused").picture for result in each)
        for each in (results, [fuser.process(*pair) for pair in frames])
    )
    jumps = [(np.abs(np.diff(each[2:], axis=0)) > 40).sum() for each in (steady, alone)]
    assert jumps[0] < jumps[1] / 3 and (steady > 50).sum() > 0.9 * (alone > 50).sum()


def test_frames_looked_at_side_by_side_give_the_same_pictures(scene):
    frames = distant(scene, 6)
    results = list(Fuser().follow((Shot(*pair) for pair in frames), at_once=3))
    assert np.array_equal([result.picture for result in results[::-1]][::-1], list(Fuser().stream(frames)))


def test_a_still_scene_a_cut_and_a_new_stream_give_the_pictures_of_the_pairs_alone(scene):
    fuser, other = Fuser(), shapes(1)
    for frames in ([other, other, scene, scene, scene], distant(scene, 1)):
        for picture, pair in zip(fuser.stream(frames), frames, strict=True):
            assert difference(picture, fuser(*pair)).max() <= 1


@pytest.mark.parametrize("changes", [{"method": "max"}, {"style": "plain"}])
def test_a_steadied_frame_can_be_drawn_in_other_ways(changes, scene):
    frames = distant(scene, 3)
    *_, last = Fuser().follow(Shot(*pair) for pair in frames)
    assert np.array_equal(last.using(**changes).picture, Fuser(**changes)(*frames[-1]))
