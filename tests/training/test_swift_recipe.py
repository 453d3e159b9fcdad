"""What `swift` is taught, and how the weights of release 0.1.0 carry over."""

from pathlib import Path

import numpy as np
import pytest
import torch
from support import ROOT, save, save_pairs

from nightfuse.core.progress import SILENT
from nightfuse.imaging.color import to_luma
from nightfuse.methods.catalogue import shipped_file
from nightfuse.training.checkpoint import load_checkpoint
from nightfuse.training.data import PatchSet, Sample, to_batch
from nightfuse.training.loading import load_data
from nightfuse.training.networks.plain_swift import PlainSwift
from nightfuse.training.networks.swift import Swift
from nightfuse.training.recipes import make_config
from nightfuse.training.recipes.swift import added_grain
from nightfuse.training.scenes import decoys
from nightfuse.training.scenes.tones import target_tones
from nightfuse.training.scenes.variation import Scene, SwiftScenes

RELEASED = ROOT / "tests/formats/swift-1/whole/model.safetensors"
FIGURE = np.s_[80:150, 100:124]
TINY = [f"--set={each}" for each in ("batch_size=2", "patch_size=96", "scenes.crop=64", "validation_pairs=0")]


@pytest.fixture
def train(cli, small, monkeypatch):
    monkeypatch.setattr("nightfuse.training.run.write_graph", lambda *arguments: None)
    save_pairs("data", small, "ab")
    return lambda *options: cli("train", *options, "--method=swift", "--steps=2", *TINY, "-o", "run")


@pytest.mark.parametrize(("start", "version", "tint"), [(RELEASED, 3, False), ("shipped", 1, True)])
def test_the_weights_that_a_run_starts_from_choose_its_network(train, start, version, tint):
    Path("mine.toml").write_text(f"version = {version}")
    command = "data", "--config=mine.toml", f"--start-from={start}"
    assert "tint" in train(*command).succeeded().err
    assert load_checkpoint(Path("run/model.safetensors")).record.config["tint"] == tint
    train(*command, "--resume").succeeded()


def test_without_its_loss_the_map_of_people_stays_as_it_was(train):
    train("data", "--start-from=shipped", "--set=loss.people=0.0").succeeded()
    before, after = (
        load_checkpoint(path).tensors
        for path in (shipped_file("swift", ".safetensors"), Path("run/model.safetensors"))
    )
    kept = {name for name in before if torch.equal(before[name], after[name])}
    assert kept == {name for name in before if "finder" in name}


def test_a_config_of_release_0_1_trains_that_releases_network():
    assert isinstance(make_config({"method": "swift"}).build_network(), Swift)
    assert isinstance(make_config({"version": 1, "method": "swift"}).build_network(), PlainSwift)


def test_thermal_pictures_alone_are_used_only_on_request_and_beside_pairs(train, small):
    save("alone/ir/a.png", small[0])
    train("data", "alone").refused("alone", "no pairs")
    train("alone", "--set=scenes.alone_share=1.0").refused("alone", "no training picture has a visible")
    train("data", "alone", "--set=scenes.alone_share=1.0").succeeded()
    config = make_config({"method": "swift", "scenes": {"alone_share": 1.0}})
    for validation in (None, Path("alone")):
        held_out = load_data(config, [Path("alone"), Path("data")], validation, SILENT).held_out
        assert [each.visible is not None for each in held_out] == ([] if validation else [True])


def test_a_made_up_visible_is_never_judged_as_a_picture():
    def load(has_visible):
        ir, visible = np.full((2, 64, 64), 90, np.uint8)
        return Sample(ir, visible if has_visible else None, np.full_like(ir, 0 if has_visible else 255))

    data = PatchSet([True, False, False], load, size=64, stride=64, seed=0, cache_bytes=1 << 20)
    config = make_config({"method": "swift", "judge_every": 2, "scenes": {"crop": 64, "alone_share": 1.0}})
    examples = [config.example(data, position, np.random.default_rng(position)) for position in range(20)]
    judged_if_alone = [bool(each.extra[0, 0, 2]) for each in examples if each.mask.any()]
    assert judged_if_alone and not any(judged_if_alone)


