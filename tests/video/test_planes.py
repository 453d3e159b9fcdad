"""A video fused on its own luma and chroma shows what its frames would as pictures."""

from fractions import Fraction

import numpy as np
import pytest
from av.video.reformatter import ColorRange, Colorspace
from footage import as_frame, write
from support import difference

from nightfuse import Fuser
from nightfuse.alignment.transform import Alignment, centre_of, similarity
from nightfuse.imaging.color import to_luma, to_rgb
from nightfuse.imaging.geometry import resize
from nightfuse.imaging.planes import Planes
from nightfuse.pipeline.settings import Settings
from nightfuse.video.footage import open_footage
from nightfuse.video.fusing import draw
from nightfuse.video.planes import to_array, to_frame
from nightfuse.video.run import Run

SIZE, PART = (640, 480), (401, 301)
INSIDE = Alignment(similarity(centre_of(PART), centre_of(SIZE) + 1, 1.3, 0.04), PART, SIZE)


class Pictures(list):
    def write(self, time, picture):
        self.append(picture)


def both_ways(folder, ir, visible, pixels="yuv420p", tags=None, prepare=None, holes=(), **settings):
    """The pictures that the encoder would get, with and without planes."""
    tags = tags or (Colorspace.ITU709, ColorRange.MPEG)
    frame = as_frame(visible).reformat(format=pixels, dst_colorspace=tags[0], dst_color_range=tags[1])

    def tagged(stream):
        stream.cctx.colorspace, stream.cctx.color_range = tags
        if prepare:
            prepare(stream)

    count = 12 if holes else 1
    write(str(folder / "ir.mkv"), [None if n in holes else ir for n in range(count)], pixels="gray")
    write(str(folder / "vi.mp4"), [frame] * count, pixels=pixels, prepare=tagged)
    ways = Pictures(), Pictures()
    for planar, pictures in zip((True, False), ways, strict=True):
        footage = open_footage(str(folder / "ir.mkv"), str(folder / "vi.mp4"))
        with Run(Settings(**{"align": "stretch"} | settings), footage, planar=planar) as run:
            draw(run, pictures)
    return ways


def assert_alike(planar, usual):
    ours, theirs = (to_frame(picture).to_ndarray(format="rgb24") for picture in (planar, usual))
    error = difference(ours, theirs)
    assert error.mean() < 1.5 and (error > 20).mean() < 0.002


def amber_share(picture):
    rgb = to_array(picture).astype(int)
    return (rgb[..., 0] - rgb[..., 2] > 100).mean()


@pytest.mark.parametrize("style", ["fused", "plain"])
@pytest.mark.parametrize("align", ["stretch", INSIDE], ids=["whole", "part"])
def test_planes_give_the_picture(tmp_path, scene, style, align):
    (planar,), (usual,) = both_ways(tmp_path, resize(scene[0], PART), scene[1], style=style, align=align)
    assert isinstance(planar, Planes)
    assert_alike(planar, usual)
    assert amber_share(planar) == pytest.approx(amber_share(usual), rel=0.15, abs=1e-4)
    assert style == "plain" or amber_share(planar) > 0.003


@pytest.mark.parametrize(
    ("pixels", "tags"),
    [
        ("yuv420p", (Colorspace.ITU709, ColorRange.JPEG)),
        ("yuv420p", (Colorspace.ITU601, ColorRange.MPEG)),
        ("yuv422p10le", None),
        ("yuv444p", None),
    ],
)
def test_however_the_colours_are_stored(tmp_path, scene, pixels, tags):
    (planar,), (usual,) = both_ways(tmp_path, *scene, pixels, tags)
    assert_alike(planar, usual)


def test_planes_are_turned_and_made_square(tmp_path, scene):
    def prepare(stream):
        stream.set_display_rotation(90)
        stream.cctx.sample_aspect_ratio = Fraction(3, 2)

    stored = resize(np.ascontiguousarray(np.rot90(scene[1], -1)), (320, 640))
    (planar,), (usual,) = both_ways(tmp_path, scene[0], stored, prepare=prepare)
    assert isinstance(planar, Planes) and planar.shape == (480, 640)
    assert_alike(planar, usual)


def test_grey_video_stays_grey(tmp_path, scene):
    (planar,), _ = both_ways(tmp_path, scene[0], to_rgb(to_luma(scene[1])))
    assert isinstance(planar, Planes) and np.ptp(to_array(planar), axis=2).max() <= 2


def test_a_frame_without_infrared_keeps_its_colour(tmp_path, small):
    planar, usual = both_ways(tmp_path, *small, holes=range(4, 9))
    assert isinstance(planar[0], Planes) and not isinstance(planar[6], Planes)
    assert_alike(planar[6], usual[6])


@pytest.mark.parametrize(
    "settings", [{"style": "heat"}, {"method": "max"}, {"crop": True}, {"hot_spot": True}]
)
def test_what_needs_rgb_gets_it(tmp_path, small, settings):
    (planar,), (usual,) = both_ways(tmp_path, *small, **settings)
    assert np.array_equal(planar, usual)


@pytest.mark.parametrize("style", ["fused", "plain"])
def test_a_video_is_steadied_as_a_stream_is(style, scene, tmp_path):
    visibles = [np.full_like(scene[1], (255, 255, 240))] * 4 + [scene[1] // 16 + 100]  # glare, and then none
    write(str(tmp_path / "ir.mkv"), [scene[0]] * 5, pixels="gray")

    def tagged(stream):
        stream.cctx.colorspace = Colorspace.ITU709

    write(str(tmp_path / "vi.mp4"), visibles, prepare=tagged)
    footage = open_footage(str(tmp_path / "ir.mkv"), str(tmp_path / "vi.mp4"))
    with Run(Settings(style=style, align="stretch"), footage, planar=True) as run:
        results = [result for result, _ in run.each(lambda result: None, drawn=True)]
    shots, last = [result.shot for result in results], results[-1].planes().luma
    in_order, alone = (
        [result.planes().luma for result in Fuser(style=style).follow(each)][-1]
        for each in (shots, shots[-1:])
    )
    assert np.array_equal(last, in_order) and difference(last, alone).mean() > 3
