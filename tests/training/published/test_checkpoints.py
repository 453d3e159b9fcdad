"""Checkpoints as users have them. Every refusal comes before the export, so these are quick."""

import zipfile
import zlib
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

torch = pytest.importorskip("torch")

from checkpoints import generated, in_tensorflows_layout, write_bundle  # noqa: E402

from nightfuse import NightfuseError  # noqa: E402
from nightfuse.methods.published import PUBLISHED  # noqa: E402
from nightfuse.training.published.checkpoints import find_checkpoints, is_released, read_tensors  # noqa: E402
from nightfuse.training.published.loading import fitted  # noqa: E402
from nightfuse.training.published.tensorflow import checksum, read_bundle  # noqa: E402

SMALL = PUBLISHED["mmdrfuse"]
TENSORS = generated(SMALL)
DATA = ".data-00000-of-00001"


def loaded(*paths, network=SMALL):
    return fitted(network, read_tensors(find_checkpoints([Path(path) for path in paths], network)))


def assert_same(found, expected=TENSORS):
    assert found.keys() == expected.keys() and all(torch.equal(found[name], expected[name]) for name in found)


def prefixed(prefix):
    return {prefix + name: tensor for name, tensor in TENSORS.items()}


def flip(path, place):
    data = bytearray(Path(path).read_bytes())
    data[place] ^= 0x10
    Path(path).write_bytes(data)


def test_the_checksum_is_castagnolis():
    rotated = (checksum(b"123456789") - 0xA282EAD8) % 2**32
    assert (rotated << 15 | rotated >> 17) % 2**32 == 0xE3069283


@pytest.mark.parametrize("ending", ["", ".index", DATA, ".meta", "/../checkpoint", "/.."])
def test_a_tensorflow_checkpoint_by_any_of_its_names(tmp_path, ending):
    extras = {
        "conv1/1/kernel/Adam_1": np.ones(3, np.float32),
        "beta1_power": np.float32(1),
        "step": np.int64(7),
    }
    write_bundle(tmp_path / "run.v2.model-4", in_tensorflows_layout(TENSORS) | extras)
    (tmp_path / "checkpoint").touch(), (tmp_path / "run.v2.model-4.meta").touch()
    path = Path(f"{tmp_path}/run.v2.model-4{ending}").resolve()
    assert_same(loaded(path))
    assert_same(loaded(path, *tmp_path.iterdir()))  # as a shell's * gives them


@pytest.mark.parametrize("zipped", [True, False])
@pytest.mark.parametrize(
    "stored",
    [
        TENSORS,
        prefixed("module."),
        prefixed("_orig_mod.module."),
        {"state_dict": prefixed("module."), "epoch": 3, "optimizer": {"state": {0: {"mean": torch.ones(2)}}}},
        {
            "model": TENSORS,
            "scheduler": {"milestones": Counter([3, 5])},
            "notes": [{1}, b"x", torch.Size([1])],
        },
        {name: torch.nn.Parameter(tensor.double()) for name, tensor in TENSORS.items()},
    ],
)
def test_pytorch_checkpoints_however_they_were_saved(tmp_path, monkeypatch, stored, zipped):
    monkeypatch.setattr(torch.serialization, "location_tag", lambda storage: "cuda:1")
    torch.save(stored, tmp_path / "a.pth", _use_new_zipfile_serialization=zipped)
    assert b"cuda:1" in (tmp_path / "a.pth").read_bytes()
    assert_same(loaded(tmp_path / "a.pth"))


def test_a_folder_gives_the_released_file_and_never_a_guess(cli):
    Path("clone/pretrained_models").mkdir(parents=True)
    cli("import", "mmdrfuse", "clone", "-o", "a.onnx").refused("no checkpoint", "student.model")
    for name in ("teacher.model", "other.model"):
        torch.save({}, f"clone/pretrained_models/{name}")
    cli("import", "mmdrfuse", "clone/pretrained_models", "-o", "a.onnx").refused("2 checkpoints", "teacher")
    torch.save(TENSORS, "clone/pretrained_models/student.model")
    assert_same(loaded("clone"))


def test_several_files_in_any_order(cli):
    for layer in ("conv1", "conv2"):
        torch.save({name: tensor for name, tensor in TENSORS.items() if layer in name}, f"{layer}.pt")
    torch.save(TENSORS, "both.pt")
    assert_same(loaded("conv2.pt", "conv1.pt"))
    cli("import", "mmdrfuse", "conv1.pt", "-o", "a.onnx").refused("conv1.pt", "lacks 2", "conv2.1.weight")
    cli("import", "mmdrfuse", "conv1.pt", "both.pt", "-o", "a.onnx").refused("both.pt", "earlier file")


class Touches:
    def __reduce__(self):
        return Path.touch, (Path("ran"),)