@pytest.mark.parametrize("seed", range(5))
def test_whatever_is_learnt_a_scene_with_nothing_warm_keeps_its_white(seed):
    torch.manual_seed(seed)
    network = Swift().requires_grad_(False)
    for weight in network.parameters():
        weight.normal_(0, 0.3)
    assert network(torch.full((1, 1, 64, 64), 0.2), torch.ones(1, 1, 64, 64))[0, 0].min() > 0.999


@pytest.mark.parametrize("seed", range(5))
def test_decoys_warm_the_scenery_and_leave_people_alone(seed):
    rng = np.random.default_rng(seed)
    ir, people = rng.integers(20, 60, (224, 224), np.uint8), np.zeros((224, 224), np.uint8)
    people[FIGURE] = 255
    planes = [ir / np.float32(255)] * 2
    results = [255 * add(*planes, people, rng)[0] for add in (decoys.with_windows, decoys.with_trunks)]
    for warmed in (*results, decoys.with_warm_scenery(ir, people, rng)):
        change = warmed - ir.astype(float)
        assert change.min() > -0.01 and change[FIGURE].mean() < 0.2 and change.max() > 5


@pytest.mark.parametrize("seed", range(5))
def test_people_stay_warmer_than_the_expanse_behind_them(seed):
    ground, people = np.full((224, 224), 0.2, np.float32), np.zeros((224, 224), np.uint8)
    ir = ground.copy()
    ir[FIGURE], people[FIGURE] = 0.45, 255
    warmed, behind = (
        decoys.with_expanse(each, ground, people, np.random.default_rng(seed))[0] for each in (ir, ground)
    )
    assert (warmed - behind)[FIGURE].min() > 0.07 and behind.max() > 0.25


def test_a_batch_costs_the_same_however_it_is_shared_among_processes(scene):
    config, rng = make_config({"method": "swift"}, {"scenes.crop": 64}), np.random.default_rng(0)
    sample = Sample(scene[0], to_luma(scene[1]), np.uint8(255) * (scene[0] > 130))
    samples, network = [config.augment(sample, rng, weight) for weight in (2, 0, 2, 0)], Swift()

    def loss(part):
        batch = to_batch(part, torch.device("cpu"))
        return sum(config.losses(network(batch.ir, batch.visible), batch).values()).item()

    assert loss(samples) == pytest.approx((loss(samples[::2]) + loss(samples[1::2])) / 2, rel=1e-4)


def tones(ground, clothes, *, person, **wanted):
    ir, visible, people = (np.full((224, 224), level, np.uint8) for level in (60, ground, 0))
    ir[:, :60], ir[FIGURE], visible[FIGURE], people[FIGURE] = 0, 130, clothes, 255 * person
    return target_tones(Scene(ir, visible, people, ir, ir), SwiftScenes(**wanted))


def test_the_target_dims_glare_for_a_person_and_not_for_a_warm_pole():
    assert tones(250, 250, person=True)[10, 200] < 190 < 240 < tones(250, 250, person=False)[10, 200]


def test_the_target_gives_glare_no_rim():
    ir, people = np.full((224, 224), 20, np.uint8), np.zeros((224, 224), np.uint8)
    ir[FIGURE], people[FIGURE] = 130, 255
    glare = np.tile(np.linspace(0, 700, 224).clip(0, 255).astype(np.uint8), (224, 1))
    row = target_tones(Scene(ir, glare, people, ir, ir), SwiftScenes())[10].astype(int)
    assert np.diff(row[20:]).min() >= 0 and row[-1] < 190


def test_the_target_keeps_dark_clothes_dark_on_pale_ground():
    kept, cancelled = (tones(170, 40, person=True, keep_dark=share)[FIGURE].mean() for share in (1.0, 0.0))
    assert kept < 100 < cancelled


def test_only_noise_beyond_the_noisier_cameras_is_grain():
    sources = 0.3 + torch.randn(1, 2, 64, 64, generator=torch.manual_seed(0)) / 255
    assert added_grain(0.9 * sources[:, :1], sources) == 0
    assert added_grain(sources.sum(dim=1, keepdim=True), sources) > 0.2
