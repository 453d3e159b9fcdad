import os
import shutil
import tomllib
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support import NIGHTFUSE, ROOT, as_counts, difference, running, save, save_pairs, torchrun, wait_until

from nightfuse import fuse
from nightfuse.core.errors import NightfuseError
from nightfuse.core.files import RUN_LOCK, exclusive
from nightfuse.core.progress import SILENT
from nightfuse.imaging.color import quantise, to_luma
from nightfuse.imaging.geometry import resize
from nightfuse.io.pairing import find_pairs
from nightfuse.methods.catalogue import NETWORKS, shipped_file
from nightfuse.runtime.session import to_tensor
from nightfuse.training import data as patches
from nightfuse.training.checkpoint import load_checkpoint
from nightfuse.training.devices import Worker
from nightfuse.training.feeding import loader_count
from nightfuse.training.loading import load_data
from nightfuse.training.loop import Trainer
from nightfuse.training.recipes import make_config, read_config_file
from nightfuse.training.studies import STUDIES


def tiny(*assignments):
    values = ("patch_size=32", "batch_size=2", "validation_pairs=1", "precision=float32", *assignments)
    return [word for value in values for word in ("--set", value)]


@pytest.fixture
def folder(cli, small):
    return save_pairs("data", small, "abc")


@pytest.fixture
def without_export(monkeypatch):
    """Exporting takes longer than these tests' training."""
    monkeypatch.setattr("nightfuse.training.run.write_graph", lambda *arguments: None)


def test_the_defaults_are_the_papers_recipe():
    config = make_config({"method": "salient"})
    assert (
        config.epochs,
        config.batch_size,
        config.patch_size,
        config.learning_rate,
        config.loss.alpha1,
    ) == (30, 32, 120, 1e-3, 4)
    assert len(patches.patch_origins(640, 120, 64)) * len(patches.patch_origins(480, 120, 64)) == 70


def test_the_night_pairs_give_the_papers_patches_and_our_beta(data):
    config = make_config({"method": "salient", "pattern": "*N.png", "validation_pairs": 0})
    found = load_data(config, [data / "msrs/train"], None, SILENT).training
    assert (len(found.pairs), len(found)) == (188, 13_160)
    assert 1 - config.fitted_to(found).loss.beta1 == pytest.approx(0.3612, abs=5e-5)


@given(st.integers(1, 700), st.integers(16, 200), st.integers(1, 16))
def test_patches_cover_every_pixel(length, size, stride):
    covered = {
        pixel
        for origin in patches.patch_origins(length, size, stride)
        for pixel in range(origin, origin + size)
    }
    assert covered == set(range(max(length, size)))


def test_only_a_bounded_cache_of_images_is_kept():
    def load(level):
        return patches.Sample(*np.full((3, 16, 16), level, np.uint8))

    found = patches.PatchSet(range(100), load, size=16, stride=8, seed=0, cache_bytes=10 * 3 * 16 * 16)
    assert sorted(found.patch(position).ir[0, 0] for position in range(100)) == list(range(100))
    assert len(found.load.cache) == 10


@pytest.mark.parametrize("method", NETWORKS)
def test_every_network_trains_on_from_its_shipped_weights_on_unlabelled_mixed_pairs(cli, small, method):
    for name, size in {"a": (160, 120), "b": (131, 97), "c": (60, 28), "d": (200, 150)}.items():
        ir, visible = (resize(image, size) for image in small)
        save(f"data/{name}_ir.tif", as_counts(ir)), save(f"data/{name}_vis.jpg", visible)
    options = tiny(
        "learning_rate=1e-7",
        "masks.source=saliency",
        *["patch_size=96", "scenes.crop=64"] * (method == "swift"),
    )
    result = cli(
        "train", "data", "--method", method, "--steps", 2, "--start-from", "shipped", *options, "-o", "run"
    )
    assert result.succeeded().out.strip() == "run/model.onnx" and "validation loss" in result.err
    assert {"loss.png", "samples.png", "checkpoint.safetensors"} <= {
        path.name for path in Path("run").iterdir()
    }
    assert make_config(tomllib.loads(Path("run/config.toml").read_text())).steps == 2
    assert difference(fuse(*small, method="run/model.onnx"), fuse(*small, method=method)).mean() < 3


