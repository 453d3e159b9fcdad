"""The mix and the tint in every runtime, and what the shipped weights show."""

import cv2
import numpy as np
import pytest
from support import ROOT, difference, load, noise

from nightfuse import Fuser, fuse
from nightfuse.imaging.color import quantise, to_luma, to_rgb
from nightfuse.imaging.geometry import resize, size_of
from nightfuse.methods.catalogue import model_file, spec_of
from nightfuse.methods.export import export
from nightfuse.methods.maps import reduced, working_size
from nightfuse.methods.tint import AMBER, COOLEST, OUTLINE, WARMEST, tint_luma
from nightfuse.metrics.people import find_surround
from nightfuse.metrics.standing_out import lost_people, stained_share
from nightfuse.metrics.veils import GLARE, SMOKE
from nightfuse.runtime.session import Graph, to_tensor

STORED = ROOT / "tests/formats/swift-1"
MODELS = {"shipped": model_file("swift"), "0.1.0": STORED / "whole/model.onnx"}


def reference(model, ir, visible, tint):
    luma, size = to_luma(visible), working_size(size_of(ir), spec_of(model).multiple)
    outputs = Graph(model).run_named({"ir": reduced(ir, size), "visible": reduced(luma, size)}).values()
    mix, *heat = (
        [cv2.resize(plane, size_of(ir))[..., None] for plane in maps[0]] for maps in outputs if maps.ndim == 4
    )
    mix = heat[1] if heat and tint else mix
    ir, luma, visible = (np.atleast_3d(image).astype(float) for image in (ir, luma, visible))
    fused = mix[0] * ir + mix[1] * luma + 255 * mix[2]
    picture = quantise(quantise(fused) + visible - luma if heat else fused + mix[3] * (visible - luma))
    if heat and tint:
        opacity, floor, span = heat[0]
        warmth = (ir / 255 - floor) / span
        amber = quantise(quantise(COOLEST + (WARMEST - COOLEST) * warmth) + np.array(AMBER, float))
        picture = quantise(picture + opacity * np.interp(warmth, OUTLINE, (0, 1)) * (amber - 1.0 * picture))
    return picture


def amber(picture):
    return picture[..., 0].astype(int) - picture[..., 2]


@pytest.fixture(scope="module")
def walker(scene):
    """The mask of the generated street's nearest person."""
    return find_surround((scene[0] > 130) & (np.arange(640) > 480)).person


@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
def test_every_runtime_follows_the_reference(model, scene, tmp_path):
    export(model, tmp_path / "whole.onnx")
    for size in ((640, 480), (333, 517), (1300, 900), (20, 3)):
        ir, colour = (resize(image, size) for image in scene)
        for visible, style in ((colour, "fused"), (colour, "plain"), (to_luma(colour), "fused")):
            expected = reference(model, ir, visible, style == "fused" and visible.ndim == 3)
            for method in (model, tmp_path / "whole.onnx"):
                error = difference(np.atleast_3d(fuse(ir, visible, method=method, style=style)), expected)
                assert error.max() <= 1 and error.mean() < 0.1, (size, style, method)


def test_the_shipped_weights_mix_in_pytorch_as_the_graph_does(scene):
    import torch

    from nightfuse.training.checkpoint import load_checkpoint
    from nightfuse.training.networks.mixing import at_working_size, mixed
    from nightfuse.training.networks.swift import Swift

    network = Swift().requires_grad_(False)
    load_checkpoint(MODELS["shipped"].with_suffix(".safetensors")).restore(network)
    # Blocks of 2x2, so that halving rounds nothing.
    ir, luma = (to_luma(image)[::2, ::2].repeat(2, axis=0).repeat(2, axis=1) for image in scene)
    pair = [torch.from_numpy(to_tensor(image)) for image in (ir, luma)]
    small = at_working_size(*pair, network.multiple)
    trained_on = mixed(network.choose(*small).mix, *pair)
    assert torch.equal(network(*pair)[:, :3], trained_on)
    fused = mixed(network.maps(*small)["maps"], *pair)[0, 0].numpy()
    assert difference(quantise(255 * fused), reference(MODELS["shipped"], ir, luma, False)[..., 0]).max() <= 1


