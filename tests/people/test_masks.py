import hashlib
import os
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support import load, save, save_pairs

from nightfuse import NightfuseError, read_thermal
from nightfuse.io.pairing import find_pairs
from nightfuse.people import masks
from nightfuse.people.masks import are_masks, find_labels, label_mask
from nightfuse.people.saliency import saliency_mask
from nightfuse.people.spotter import load_spotter

IDS = np.tile(np.arange(160, dtype=np.uint8) % 9, (120, 1))


def overlap(first, second):
    return (first & second).sum() / (first | second).sum()


def test_class_ids_palettes_and_black_and_white_masks(tmp_path):
    palette = Image.fromarray(IDS, "P")
    palette.putpalette(list(range(200, 227)))
    white = (IDS == 2) * np.uint8(255)
    for image in (IDS, np.dstack([IDS] * 3), IDS.astype(np.uint16), palette, white, IDS == 2):
        assert np.array_equal(label_mask(save(tmp_path / "a.png", image)), white)
    assert np.array_equal(label_mask(save(tmp_path / "a.png", IDS), [1, 3]) > 0, np.isin(IDS, [1, 3]))


def test_saliency_finds_people_and_nothing_in_an_empty_scene(scene):
    assert overlap(saliency_mask(scene[0]) > 0, scene[0] > 120) > 0.6
    assert not saliency_mask(np.minimum(scene[0], 30) // 4).any()


def test_saliency_against_real_labels(data):
    paths = sorted((data / "msrs/val/ir").glob("*N.png"))
    found = np.array([saliency_mask(read_thermal(path)) > 0 for path in paths])
    assert (
        overlap(
            found, np.array([label_mask(data / "msrs/val/Segmentation_labels" / p.name) > 0 for p in paths])
        )
        > 0.2
    )


def test_the_command_takes_labels_where_there_are_any_and_else_spotter(cli, small):
    save_pairs("data", small, "ab")
    cli("masks", "data", "-o", "found").succeeded()
    assert np.array_equal(load("found/a.png") > 0, load_spotter()(*small).mask)
    cli("masks", "data", "-o", "warm", "--source", "saliency").succeeded()
    assert np.array_equal(load("warm/a.png"), saliency_mask(small[0]))
    assert np.ptp(load("found/contact-sheet.jpg"), axis=2).max() > 100
    save("data/labels/a.png", IDS)
    cli("masks", "data", "-o", "chosen").refused("1 of 2 pairs have no label")
    save("data/labels/b.png", IDS)
    cli("masks", "data", "-o", "chosen", "--class", 1, "--class", 4).succeeded()
    assert np.array_equal(load("chosen/b.png") > 0, np.isin(IDS, [1, 4]))
    cli("masks", "data", "-o", "data/labels", "--overwrite").refused("input")
    cli("masks", "data", "-o", "x", "--source", "yolo").refused("saliency")


def test_thermal_pictures_alone_get_masks_but_half_a_pair_is_named(cli, small):
    for folder in ("loose", "camera/ir"):
        save(f"{folder}/a.png", small[0])
    cli("masks", "loose", "-o", "found").succeeded()
    assert load("found/a.png").any()
    assert np.array_equal(load("found/a.png") > 0, load_spotter()(small[0]).mask)
    for folder in ("loose", "camera"):
        save(f"{folder}/labels/a.png", IDS)
        assert "1 mask," in cli("masks", folder, "-o", f"{folder}-out").succeeded().out
        assert np.array_equal(load(f"{folder}-out/a.png") > 0, IDS == 2)
    save_pairs("pairs", small, "a"), save("pairs/ir/b.png", small[0])
    assert "b.png: unpaired" in cli("masks", "pairs", "-o", "some").err and not Path("some/b.png").exists()


def test_zeros_and_ones_are_a_mask_unless_the_set_holds_other_classes(cli, small):
    save_pairs("data", small, "ab")
    ones = (IDS == 4).astype(np.uint8)
    files = [save("data/labels/a.png", ones), save("data/labels/b.png", ones * 0)]
    cli("masks", "data", "-o", "binary").succeeded()
    assert are_masks(files) and np.array_equal(load("binary/a.png"), ones * 255)
    save("data/labels/b.png", IDS)
    cli("masks", "data", "-o", "classes").succeeded()
    assert not are_masks(files) and not load("classes/a.png").any()


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_name_that_is_not_utf_8_gets_its_mask(cli, small):
    name = os.fsdecode(b"caf\xe9")
    cli("masks", save_pairs("data", small, [name]), "-o", "out", "--source", "saliency").succeeded()
    assert load(f"out/{name}.png").any()


def test_each_scenes_labels_are_matched_with_its_own_pairs_alone(tmp_path, monkeypatch):
    for scene in range(30):
        for kind in ("ir", "vi", "labels"):
            save(tmp_path / f"scene{scene}/{kind}/a.png", IDS[:2, :2])
    pairs, match, compared = find_pairs(tmp_path).pairs, masks.match_folder, []
    monkeypatch.setattr(
        masks, "match_folder", lambda some, *a, **k: compared.extend(some) or match(some, *a, **k)
    )
    assert find_labels(pairs, tmp_path) == {pair: pair.ir.parent.parent / "labels/a.png" for pair in pairs}
    assert len(compared) == len(pairs)


def test_without_torchvision_the_extra_is_named(cli, small, monkeypatch):
    monkeypatch.setitem(sys.modules, "torchvision", None)
    for name in [
        name for name in sys.modules if name.startswith("torchvision.") or name.endswith(".maskrcnn")
    ]:
        monkeypatch.delitem(sys.modules, name)
    cli("masks", save_pairs("data", small, "a"), "-o", "x", "--source", "maskrcnn").refused('".[maskrcnn]"')


def test_mask_rcnn_loads_a_named_file_and_keeps_only_people(cli, small):
    pytest.importorskip("torchvision", reason="needs the maskrcnn extra")
    import torch
    from torchvision.models.detection import maskrcnn_resnet50_fpn

    from nightfuse.people.maskrcnn import PersonSegmenter, people_mask

    found = {
        "labels": torch.tensor([1, 3, 1]),
        "masks": torch.tensor([[0.9, 0, 0], [0, 0.9, 0], [0, 0, 0.4]])[:, None, None],
    }
    assert people_mask(found).tolist() == [[255, 0, 0]]

    # Heads that call every box a person, and every pixel of it part of them.
    torch.manual_seed(0)
    weights = maskrcnn_resnet50_fpn(weights=None, weights_backbone=None).state_dict()
    for name, tensor in weights.items():
        tensor *= 0 if name.startswith("roi_heads") or "bn3.weight" in name else 1
    weights["roi_heads.box_predictor.cls_score.bias"][1] = weights[
        "roi_heads.mask_predictor.mask_fcn_logits.bias"
    ][1] = 9
    torch.save(weights, "people.pth", _use_new_zipfile_serialization=False)  # as the published file is
    cli(
        "masks",
        save_pairs("data", small, "a"),
        "-o",
        "out",
        "--source",
        "maskrcnn",
        "--weights",
        "people.pth",
    ).succeeded()
    assert load("out/a.png").shape == small[0].shape and load("out/a.png").any()

    torch.save({"a": torch.zeros(1)}, "other.pth"), torch.save(Path(), "object.pth")
    for name, words in (("other.pth", "not the weights"), ("object.pth", "plain tensors")):
        with pytest.raises(NightfuseError, match=words):
            PersonSegmenter(Path(name))


def test_mask_rcnns_published_file_is_fetched_once_and_checked(tmp_path, monkeypatch):
    pytest.importorskip("torchvision", reason="needs the maskrcnn extra")
    import torch

    from nightfuse.people import maskrcnn

    monkeypatch.setenv("TORCH_HOME", str(tmp_path / "home"))
    torch.save({"weight": torch.ones(2)}, saved := tmp_path / "saved.pth")
    wrong = saved.copy(tmp_path / "model-00000000.pth")
    right = saved.copy(tmp_path / f"model-{hashlib.sha256(saved.read_bytes()).hexdigest()[:8]}.pth")
    for source, words in (
        (wrong, "cannot be downloaded"),
        (right, "not the weights"),
        (right, "not the weights"),
    ):
        monkeypatch.setattr(maskrcnn, "PUBLISHED_URL", source.as_uri())
        monkeypatch.setattr(maskrcnn, "build_model", torch.nn.Identity)
        with pytest.raises(NightfuseError, match=words):
            maskrcnn.PersonSegmenter()
        source.unlink(missing_ok=True)
