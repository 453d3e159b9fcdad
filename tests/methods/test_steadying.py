"""The tint and the whites in a sequence: they hold still, and neither lag nor linger."""

from copy import deepcopy

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import difference, noise, shapes

from nightfuse import Fuser
from nightfuse.imaging.shot import Shot
from nightfuse.methods.catalogue import model_file
from nightfuse.methods.contract import Look
from nightfuse.methods.maps import WeightMaps
from nightfuse.methods.steadying import Memory
from nightfuse.metrics.people import find_surround
from nightfuse.metrics.veils import GLARE
from nightfuse.pipeline.fuser import settled

FRAME = 1 / 30
GROUND = cv2.resize(noise(0, 30, 50), (800, 480), interpolation=cv2.INTER_CUBIC) / np.float32(1000) + 0.1


def look_of(tint, ir, white=1.0):
    return Look((ir[None, None],) * 2, tint, tint, tint, white, white)


def view(person=None, *, found=True, pan=(0, 0), cells=(60, 80), white=1.0):
    """`person` is their column in the scene. That and the `pan`, down and across, are in cells."""
    ir = GROUND[4 * pan[0] :, 4 * pan[1] :][: 4 * cells[0], : 4 * cells[1]].copy()
    tint = np.zeros((3, *cells), np.float32)
    tint[1], tint[2] = 0.25, 0.1
    if person is not None:
        top, left = 16 - pan[0], person - pan[1]
        ir[4 * top : 4 * top + 32, 4 * left : 4 * left + 16] = 0.7
        if found:
            tint[::2, top : top + 8, left : left + 4] = np.float32([0.9, 0.45])[:, None, None]
    return look_of(tint, ir, white)


def last_of(views, apart=FRAME):
    memory = Memory()
    return [memory.steadied(each, index * apart) for index, each in enumerate(views)][-1]


@pytest.mark.parametrize("cells", [(60, 80), (30, 160)])
@pytest.mark.parametrize("speed", [(0, 0), (0, 1), (0, 3), (2, 0)])
def test_a_person_missed_for_one_frame_keeps_their_amber_as_the_camera_pans(speed, cells):
    views = [view(40, found=n != 3, pan=np.multiply(speed, n), cells=cells) for n in range(4)]
    opacity, _, span = last_of(views).tint
    there = np.uint8(view(40, pan=np.multiply(speed, 3), cells=cells).tint[0] > 0)
    inside, near = cv2.erode(there, None) > 0, cv2.dilate(there, None) > 0
    assert opacity[inside].min() > 0.7 and span[inside] == pytest.approx(0.45, abs=0.01)
    assert opacity[~near].max() < 0.05


def test_amber_on_an_unchanged_shape_comes_sooner_than_it_goes_and_then_ends():
    views = [view(40, found=n == 3) for n in range(50)]
    first, second = (last_of(views[:count]).tint[0].max() for count in (4, 5))
    assert 0.3 < first < 0.5 and 0.8 * first < second < first and not last_of(views).tint[0].any()


def test_a_person_who_appears_is_tinted_at_once_and_one_who_leaves_takes_the_amber_along():
    assert last_of([view(), view(40)]).tint[0, 17:23, 41:43].min() > 0.85
    assert last_of([view(40), view()]).tint[0, 17:23, 41:43].mean() < 0.2


def test_the_floor_follows_a_shift_of_all_levels():
    own = view(40)
    shifted = look_of(own.tint + np.float32([0, 0.1, 0])[:, None, None], own.pair[0][0, 0] + np.float32(0.1))
    assert last_of([own, shifted]).tint[1] == pytest.approx(0.35, abs=0.002)


def test_remembered_amber_does_not_lower_the_floor():
    warmer_wall = view(40, found=False)
    warmer_wall.tint[1] = 0.4
    assert last_of([view(40), warmer_wall]).tint[1] == pytest.approx(0.4, abs=0.002)


def test_whites_dim_sooner_than_they_recover_and_then_come_to_rest():
    dim, bright = view(white=0.6), view()
    assert 0.85 < last_of([bright, dim]).white < 0.95 and 0.6 < last_of([dim, bright]).white < 0.63
    assert last_of([dim] + [bright] * 12, apart=0.5).white == 1


