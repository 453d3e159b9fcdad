import numpy as np
import pytest
from alignment.burn_in import burn_in
from hypothesis import example, given, settings
from hypothesis import strategies as st
from support import corner_error, load, noise, shapes, thermal_view

from nightfuse import Alignment
from nightfuse.alignment.glimpse import Glimpse
from nightfuse.alignment.review import Verdict, rival, verdict

SIZE = (320, 240)
AS_THEY_LIE = Alignment.stretch(SIZE, SIZE)
SEEDS = st.integers(0, 1000)
seeded = settings(max_examples=25, derandomize=True, deadline=None)


@seeded
@given(SEEDS, st.floats(0.5, 1.0), st.floats(-8, 8))
def test_the_true_transform_fits(seed, view, degrees):
    ir, visible = shapes(seed, SIZE)
    ir, truth = thermal_view(ir, view, degrees, size=(160, 120))
    assert verdict(Glimpse.of(ir, visible), Alignment(truth, (160, 120), SIZE)) is Verdict.FITS


@seeded
@given(SEEDS, st.sampled_from([(1.1, 0), (0.9, 0), (0.7, 0), (1.4, 0), (1, 16), (1, -30)]), st.booleans())
@example(74, (1, 16), True)
@example(8, (1, -30), True)
def test_another_zoom_or_place_is_doubted_whatever_the_marks_say(seed, change, marked):
    ir, visible = shapes(seed, SIZE)
    pair = thermal_view(ir, change[0], shift=(change[1], 0))[0], visible
    assert verdict(Glimpse.of(*(burn_in(*pair, seed) if marked else pair)), AS_THEY_LIE) is Verdict.DOUBTFUL


def test_a_dark_flat_or_tiny_picture_tells_nothing():
    ir, visible = shapes(0, SIZE)
    for pair in (
        (ir, noise(0, 240, 320) // 64),
        (np.full_like(ir, 90), visible),
        (ir[:9, :12], visible[:9, :12]),
    ):
        assert verdict(Glimpse.of(*pair), AS_THEY_LIE) is Verdict.UNKNOWN


@pytest.mark.parametrize("view", [1 / 1.4, 1.12, 1.4])
def test_equal_sizes_with_other_views_have_a_gross_rival(view):
    ir, visible = shapes(3, SIZE)
    ir, truth = thermal_view(ir, view)
    assert corner_error(rival([Glimpse.of(ir, visible)], AS_THEY_LIE, gross=True).matrix, truth) < 1


def test_a_small_error_is_a_rival_but_not_a_gross_one():
    ir, visible = shapes(3, SIZE)
    ir, truth = thermal_view(ir, 1, shift=(12, 0))
    glimpses = [Glimpse.of(ir, visible)]
    assert rival(glimpses, AS_THEY_LIE, gross=True) is None
    assert corner_error(rival(glimpses, AS_THEY_LIE).matrix, truth) < 1
    assert rival(glimpses, Alignment(truth, SIZE, SIZE)) is None


def test_one_bar_is_too_little_to_overrule_equal_sizes():
    ir, visible = np.zeros((2, 32, 160), np.uint8)
    ir[:16, 40] = visible[16:, 40] = 255
    assert rival([Glimpse.of(ir, visible)], Alignment.stretch((160, 32), (160, 32)), gross=True) is None


def test_registered_night_pairs_fit_and_zoomed_ones_do_not(data):
    verdicts, as_they_lie = [], Alignment.stretch((640, 480), (640, 480))
    for path in sorted(data.glob("msrs/test/ir/*N.png")):
        glimpse = Glimpse.of(load(path), load(data / "msrs/test/vi" / path.name))
        verdicts.append(verdict(glimpse, as_they_lie))
        assert verdict(glimpse, as_they_lie.nudged(0, 0, 0.1, 0)) is not Verdict.FITS
    assert verdicts.count(Verdict.FITS) > 0.8 * len(verdicts)
