import shlex

import numpy as np
import pytest
from footage import bar, bars, column_of, read, write
from rtsp import Publisher
from support import noise, save, shapes, wait_until
from viewing import session

from nightfuse.viewer import bench
from nightfuse.viewer.library import Playback

pytestmark = pytest.mark.usefixtures("cli")
TOP, BOTTOM = slice(0, 16), slice(16, 32)


def numbers(facts):
    """Of the infrared's frame and of the visible's."""
    return column_of(facts["result"][TOP]), column_of(facts["result"][BOTTOM])


def test_any_moment_can_be_asked_for_in_any_order(cli):
    write("ir.mp4", bars(60, rows=TOP), 5), write("vi.mp4", bars(60, rows=BOTTOM), 5)
    with session("ir.mp4", "vi.mp4", method="max", align="stretch", playback=Playback(offset=0.4)) as viewer:
        assert viewer.show()["span"] == pytest.approx([0.4, 12])
        for frame in (2, 3, 4, 3, 50, 49, 10, 59, 2, *np.random.default_rng(1).integers(2, 60, 8).tolist()):
            facts = viewer.show(time=frame / 5 - 0.1)
            assert numbers(facts) == (frame - 2, frame) and facts["time"] == pytest.approx(frame / 5)
        assert numbers(viewer.show(time=99)) == (57, 59)
        facts = viewer.change(style="heat", ir_range="0:200").show(time=3)
        cli(*shlex.split(facts["command"]["line"])[1:]).succeeded()
        assert np.abs(read("vi-fused.mp4")[13][1].astype(int) - facts["result"]).mean() < 6


def test_settings_apply_to_the_next_frame_and_a_hole_shows_no_heat():
    write("ir.mkv", bars(40, range(20, 30), TOP), 10), write("vi.mkv", bars(40, rows=BOTTOM), 10)
    with session("ir.mkv", "vi.mkv", method="max", align="stretch") as viewer:
        assert numbers(viewer.show(time=0.1)) == (1, 1)
        assert viewer.change(black_hot=True).show(time=0.2)["result"][TOP].mean() > 200
        viewer.change(black_hot=False).ask("change", nudge=[4, 0, 0, 0], time=0.2)
        assert numbers(viewer.show(time=0.3)) == (7, 3)
        assert viewer.show(time=2.5)["missing"] == ["ir"] and viewer.ask("reading?x=0.5&y=0.5") is None
        assert "result" in viewer.show(["edges"], time=2.5) and "edges" in viewer.show(["edges"], time=3.5)