def test_a_cut_forgets_both():
    other = look_of(view().tint, np.ascontiguousarray(view().pair[0][0, 0, ::-1]))
    after = last_of([view(40, white=0.6), other])
    assert after.white == 1 and not after.tint[0].any()


@pytest.mark.parametrize("apart", [2, 0, -1])
def test_a_frame_long_before_or_out_of_order_is_forgotten(apart):
    assert not last_of([view(40), view(40, found=False)], apart).tint[0].any()


def test_a_frame_that_is_drawn_late_does_not_disturb_the_rest():
    memory = Memory()
    for look, frame in ((view(white=0.6), 50), (view(), 0), (view(), 50)):
        memory.steadied(look, frame * FRAME)
    assert memory.steadied(view(), 51 * FRAME).white < 0.63


def test_a_classical_methods_frames_can_be_copied(small):
    (result,) = followed([small], method="max")
    assert np.array_equal(deepcopy(result).picture, result.picture)


@given(
    st.lists(
        st.tuples(st.sampled_from([(4, 4), (4, 1200), (1200, 4), (60, 80)]), st.integers(0, 2)), max_size=5
    )
)
def test_any_sequence_gives_usable_maps_and_leaves_its_input_alone(frames):
    memory = Memory()
    for index, (shape, seed) in enumerate(frames):
        tint = noise(index, 3, *shape) / np.float32(255) + np.float32([0, 0, 0.1])[:, None, None]
        ir, before = noise(seed, *np.multiply(shape, 4)) * np.float32(seed / 510), tint.copy()
        steady = memory.steadied(look_of(tint, ir), index * FRAME).tint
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


def followed(frames, **settings):
    return Fuser(**settings).follow(Shot(*pair) for pair in frames)


def test_a_stream_is_steadier_than_its_frames_alone(scene):
    frames, fuser = distant(scene), Fuser()
    steady, alone = map(amber_in_the_scene, (fuser.stream(frames), (fuser(*pair) for pair in frames)))
    jumps = [(np.abs(np.diff(each[2:], axis=0)) > 40).sum() for each in (steady, alone)]
    assert jumps[0] < jumps[1] / 3 and (steady > 50).sum() > 0.9 * (alone > 50).sum()


@pytest.mark.parametrize("style", ["fused", "plain"])
def test_glare_that_leaves_a_person_for_one_frame_does_not_flash(style, scene):
    ir, visible = scene[0], scene[1] // 4
    visible[:40, :200] = 255
    glaring = GLARE.over(visible, find_surround((ir > 130) & (np.arange(640) > 480)).person)
    frames, fuser = [(ir, glaring), (ir, visible)], Fuser(style=style)
    dimmed, steady, alone = (each[:30, :150].mean() for each in (*fuser.stream(frames), fuser(ir, visible)))
    assert alone > dimmed + 40 and abs(steady - dimmed) < 10


def test_settled_frames_can_be_drawn_in_any_order_and_more_than_once(scene):
    frames = distant(scene, 6)
    results, expected = list(settled(followed(frames), 3)), list(Fuser().stream(frames))
    assert np.array_equal([result.picture for result in results[::-1]], expected[::-1])
    assert np.array_equal(results[-1].using(style="people").fuse(tint=True), expected[-1])


def test_a_frame_that_is_not_drawn_costs_no_network(scene, monkeypatch):
    monkeypatch.delattr(WeightMaps, "_look")
    assert [result.ir.shape for result in followed([scene] * 2)] == [scene[0].shape] * 2


def test_a_still_scene_a_cut_and_a_new_stream_give_the_pictures_of_the_pairs_alone(scene):
    fuser, other = Fuser(), shapes(1)
    for frames in ([other, other, scene, scene, scene], distant(scene, 1)):
        for picture, pair in zip(fuser.stream(frames), frames, strict=True):
            assert difference(picture, fuser(*pair)).max() <= 1


def test_another_model_draws_a_steadied_frame_from_its_own_maps(scene, tmp_path):
    copy = tmp_path / "other.onnx"
    copy.write_bytes(model_file("swift").read_bytes())
    frames = distant(scene, 3)
    *_, last = settled(followed(frames), 1)
    assert np.array_equal(last.using(method=copy).picture, Fuser()(*frames[-1]))
    assert not np.array_equal(last.picture, Fuser()(*frames[-1]))