def test_a_killed_run_resumes_to_the_weights_of_an_unbroken_one(cli, folder, without_export):
    command = ["train", folder, "--method", "radfnet", "--steps", 40, *tiny("checkpoint_every=5")]
    with running(*NIGHTFUSE, *command, "--set=loaders=2", "-o", "killed"):  # none may keep the lock
        wait_until(Path("killed/checkpoint.safetensors").exists)
    assert load_checkpoint(Path("killed/checkpoint.safetensors")).record.step < 40
    cli(*command, "-o", "killed").refused("--resume")
    cli(*command, "-o", "killed", "--resume", "--seed", 1).refused("different seed")
    cli(*command, "-o", "killed", "--resume").succeeded()
    cli(*command, "-o", "whole").succeeded()
    resumed, whole = (load_checkpoint(Path(run, "model.safetensors")) for run in ("killed", "whole"))
    assert resumed.record == whole.record
    assert all(torch.equal(tensor, whole.tensors[name]) for name, tensor in resumed.tensors.items())


@pytest.mark.parametrize(("killed", "words"), [(False, "a.png: no such file"), (True, "loader was killed")])
def test_a_loader_process_that_fails_gives_one_line(cli, folder, monkeypatch, killed, words):
    def fail(*arguments):
        if killed:
            os._exit(1)
        raise NightfuseError("a.png: no such file")

    monkeypatch.setattr(patches.PatchSet, "patch", fail)
    cli("train", folder, "--method", "radfnet", *tiny("loaders=1"), "-o", "run").refused(words)


@pytest.mark.parametrize(
    ("device", "processes", "methods", "count"),
    [("cpu", 1, ["fork"], 0), ("cuda", 1, ["fork"], 8), ("cuda", 4, ["fork"], 3), ("cuda", 1, ["spawn"], 0)],
)
def test_only_a_gpu_gets_loaders_unasked(monkeypatch, device, processes, methods, count):
    monkeypatch.setattr("nightfuse.training.feeding.core_count", lambda: 16)
    monkeypatch.setattr("multiprocessing.get_all_start_methods", lambda: methods)
    assert loader_count(None, Worker(torch.device(device), 0, processes)) == count


def test_a_run_in_the_first_formats_still_opens(small):
    """A few steps of a RADFNet two channels wide, on the generated scene."""
    stored = ROOT / "tests/formats/run-1"
    config, checkpoint = (
        make_config(read_config_file(stored / "config.toml")),
        load_checkpoint(stored / "checkpoint.safetensors"),
    )
    network = config.build_network().eval()
    optimizer = torch.optim.Adam(network.parameters())
    checkpoint.restore(network, optimizer)
    assert make_config(checkpoint.record.config) == config and len(optimizer.state) == len(
        list(network.parameters())
    )
    ir, luma = small[0], to_luma(small[1])
    expected = network(*(torch.from_numpy(to_tensor(image)) for image in (ir, luma)))[0, 0].detach().numpy()
    assert expected.std() > 0.002
    assert difference(fuse(ir, luma, method=stored / "model.onnx"), quantise(255 * expected)).max() <= 1


def test_a_non_finite_loss_stops_the_run_and_keeps_the_last_good_checkpoint(cli, folder, monkeypatch):
    factors, loss = iter([1] * 5 + [torch.nan]), Trainer._loss
    monkeypatch.setattr(Trainer, "_loss", lambda *arguments: loss(*arguments) * next(factors))
    cli("train", folder, "--method", "salient", *tiny("checkpoint_every=2"), "-o", "run").refused(
        "not finite at step 6"
    )
    kept = load_checkpoint(Path("run/checkpoint.safetensors"))
    assert kept.record.step == 4 and all(tensor.isfinite().all() for tensor in kept.tensors.values())
    assert not Path("run/model.onnx").exists()


def test_two_processes_get_the_gradients_of_one_with_the_combined_batch(cli, folder, without_export):
    """After one step Adam's first moment is a tenth of the gradient. RADFNet has batch normalisation too."""
    command = ["train", str(folder), "--method", "radfnet", "--steps", "1", *tiny("batch_size=4")]
    result = torchrun("-m", "nightfuse", *command, "-o", "two")
    assert result.returncode == 0 and "FutureWarning" not in result.stderr, result.stderr
    assert Path("two/model.onnx").exists()
    cli(*command, "-o", "one").succeeded()
    one, two = (
        torch.cat([t.flatten() for name, t in sorted(tensors.items()) if name.endswith("exp_avg")])
        for tensors in (
            load_checkpoint(Path(run, "checkpoint.safetensors")).tensors for run in ("one", "two")
        )
    )
    assert (one - two).norm() < 1e-3 * one.norm()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--set", "loss.alpha=3"], ["loss.alpha", "alpha1, beta1"]),
        (["--set", "network.first_attention=cbam"], ["first_attention", "'se'", "'eca'"]),
        (["--set", "batch_size=0"], ["batch_size"]),
        (["--method", "max"], ["swift, salient, radfnet"]),
        (["--pattern", "*N.png"], ["no pair matches"]),
        (["--config", "data/ir/a.png"], ["a.png", "TOML"]),
        (["--start-from", "data/ir/a.png"], ["a.png", "not a nightfuse checkpoint"]),
    ],
)
def test_a_bad_setting_names_itself_before_any_training(cli, folder, options, words):
    cli("train", folder, "--method", "salient", *options, "-o", "run").refused(*words)
    assert not Path("run").exists()