@pytest.mark.parametrize("model", ["whole/model.onnx", "exported.onnx"])
@pytest.mark.parametrize("style", ["fused", "plain"])
def test_a_model_of_release_0_1_gives_its_stored_picture(model, style):
    pair = (load(STORED / f"pairs/{camera}/a.png") for camera in ("ir", "vi"))
    assert difference(fuse(*pair, method=STORED / model, style=style), load(STORED / "fused.png")).max() <= 1


def test_people_are_amber_with_their_texture_and_little_else_changes(scene, walker):
    ir, visible = scene
    fused, plain = fuse(ir, visible), fuse(ir, visible, style="plain")
    assert (amber(fused)[walker] > 80).mean() > 0.9
    assert np.corrcoef(to_luma(fused)[walker], ir[walker])[0, 1] > 0.8
    assert (fused != plain).any(axis=2).mean() < 0.08
    assert difference(amber(plain), amber(visible)).mean() < 0.5


@pytest.mark.parametrize("veil", [GLARE, SMOKE])
def test_a_veil_loses_nobody(veil, scene, walker):
    ir, veiled = scene[0], veil.over(scene[1], walker)
    assert lost_people(ir, veiled, fuse(ir, veiled), walker) == [False]


@pytest.mark.parametrize("style", ["fused", "plain"])
def test_dark_clothes_on_pale_ground_are_not_cancelled(style, scene, walker):
    visible = np.where(walker[..., None], 40, np.full_like(scene[1], (200, 201, 200)))
    assert lost_people(scene[0], visible, fuse(scene[0], visible, style=style), walker) == [False]


@pytest.mark.parametrize("style", ["fused", "plain"])
def test_a_bright_infrared_does_not_clip_people(style, scene, walker):
    ir = quantise(scene[0] * (250 / scene[0][walker].max()))
    assert (to_luma(fuse(ir, scene[1], style=style))[walker] >= 250).mean() < 0.05


def test_a_hot_spot_is_tinted_and_neither_a_lamp_nor_most_of_a_sunlit_wall_is():
    ir, visible = np.full((480, 640), 60, np.uint8), np.full((480, 640, 3), (90, 91, 90), np.uint8)
    fuse_box, lamp, wall = np.s_[100:124, 80:120], np.s_[100:124, 240:280], np.s_[200:, 400:]
    ir[fuse_box], visible[lamp], ir[wall] = 250, 250, 120
    tint = amber(fuse(ir, visible))
    assert tint[fuse_box].mean() > 25 and tint[lamp].mean() < 1 and (tint[wall] > 15).mean() < 0.15


def test_the_tinted_picture_has_more_contrast_beside_people_and_nowhere_else(scene, walker):
    ir, visible = scene[0], np.full((480, 640, 3), (90, 91, 90), np.uint8)
    visible[:, ::4] += 8
    near, far = (
        cv2.dilate(each.astype(np.uint8), np.ones((side, side))) > 0
        for each, side in ((walker, 9), (ir > 90, 81))
    )
    fused, plain = (to_luma(fuse(ir, visible, style=style)) for style in ("fused", "plain"))
    beside = near & (ir < 70) & (amber(fuse(ir, visible)) < 2)
    assert fused[beside].mean() < plain[beside].mean() - 1 and np.array_equal(fused[~far], plain[~far])


def test_faint_warmth_is_tinted_only_where_the_network_is_sure_of_a_person(scene):
    import torch

    from nightfuse.training.networks.emphasis import emphasised
    from nightfuse.training.networks.swift import Swift

    pair = (torch.from_numpy(reduced(to_luma(image), (64, 48))) for image in scene)
    mix, logits, cells, _, _ = Swift().requires_grad_(False).choose(*pair)
    tint = torch.tensor([0.9, 0.2, 0.4])[:, None, None].expand_as(mix)
    ir = np.tile(np.uint8([80, 150]), (48, 32))  # a wall at 0.28 of the span, and a person at all of it
    shares = []
    for odds in (0.45, 0.95):
        _, maps = emphasised(mix, tint, cells, torch.full_like(logits, odds), torch.tensor(0.0))
        shares.append(tint_luma(ir.copy(), ir, maps[0].numpy())[20, 20:22])
    assert shares[0][0] == 0 and shares[1][0] > 150 and shares[0][1] == shares[1][1] > 220


