import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import difference, noise, two_input_graph

from nightfuse import Fuser, NightfuseError, fuse
from nightfuse.imaging.color import to_luma
from nightfuse.imaging.geometry import resize
from nightfuse.methods import gtf
from nightfuse.methods.catalogue import METHODS, NETWORKS, card, model_file
from nightfuse.methods.gtf import GRADIENT_WEIGHT
from nightfuse.methods.luma import FusedLuma
from nightfuse.metrics.people import find_surround
from nightfuse.metrics.veils import GLARE, SMOKE
from nightfuse.runtime.session import Graph
from nightfuse.runtime.tiles import TILE_SIDE


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("size", [(585, 331), (225, 301), (7, 9), (1, 1)])
def test_any_size_comes_out_the_same_size_and_unshifted(method, size):
    width, height = size
    ir, visible = np.full((height, width), 20, np.uint8), np.full((height, width, 3), 30, np.uint8)
    spot = np.s_[height // 2 : height // 2 + 24, width // 2 : width // 2 + 24]
    ir[spot], visible[spot] = 200, 160
    fused = fuse(ir, visible, method=method)
    assert (fused.shape, fused.dtype) == (visible.shape, np.uint8)
    if width > 100:
        luma = to_luma(fused)
        found = np.argwhere(luma > (int(luma.max()) + np.median(luma)) / 2).mean(axis=0)
        assert found == pytest.approx([height // 2 + 11.5, width // 2 + 11.5], abs=0.4)


@pytest.mark.parametrize("method", METHODS)
def test_colour_gives_colour_and_grey_gives_grey(method, small):
    ir, visible = small
    colour, grey = (fuse(ir, each, method=method, style="plain") for each in (visible, to_luma(visible)))
    assert np.ptp(colour, axis=2).max() > 30
    assert difference(to_luma(colour), grey).mean() < 0.6
    assert card(method).startswith(f"# {method}\n")


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("level", [0, 128, 255])
def test_a_constant_pair_stays_flat(method, level):
    flat = np.full((96, 96), level, np.uint8)
    assert np.ptp(fuse(flat, flat, method=method)[36:60, 36:60]) <= 8


@pytest.mark.parametrize("method", METHODS)
def test_a_saturated_colour_under_a_hot_target_clips(method):
    ir, visible = np.zeros((64, 64), np.uint8), np.full((64, 64, 3), (255, 0, 0), np.uint8)
    ir[20:44, 20:44] = 255
    assert fuse(ir, visible, method=method)[28:36, 28:36, 0].min() > 180


@given(st.integers(0, 999), st.integers(1, 40), st.integers(1, 40))
def test_classical_rules_on_any_pictures(seed, width, height):
    ir, visible = noise(seed, height, width), noise(seed + 1, height, width)
    assert np.array_equal(fuse(ir, visible, method="max"), np.maximum(ir, visible))
    assert difference(fuse(ir, visible, method="mean"), ir / 2 + visible / 2).max() <= 0.5
    for method in METHODS.keys() - NETWORKS:
        assert np.array_equal(fuse(ir, ir, method=method), ir)


def test_gtf_lowers_its_own_energy(small):
    ir, visible = small[0].astype(float), to_luma(small[1]).astype(float)

    def energy(fused):
        rest = fused - visible
        return (
            np.abs(fused - ir).sum()
            + GRADIENT_WEIGHT * np.hypot(np.diff(rest)[:-1], np.diff(rest, axis=0)[:, :-1]).sum()
        )

    fused = fuse(small[0], to_luma(small[1]), method="gtf")
    assert energy(fused) < 0.9 * min(map(energy, (ir, visible, (ir + visible) / 2)))


def test_laplacian_keeps_each_sources_detail():
    texture, flat = noise(0, 64, 64) // 4 + 100, np.full((64, 64), 130, np.uint8)
    assert fuse(flat, texture, method="laplacian").std() > 0.95 * texture.std()


@pytest.mark.parametrize(("veil", "floor"), [(GLARE, 0.45), (SMOKE, 0.65)])
def test_swift_keeps_a_hot_figure_visible_through_a_veil(veil, floor, scene):
    ir, visible = scene
    surround = find_surround((ir > 130) & (np.arange(640) > 480))
    veiled = veil.over(visible, surround.person)
    fused, plain = (to_luma(fuse(ir, veiled, method=method, style="plain")) for method in ("swift", "max"))
    assert surround.contrast(fused) > floor * surround.contrast(ir) > 3 * surround.contrast(plain)
    assert surround.halo(fused) - surround.halo(ir) <= 15


def test_swift_behaves_alike_at_4k(scene):
    large = fuse(*(resize(image, (3840, 2880)) for image in scene))
    assert difference(resize(large, (640, 480)), fuse(*scene)).mean() <= 3


@pytest.mark.parametrize("method", ["salient", "radfnet"])
def test_tiles_share_attention_and_leave_no_seam(method, scene):
    ir, luma = (resize(to_luma(image)[150:400], (TILE_SIDE + 260, 300)) for image in scene)
    graph = Graph(model_file(method))
    error = difference(FusedLuma(graph)(ir, luma), FusedLuma(graph, whole_pixels=ir.size // 2)(ir, luma))
    assert error.mean() < 1
    assert (
        error[:, TILE_SIDE - 2 : TILE_SIDE + 2].mean()
        < error[:, TILE_SIDE - 30 : TILE_SIDE + 30].mean() + 0.3
    )


def test_inputs_are_left_as_they_were(small):
    copies = [image.copy() for image in small]
    for method in METHODS:
        fuse(*copies, method=method)
    assert all(map(np.array_equal, copies, small, strict=True))


@pytest.mark.parametrize(
    ("ir", "visible", "words"),
    [
        ("a.png", np.zeros((4, 4)), "array of numbers"),
        (np.zeros((0, 4)), np.zeros((4, 4)), "shape"),
        (np.zeros((8, 8)), np.zeros((3, 8, 8)), "channels last"),
        (noise(0, 8, 8, 3), noise(0, 8, 8), "swapped"),
    ],
)
def test_bad_arrays_are_named(ir, visible, words):
    with pytest.raises(NightfuseError, match=words):
        fuse(ir, visible)


def test_anybodys_graph_runs_with_the_infrared_first(tmp_path, small):
    ir, luma = small[0], to_luma(small[1])
    fused = fuse(ir, luma, method=two_input_graph(tmp_path / "a.onnx", "c = Sub (a, b)"))
    assert np.array_equal(fused, np.maximum(ir.astype(int) - luma, 0))


def test_other_graphs_are_refused_with_the_reason(tmp_path):
    one = two_input_graph(tmp_path / "one.onnx", "c = Relu (a)", "(float[N,1,H,W] a) => (float[N,1,H,W] c)")
    (tmp_path / "text.onnx").write_text("hello")
    future = onnx.load(model_file("swift"))
    onnx.helper.set_model_props(future, {"nightfuse": '{"version": 99}'})
    onnx.save(future, tmp_path / "future.onnx")
    for path, words in (
        (one, "1 input and 1 output"),
        ("text.onnx", "not a usable"),
        ("future.onnx", "newer"),
        ("no.onnx", "read"),
    ):
        with pytest.raises(NightfuseError, match=words):
            Fuser(tmp_path / path)


def test_gtf_in_tiles_is_gtf_on_the_whole_picture(monkeypatch):
    ir, luma = np.random.default_rng(0).integers(0, 256, (2, 70, 95), np.uint8)
    whole = gtf.gradient_transfer(ir, luma)
    monkeypatch.setattr(gtf, "WHOLE_PIXELS", 0), monkeypatch.setattr(gtf, "TILE", 40)
    assert difference(gtf.gradient_transfer(ir, luma), whole).max() <= 1
