"""A result as a file: its picture or its degrees, with the capture's metadata on request."""

from pathlib import Path
from typing import TYPE_CHECKING

from nightfuse.core.errors import NightfuseError
from nightfuse.imaging.geometry import Size, size_of
from nightfuse.imaging.shot import Shot
from nightfuse.io.images import check_image_suffix, write_image
from nightfuse.io.temperatures import check_holds_degrees, write_degrees
from nightfuse.pipeline.settings import Settings

if TYPE_CHECKING:
    from nightfuse.io.metadata import Tags
    from nightfuse.pipeline.result import Result


def check_format(path: Path, settings: Settings) -> None:
    """Refuse a type of file that cannot hold what is asked for."""
    (check_holds_degrees if settings.save_degrees else check_image_suffix)(path)
    if settings.keep_metadata:
        from nightfuse.io.metadata import check_carries_metadata

        check_carries_metadata(path)


def check_for_video(settings: Settings) -> None:
    if chosen := settings.differences(Settings(), "file"):
        raise NightfuseError(f"{chosen[0]} is for pictures, not for video")


def save(result: Result, path: Path) -> tuple[str, ...]:
    """Returns notes."""
    settings = result.settings
    check_format(path, settings)
    frame = settings.save_degrees
    pixels = result.degrees(aligned=frame == "aligned") if frame else result.picture
    tags = (
        _tags(result.shot, size_of(pixels), unaligned=frame == "unaligned")
        if settings.keep_metadata
        else None
    )
    if frame:
        write_degrees(path, pixels, settings.shown_scale, tags)
    elif tags:
        tags.write(path, pixels)
    else:
        write_image(path, pixels)
    return tags.notes if tags else ()


def _tags(shot: Shot, size: Size, *, unaligned: bool) -> Tags:
    """The file of the camera in whose frame the output lies is asked first."""
    from nightfuse.io.metadata import gather_tags

    if unaligned or shot.visible is None:
        files, view = shot.files[::-1], shot.ir
    else:  # a FLIR file tells only of its thermal lens, and not of the photo's inside it
        files, view = shot.files, shot.visible if len(shot.files) > 1 else None
    # A focal length is true only of the lens's whole view.
    return gather_tags(files, with_lens=view is not None and size_of(view) == size)
