"""Each block and equation of the two papers against a small case worked out by hand."""

import math

import numpy as np
import pytest
import torch
from support import ROOT, difference
from torch import nn

from nightfuse import fuse
from nightfuse.imaging.color import quantise, to_luma
from nightfuse.imaging.geometry import resize
from nightfuse.methods.catalogue import NETWORKS, shipped_file
from nightfuse.methods.maps import working_size
from nightfuse.runtime.session import Graph, to_tensor
from nightfuse.training import losses, scores
from nightfuse.training.checkpoint import load_checkpoint
from nightfuse.training.compress import factorised
from nightfuse.training.data import Batch, Sample, to_batch
from nightfuse.training.networks import attention, radfnet
from nightfuse.training.networks.salient import Branch, Salient
from nightfuse.training.recipes import RECIPES, make_config, next_stage, read_config_file

ACROSS = torch.arange(4.0).expand(1, 1, 4, 4) / 10  # Sobel / 4 is 0.1, 0.2, 0.2, 0.1 along a row
DOWN = ACROSS.transpose(2, 3)
LEFT_HALF = (ACROSS < 0.15).float()


def flat(level):
    return torch.full((1, 1, 4, 4), float(level))


def image(*planes):
    return torch.tensor([planes], dtype=torch.float32)


def sigmoid(x):
    return 1 / (1 + math.exp(-x))


def passing(module):
    """Every layer passes channel i to channel i, unchanged."""
    for layer in module.modules():
        if isinstance(layer, nn.Conv1d | nn.Conv2d | nn.Linear):
            (nn.init.eye_ if isinstance(layer, nn.Linear) else nn.init.dirac_)(layer.weight)
        if getattr(layer, "bias", None) is not None:
            nn.init.zeros_(layer.bias)
    return module.eval().requires_grad_(False)


def close(tensor, expected):
    return tensor.flatten().tolist() == pytest.approx(np.ravel(expected).tolist(), abs=1e-4)


def test_equations_1_and_2():
    assert losses.visible_weight([0.0]) == pytest.approx(1 - math.log(2))
    assert losses.visible_weight([0.0, 1.0]) == pytest.approx((0.306853 + 0.686738) / 2, abs=1e-6)


def test_equations_3_to_6():
    assert close(
        losses.foreground_pixel(flat(0.5), flat(0.9), flat(0.3), LEFT_HALF, 0.75),
        (0.75 * 0.4 + 0.25 * 0.2) / 2,
    )
    # Signed components: the infrared's opposite slope is 0.3 away, the visible's crossed one 0.15 twice.
    assert close(
        losses.foreground_gradient(ACROSS, -ACROSS, 2 * DOWN, flat(1), 0.75), 0.75 * 0.3 + 0.25 * (0.15 + 0.3)
    )
    assert close(losses.max_pixel(flat(0.5), flat(0.9), flat(0.3), 1 - LEFT_HALF), 0.4 / 2)
    # Magnitudes: the sign does not matter, and the steeper source counts.
    assert close(losses.max_gradient(ACROSS, -3 * ACROSS, 2 * ACROSS, 1 - LEFT_HALF), (0.45 - 0.15) / 2)


def test_equation_7():
    config = make_config({"method": "salient", "loss": {"beta1": 0.75}})
    terms = config.losses(ACROSS, Batch(flat(0.9), flat(0.3), LEFT_HALF, None))
    foreground = (0.75 * 0.85 + 0.25 * 0.25) / 2 + 0.15 / 2
    assert close(sum(terms.values()), 4 * foreground + 6 * (0.65 / 2 + 0.15 / 2))


def test_equations_8_to_11():
    # The softmax of (0, ln 3) is (1/4, 3/4).
    features, third = image([[0, math.log(3)]], [[4, 0]]), math.log(3)
    gates = sigmoid(0.75 * third), sigmoid(1)
    assert close(passing(attention.GlobalAttention(2))(features), [0, third * gates[0], 4 * gates[1], 0])


def test_the_modules_that_it_is_compared_with_pool_by_averaging():
    features = image(*[[[0, 2 * level]] for level in (1, 2, 3, 4)])
    assert close(
        passing(attention.EfficientChannelAttention(4))(features)[..., 1],
        [2 * n * sigmoid(n) for n in (1, 2, 3, 4)],
    )
    assert close(passing(attention.SqueezeExcitation(4))(features)[..., 1], [2 * sigmoid(1), 2, 3, 4])


def test_the_dense_connection_and_the_parameter_count():
    features = passing(Branch("none", "none", 2))(flat(-1))
    assert features.shape[1] == 112
    assert close(features[0, [0, 16, 48], 1, 1], [-0.2, -0.04, -0.008])
    assert sum(parameter.numel() for parameter in Salient().parameters()) == 428_069


def test_enhanced_gradient():
    # Forward differences give [[0, 3, 0], [3, √18, 0], [0, 0, 0]].
    spot = image([[0, 0, 0], [0, 3, 0], [0, 0, 0]])
    assert close(radfnet.enhanced_gradient(spot), [[math.sqrt(18), 3, 0], [3, math.sqrt(18), 0], [0, 0, 0]])


def test_residual_block_and_edge_attention():
    assert close(passing(radfnet.ResidualBlock(1, 1))(image([[-1, 2]])), [-1, 4])
    assert close(passing(radfnet.ResidualBlock(1, 2))(image([[-1, 2]])), [-1, 4, 0, 0])
    assert close(passing(radfnet.EdgeAttention(1, 1))(image([[-1, 2]])), [0, 2 * sigmoid(2)])