@pytest.mark.parametrize("step", [1 / 30, 0.1])
def test_a_pause_keeps_the_frame_that_was_playing(scene, step):
    write("ir.mkv", [scene[0]] * 8, 30), write("vi.mkv", [scene[1] | 240, *[scene[1] // 16 + 100] * 7], 30)
    with session("ir.mkv", "vi.mkv", align="stretch") as viewer:
        _, playing, ahead, paused, stepped = (viewer.show(time=n * step)["result"] for n in (0, 1, 2, 1, 2))
    assert np.array_equal(paused, playing) and np.array_equal(stepped, ahead)


def test_it_plays_on_after_a_match_has_failed():
    write("ir.mp4", [noise(1, 48, 64)] * 4, 1), write("vi.mp4", [np.full((48, 64), 90, np.uint8)] * 4, 1)
    with session("ir.mp4", "vi.mp4", method="max") as viewer:
        assert "result" in viewer.show(time=0)
        assert "pick" in viewer.change(align="auto").show(time=0)["problem"]["actions"]
        assert all("result" in viewer.change(align=None).show(time=time) for time in (1, 2, 3))


def test_the_reading_is_of_the_moment_that_is_named():
    write("ir.mp4", [np.full((32, 64), level, np.uint8) for level in (40, 200)], 1)
    with session("ir.mp4") as viewer:
        viewer.show(time=1)
        assert int(viewer.ask("reading?x=0.5&y=0.5", time=0).split()[1]) == pytest.approx(40, abs=3)


def test_a_search_through_pictures_counts_the_videos_that_it_passes(monkeypatch):
    monkeypatch.setattr(bench, "SEARCH_SECONDS", -1)
    flat = np.full((32, 64), 60, np.uint8)
    with session() as viewer:
        viewer.drop(save("a_ir.png", flat)).drop(write("b_ir.mp4", [flat] * 3)).drop(save("c_ir.png", flat))
        stint = viewer.go("a_ir").ask("search?way=on")
        assert (stint["item"], stint["unsearched"]) == (viewer.items[2]["id"], 1)


def test_a_thermal_video_alone_and_dropped_videos():
    write("a_ir.mp4", bars(20, rows=TOP), 10), write("a_vis.mp4", bars(20, rows=BOTTOM), 10)
    with session(style="plain", method="max", align="stretch") as viewer:
        facts = viewer.drop("a_ir.mp4").show(time=1.2)
        assert facts["alone"] and numbers(facts) == (12, None)
        assert viewer.drop("a_vis.mp4").names == [("a_vis", 2)] and numbers(viewer.show(time=1.2)) == (12, 12)


def test_live_sources_show_the_present_and_keep_their_password(mediamtx):
    urls, sent = (mediamtx.url("ir"), mediamtx.url("vi")), [0]

    def thermal(number):
        sent[0] = number
        return bar(number // 3 % 60, TOP)

    playback = Playback(ir_options=("rtsp_transport=tcp", "user_agent=hunter2"))
    with (
        Publisher(urls[0], thermal) as camera,
        Publisher(urls[1], lambda _: bar(5, BOTTOM)),
        session(*urls, method="max", align="stretch", playback=playback) as viewer,
    ):
        wait_until(lambda: viewer.show().get("missing") == [])
        first = viewer.show()
        assert first["span"] is None and viewer.show(time=first["time"])["time"] == first["time"]
        # A page that stalls gets the present when it asks again, not what it missed.
        stalled_at = sent[0]
        wait_until(lambda: sent[0] > stalled_at + 60)
        assert 5 <= (numbers(viewer.show())[0] - stalled_at // 3) % 60 < 55
        assert "INFRARED_URL VISIBLE_URL" in first["command"]["line"] and "=tcp" in first["command"]["line"]
        camera.stop()
        wait_until(lambda: (facts := viewer.show())["missing"] == ["ir"] and facts["notes"])
        assert not any(b"hunter2" in answer for answer in viewer.heard)


def test_videos_whose_names_tell_nothing_pair_by_their_colour(small):
    for name, picture in (("one", small[0]), ("two", small[0]), ("three", shapes(1, (160, 120))[1])):
        write(f"{name}.mp4", [picture] * 3)
    with session() as viewer:
        assert viewer.drop("one.mp4", "two.mp4").names == [("one", 1), ("two", 1)]
        assert viewer.drop("three.mp4", "two.mp4").names[-1] == ("three", 2)
        assert "two.mp4 three.mp4" in viewer.show()["command"]["line"]


@pytest.mark.parametrize("style", ["fused", "people"])
def test_the_search_goes_to_the_moment_with_people(scene, style):
    pair = [image[::2, ::2] for image in scene]
    for name, picture in zip(("ir.mp4", "vi.mp4"), pair, strict=True):
        write(name, [picture if index == 5 else np.full_like(picture, 40) for index in range(8)], 2)
    with session("ir.mp4", "vi.mp4", align="stretch", style=style) as viewer:
        for way, start in (("on", 0), ("back", 3.5)):
            stint = {"seconds": start, "found": False, "ended": False}
            while not (stint["found"] or stint["ended"]):
                stint = viewer.ask(f"search?way={way}", time=stint["seconds"])
            assert stint["found"] and stint["seconds"] == 2.5
            assert viewer.show(time=2.5, people=True)["people"]