@pytest.mark.parametrize("level", [40, 60, 140])
@pytest.mark.parametrize("deviation", [4, 10])
def test_a_flat_scene_gets_no_more_noise_than_its_cameras_have(level, deviation):
    rng = np.random.default_rng(level)
    ir, visible = (quantise(rng.normal(mean, deviation, (480, 640))) for mean in (60, level))
    assert np.diff(1.0 * fuse(ir, visible)).std() < 1.01 * np.diff(1.0 * visible).std()


def test_a_hot_thing_in_white_gets_room_after_dark_and_greys_no_sky_by_day():
    ir, street = np.full((480, 640), 30, np.uint8), cv2.resize(noise(0, 30, 40), (640, 480))
    ir[150:190, 280:350] = 230
    night, day = (np.where(np.arange(480)[:, None] < 220, np.uint8(255), street // dusk) for dusk in (8, 1))
    assert fuse(ir, night)[:100].mean() < 200 and fuse(ir, day)[:100].mean() > 245


def test_a_hot_speck_in_white_dims_the_scene_little():
    ir, visible = np.full((480, 640), 30, np.uint8), np.full((480, 640), 255, np.uint8)
    ir[240:248, 320:328] = 250
    assert fuse(ir, visible)[:100].mean() > 210


def test_the_room_for_a_person_in_glare_holds_still_as_the_camera_pans(scene, walker):
    pair, heart = (scene[0], GLARE.over(scene[1], walker)), GLARE.over(0 * scene[0], walker) == 255
    pictures = (
        np.roll(fuse(*(np.roll(each, -k, 1) for each in pair), style="plain"), k, 1) for k in range(8)
    )
    whites = [np.median(picture[heart & ~walker]) for picture in pictures]
    assert max(whites) < 220 and np.ptp(whites) < 8


def test_the_tint_holds_still_under_sensor_noise(scene):
    rng, fuser = np.random.default_rng(0), Fuser()
    frames = [[quantise(image + rng.normal(0, 2, image.shape)) for image in scene] for _ in range(4)]
    tints = np.float32([cv2.blur(1.0 * amber(fuser(*pair)) - amber(pair[1]), (5, 5)) for pair in frames])
    assert tints.std(axis=0)[tints.max(axis=0) > 20].mean() < 3


def test_on_real_streets_few_people_are_lost_and_little_is_stained(data):
    lost, stained, fuser = [], [], Fuser()
    for path in sorted((data / "msrs/val/ir").iterdir())[::3]:
        ir, visible, labels = (
            load(path.parents[1] / part / path.name) for part in ("ir", "vi", "Segmentation_labels")
        )
        fused = fuser(ir, visible)
        lost += lost_people(ir, visible, fused, labels == 2)
        stained.append(stained_share(visible, fused, labels == 2))
    assert np.mean(lost) <= 0.05 and np.mean(stained) <= 0.015


@pytest.mark.parametrize("kind", ["grey", "one coloured pixel", "black", "one grey pixel"])
def test_grey_in_three_channels_stays_grey_unless_it_is_black(kind, scene, walker, tmp_path):
    ir, visible = scene[0], to_rgb(to_luma(scene[1])) * np.uint8(kind in ("grey", "one coloured pixel"))
    visible[7, 11] = {"one coloured pixel": (9, 9, 8), "one grey pixel": 1}.get(kind, 0)
    export("swift", tmp_path / "whole.onnx")
    fused = fuse(ir, visible)
    error = difference(fused, Graph(tmp_path / "whole.onnx").run(ir, visible))
    assert error.max() <= 2 and (error > 1).mean() < 1e-4  # the mix and the tint each round once
    if "grey" in kind:
        assert np.array_equal(fused, to_rgb(fuse(ir, visible[..., 0])))
    else:
        assert amber(fused)[walker].mean() > 40