def test_a_training_set_with_no_foreground_is_reported(cli, folder):
    for pair in find_pairs(folder).pairs:
        save(folder / "labels" / pair.ir.name, np.ones((120, 160), np.uint8))
    cli("train", folder, "--method", "salient", "-o", "run").refused("no foreground")


def test_every_variant_of_every_study_is_a_config_of_the_one_network():
    for study in STUDIES.values():
        configs = [make_config({"method": study.method}, changes) for changes in study.variants.values()]
        assert len({config.model_dump_json() for config in configs}) == len(configs)
        for config in configs if study.name in ("attention", "modules", "depth", "radfnet") else ():
            assert config.build_network()(*torch.rand(2, 2, 1, 16, 20)).shape == (2, 1, 16, 20)


def test_a_killed_study_resumes_and_writes_its_tables_and_plot(cli, folder):
    command = ["ablate", "alpha", folder, folder, "--values", "4,8", "--steps", 2, *tiny(), "-o", "study"]
    with running(*NIGHTFUSE, *command):
        wait_until(Path("study/salient/model.onnx").exists)
    finished = Path("study/salient/model.onnx").stat().st_mtime_ns
    cli(*command).refused("--resume")
    printed = cli(*command, "--resume").succeeded().out
    assert Path("study/salient/model.onnx").stat().st_mtime_ns == finished
    assert tomllib.loads(Path("study/salient,alpha1=8/config.toml").read_text())["loss"]["alpha1"] == 8
    for text in (printed, Path("study/alpha.md").read_text()):
        assert text.count("alpha1 = 8") == 2 and "standard" in text and "matlab-2022" in text
    assert Path("study/alpha.png").stat().st_size > 10_000


def test_a_runs_own_config_is_never_replaced_and_one_run_trains_at_a_time(cli, folder, without_export):
    Path("run").mkdir()
    text = 'method = "radfnet"  # mine\nsteps = 1\npatch_size = 32\nbatch_size = 2\n'
    Path("run/config.toml").write_text(text)
    command = ["train", folder, "--config", "run/config.toml", "-o", "run", "--overwrite"]
    cli(*command, "--seed", 3).refused("input")
    with exclusive(Path("run", RUN_LOCK), Path("run")):
        cli(*command).refused("another run")
    cli(*command).succeeded()
    assert Path("run/config.toml").read_text() == text


def test_a_typed_option_replaces_the_configs_even_with_its_default(cli, folder, without_export):
    Path("c.toml").write_text('method = "radfnet"\n[rig]\nir_range = "10:200"\nblack_hot = true\n')
    for run, options, expected in (("a", [], "10:200"), ("b", ["--ir-range", "auto"], "auto")):
        cli("train", folder, "--config", "c.toml", "--steps", 1, *tiny(), *options, "-o", run).succeeded()
        rig = tomllib.loads(Path(run, "config.toml").read_text())["rig"]
        assert (rig["ir_range"], rig["black_hot"]) == (expected, True)


def test_a_study_trains_fuses_and_scores_with_the_rigs_options(cli, small, monkeypatch):
    """The same scene from a raw black-hot camera gives the same weights and the same table."""
    model = shipped_file("salient", ".onnx")
    monkeypatch.setattr("nightfuse.training.run.write_graph", lambda path, *_: shutil.copy(model, path))
    save_pairs("plain", small, "ab"), save_pairs("raw", (6255 - small[0].astype(np.uint16), small[1]), "ab")
    study = ["--values", "4", "--steps", 1, *tiny("masks.source=saliency")]
    plain = cli("ablate", "alpha", "plain", "plain", *study, "-o", "a").succeeded().out
    raw = ["ablate", "alpha", "raw", "raw", *study, "--ir-range", "6000:6255", "-o", "b"]
    assert cli(*raw, "--black-hot").succeeded().out == plain
    first, second = (load_checkpoint(Path(run, "salient/model.safetensors")).tensors for run in "ab")
    assert all(torch.equal(tensor, second[name]) for name, tensor in first.items())
    result = cli(*raw, "--resume")
    assert result.status == 1 and "different --black-hot" in result.err