@pytest.mark.parametrize(
    ("stored", "words"),
    [
        (TENSORS | {"conv3.weight": torch.ones(1)}, "no use for its conv3.weight"),
        (TENSORS | {"conv2.1.bias": torch.ones(2)}, "shape (2,), not (1,)"),
        (TENSORS | {"conv2.1.bias": torch.tensor([torch.nan])}, "not finite"),
        (TENSORS | {"conv2.1.bias": torch.tensor([-3e19])}, "huge"),
        (TENSORS | {"note": Touches()}, "Python objects"),
        (torch.nn.Conv2d(1, 1, 1), "state_dict()"),
        ([1, 2], "lacks 4"),
        (generated(PUBLISHED["densefuse"]), "weights of DenseFuse, not of MMDRFuse"),
    ],
)
@pytest.mark.parametrize("zipped", [True, False])
def test_a_wrong_checkpoint_gets_one_line(cli, stored, words, zipped):
    torch.save(stored, "a.pth", _use_new_zipfile_serialization=zipped)
    cli("import", "mmdrfuse", "a.pth", "-o", "a.onnx").refused("a.pth", words)
    assert [path.name for path in Path().iterdir()] == ["a.pth"]


@given(st.floats(0, 1, exclude_max=True))
def test_an_old_checkpoint_that_is_cut_short_never_passes(tmp_path_factory, share):
    file = tmp_path_factory.getbasetemp() / "old.pth"
    torch.save(TENSORS, file, _use_new_zipfile_serialization=False)
    file.write_bytes(file.read_bytes()[: int(share * file.stat().st_size)])
    with pytest.raises(NightfuseError, match=r"old\.pth"):
        read_tensors([file])


def test_what_is_no_checkpoint_gets_one_line(cli):
    torch.save(TENSORS, "whole.pth")
    whole = Path("whole.pth").read_bytes()
    files = {
        "empty": (b"", "not a checkpoint"),
        "cut": (whole[:-300], "damaged"),
        "flipped": (whole, "damaged"),
        "page": (b"\n\n<!DOCTYPE html><html>", "web page"),
        "pointer": (b"version https://git-lfs.github.com/spec/v1\n", "LFS"),
    }
    for name, (content, _) in files.items():
        Path(name).write_bytes(content)
    flip("flipped", whole.index(TENSORS["conv1.1.weight"].numpy().tobytes()))
    with zipfile.ZipFile("packed.zip", "w") as archive:
        archive.write("whole.pth")
    files |= {"packed.zip": (0, "unpack")} | dict.fromkeys(["absent", "no/a.index"], (0, "cannot be read"))
    for name, (_, words) in files.items():
        cli("import", "mmdrfuse", name, "-o", "a.onnx").refused(Path(name).name, words)
    cli("import", "mmdr", "whole.pth", "-o", "a.onnx").refused("choose from densefuse")
    cli("import", "mmdrfuse", "whole.pth", "-o", "a.pth").refused(".onnx")
    Path("whole.pth").rename("whole.onnx")
    cli("import", "mmdrfuse", "whole.onnx", "-o", "whole.onnx", "--overwrite").refused("also an input")


@pytest.mark.parametrize(("lost", "named"), [(".index", ""), (".index", DATA), (DATA, "")])
def test_a_missing_half_of_a_tensorflow_checkpoint_is_named(cli, lost, named):
    write_bundle("model.ckpt", in_tensorflows_layout(TENSORS))
    Path(f"model.ckpt{lost}").unlink()
    cli("import", "mmdrfuse", f"model.ckpt{named}", "-o", "a.onnx").refused(
        f"model.ckpt{lost}: cannot be read"
    )


@given(st.sampled_from([".index", DATA]), st.floats(0, 1, exclude_max=True), st.booleans())
def test_damage_to_a_tensorflow_checkpoint_never_passes(tmp_path_factory, ending, place, cut):
    prefix = tmp_path_factory.getbasetemp() / "damaged"
    write_bundle(prefix, in_tensorflows_layout(TENSORS))
    file = Path(f"{prefix}{ending}")
    place = int(place * file.stat().st_size)
    file.write_bytes(file.read_bytes()[:place]) if cut else flip(file, place)
    try:
        found = read_bundle(Path(f"{prefix}.index"), Path.read_bytes)
    except NightfuseError as error:
        assert "damaged" in str(error)
    else:  # the byte was padding
        assert_same(found)


def test_a_damaged_copy_of_a_released_file_without_checksums_is_known_by_its_start(tmp_path):
    file = tmp_path / "a.pth"
    torch.save(TENSORS, file, _use_new_zipfile_serialization=False)
    assert not is_released(file, SMALL)
    with pytest.raises(NightfuseError, match="damaged copy"):
        is_released(file, replace(SMALL, opening=zlib.crc32(file.read_bytes()[:1024])))