def test_multiscale_channel_attention():
    block = passing(radfnet.MultiscaleChannelAttention(1))
    block.excite[0][2].bias -= 1  # the mean is 1, so the finest scale's weight is σ(0) and the others' σ(1)
    spot, strongest = flat(0), np.full((4, 4), sigmoid(1))
    spot[..., 0, 0] = 16
    strongest[:2, :2], strongest[0, 0] = 4 * sigmoid(1), 8
    assert close(block(spot), (strongest - strongest.mean()) / strongest.std())


def test_a_branch_takes_the_larger_of_features_and_edges():
    (level,) = passing(radfnet.Branch([1], True, False))(image([[0, 4, 4]]))
    assert close(level, [4 * sigmoid(4), 8, 8])


def test_the_fusion_branch_adds_each_level_to_the_last():
    network = passing(radfnet.RADFNet((1, 1, 1, 1), False, False))
    for step in network.fusion:
        step[0].weight[:, :, 1, 1] = 1
    # Each residual block doubles its input, so the features hold the sources 2 + 4 + 8 + 16 times.
    assert close(network(flat(0.01), flat(0.02)), np.full(16, (1 + 30 * radfnet.FEATURE_SCALE) * 0.03))


def test_both_of_radfnets_losses():
    def terms(intensity, fused, ir, visible):
        config = make_config({"method": "radfnet", "loss": {"intensity": intensity, "alpha": 2.0}})
        return config.losses(fused, Batch(ir, visible, None, None))

    assert {k: float(v) for k, v in terms("pixel", ACROSS, flat(0.9), flat(0)).items()} == pytest.approx(
        {"pixel": 0.75, "texture": 0.3}
    )
    grey = torch.full((1, 1, 11, 11), 0.2)
    assert close(terms("ssim", grey, grey, grey / 2)["ssim"], 1 - (1 + 0.0401 / 0.0501) / 2)


def test_a_layer_factorised_at_its_full_rank_is_unchanged():
    torch.manual_seed(0)
    network, batch = Salient().requires_grad_(False), Batch(*torch.rand(4, 2, 1, 48, 48))
    whole, narrow = (factorised(network, ranks, [batch]) for ranks in ([128, 64], [16]))
    assert torch.allclose(whole(batch.ir, batch.visible), network(batch.ir, batch.visible), atol=1e-5)
    assert sum(parameter.numel() for parameter in narrow.parameters()) < 210_000


def test_score_losses_follow_the_metrics(scene):
    from nightfuse import score

    ir, luma = scene[0], to_luma(scene[1])
    fused = fuse(ir, luma, method="laplacian")
    expected = score(ir, luma, fused)
    f, a, b = (torch.from_numpy(to_tensor(plane)) for plane in (fused, ir, luma))
    assert float(scores.structural_similarity(f, torch.cat([a, b], 1))) == pytest.approx(
        expected["SSIM"], abs=0.01
    )
    assert float(scores.edge_preservation(f, a, b)) == pytest.approx(expected["Qabf"], abs=0.05)
    assert float(scores.fidelity(f, torch.cat([a, b], 1), 9)) == pytest.approx(expected["VIF"], rel=0.2)


@pytest.mark.parametrize("method", RECIPES)
@pytest.mark.parametrize("level", [0, 255])
def test_a_constant_image_gives_a_finite_loss_and_gradients(method, level):
    config = make_config(
        {"method": method},
        {"loss.beta1": 0.6} if method == "salient" else {"scenes.crop": 64} if method == "swift" else {},
    )
    sample = Sample(*np.full((3, 64, 64), level, np.uint8), boxes=np.zeros((0, 4)))
    batch = to_batch([config.augment(sample, np.random.default_rng(0))], torch.device("cpu"))
    network = config.build_network()
    sum(config.losses(network(batch.ir, batch.visible), batch).values()).backward()
    assert all(parameter.grad.isfinite().all() for parameter in network.parameters())


@pytest.mark.parametrize("method", NETWORKS)
def test_each_shipped_graph_is_its_weights_from_its_committed_config(method, scene):
    weights = load_checkpoint(shipped_file(method, ".safetensors"))
    config, committed = (
        make_config(weights.record.config),
        make_config(read_config_file(ROOT / f"configs/{method}.toml")),
    )
    while following := next_stage(committed, config.start_from):
        committed = following
    fitted = {"loss": {"beta1"}, "loaders": True}
    assert config.model_dump(exclude=fitted) == committed.model_dump(exclude=fitted)
    assert f"{weights.record.step:,} steps" in shipped_file(method, ".md").read_text()
    network, graph = config.build_network().eval().requires_grad_(False), Graph(shipped_file(method, ".onnx"))
    weights.restore(network)
    for size in ((131, 77), (37, 23)):
        size = working_size(size, network.multiple) if method == "swift" else size
        pair = [to_tensor(resize(to_luma(picture), size)) for picture in scene]
        expected = getattr(network, "maps", network)(*map(torch.from_numpy, pair))
        if method == "swift":
            for name, maps in expected.items():
                assert difference(graph.run(*pair, output=name), maps.numpy()).max() < 2e-3
        else:
            error = difference(quantise(255 * graph.run(*pair)), quantise(255 * expected.numpy()))
            assert error.mean() < 1 if config.export_ranks else error.max() <= 1
