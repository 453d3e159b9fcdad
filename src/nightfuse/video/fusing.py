"""Footage to a video: frames go through a `Run`, and its pictures to the outputs. The stages overlap."""

from contextlib import nullcontext
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

from nightfuse.core.destinations import STANDARD_OUTPUT, Destination
from nightfuse.core.progress import SILENT, Progress
from nightfuse.pipeline.settings import Settings
from nightfuse.video.footage import Footage, open_footage
from nightfuse.video.outputs.base import Session
from nightfuse.video.outputs.group import Outputs, check_destinations
from nightfuse.video.outputs.pipe import standard_output
from nightfuse.video.recorded import Video
from nightfuse.video.run import Run
from nightfuse.video.sound import first_soundtrack
from nightfuse.video.writer import VideoWriter


class Outcome(NamedTuple):
    frames: int
    seconds: float  # of video
    interrupted: bool
    names: list[str]  # of the outputs that worked to the end, safe to show


def draw(run: Run, writer: VideoWriter) -> None:
    pictures = run.each(lambda result: result.planes() if result.shot.chroma else result.picture, drawn=True)
    for result, picture in pictures:
        assert result.shot.time is not None
        writer.write(result.shot.time, picture)


def fuse_video(
    settings: Settings,
    footage: Footage,
    *outputs: Destination,
    seconds: float | None = None,
    segment: Fraction | None = None,
    overwrite: bool = False,
    whole: bool = False,
    progress: Progress = SILENT,
) -> Outcome:
    """Stops after `seconds`, at the end of a recording, or on Ctrl-C; each leaves a playable file.

    With `whole`, Ctrl-C is passed on instead, and the output stays as it was.
    """
    check_destinations(outputs, footage, segment=segment, overwrite=overwrite)
    with (
        standard_output() if STANDARD_OUTPUT in outputs else nullcontext(1) as pipe,
        Run(settings, footage, seconds=seconds, planar=True, progress=progress) as run,
    ):
        sound = first_soundtrack(_recordings(footage), progress)
        session = Session(footage.live, progress, lambda: run.interrupted, sound)
        with Outputs(outputs, session, pipe=pipe, segment=segment, overwrite=overwrite) as opened:
            writer = VideoWriter(opened.send, footage.rate, progress, live=opened.real_time, segment=segment)
            draw(run, writer)
            if whole and run.interrupted:
                raise KeyboardInterrupt
            writer.flush()
    return Outcome(run.frames, float(run.time + 1 / footage.rate), run.cut_short, opened.working)


def fuse_video_files(
    settings: Settings, ir: Path, visible: Path, output: Path, *, progress: Progress = SILENT
) -> None:
    """For a folder's run, which has claimed `output` and would take a part for the whole."""
    footage = open_footage(str(ir), str(visible), progress=progress)
    fuse_video(settings, footage, output, overwrite=True, whole=True, progress=progress)


def _recordings(footage: Footage) -> list[tuple[Video, Fraction]]:
    """Those whose sound may be used, the visible first, each with the time at which it starts."""
    starts = [(footage.visible, Fraction(0)), (footage.ir, footage.timeline().offset)]
    return [(source, start) for source, start in starts if isinstance(source, Video) and not footage.live]
