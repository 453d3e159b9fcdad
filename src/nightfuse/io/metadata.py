"""A capture's time, position and pose, carried from a camera's file to a picture made from it.

Only listed tags travel. So nothing that describes the old pixels does: no thumbnail, raw data or maker note.
"""

from collections.abc import Sequence
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple
from xml.parsers.expat import ExpatError

import numpy as np
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base
from PIL.PngImagePlugin import PngInfo

from nightfuse.core.errors import NightfuseError
from nightfuse.core.files import read_bytes, write_bytes
from nightfuse.imaging.geometry import Size, size_of
from nightfuse.io import capture, decoders  # noqa: F401 (the first quietens Pillow about damaged tags)
from nightfuse.io.xmp import pose_in

FORMATS = {".jpg": "JPEG", ".jpeg": "JPEG", ".png": "PNG", ".tif": "TIFF", ".tiff": "TIFF", ".webp": "WEBP"}
LONGEST_SIDES = {"JPEG": 65500, "WEBP": 16383}
MAIN_TAGS = (Base.Make, Base.Model, Base.DateTime, Base.Artist, Base.Copyright)
TIME_TAGS = (
    *(Base.DateTimeOriginal, Base.OffsetTimeOriginal, Base.SubsecTimeOriginal),
    *(Base.DateTimeDigitized, Base.OffsetTimeDigitized, Base.SubsecTimeDigitized, Base.OffsetTime),
)
LENS_TAGS = (Base.FocalLength, Base.FocalLengthIn35mmFilm, Base.DigitalZoomRatio)
# What the EXIF standard demands of every file.
REQUIRED_MAIN: dict[int, Any] = {
    Base.XResolution: 72.0,
    Base.YResolution: 72.0,
    Base.ResolutionUnit: 2,
    Base.Orientation: 1,
}
REQUIRED_DETAILS: dict[int, Any] = {
    Base.ExifVersion: b"0232",
    Base.FlashPixVersion: b"0100",
    Base.ColorSpace: 1,
}
REQUIRED_GPS: dict[int, Any] = {GPS.GPSVersionID: b"\2\3\0\0"}
CENTRED = 1  # a JPEG's chroma
UNREADABLE = "the {} of {} cannot be read, so the output may lack its time, position or pose"


class Tags(NamedTuple):
    main: dict[int, Any]
    details: dict[int, Any]
    gps: dict[int, Any]
    xmp: bytes = b""
    notes: tuple[str, ...] = ()  # on what could not be read

    def write(self, path: Path, image: np.ndarray) -> None:
        """A picture with these tags."""
        kind = FORMATS[path.suffix.lower()]
        if max(image.shape) > LONGEST_SIDES.get(kind, np.inf):
            raise NightfuseError(f"{path}: the picture is too large for the {path.suffix} format")
        exif = self._exif(kind, size_of(image))
        try:
            block = exif.tobytes()
        except Exception as error:  # a tag of the wrong type
            raise NightfuseError(
                f"{path}: the input's EXIF tags are damaged; leave --keep-metadata out"
            ) from error
        buffer = BytesIO()
        # From `block`, Pillow's TIFF writer would read the text again, and keep only ASCII.
        tags: dict[str, Any] = {"tiffinfo": dict(exif)} if kind == "TIFF" else {"exif": block}
        Image.fromarray(image).save(buffer, kind, **tags, **self._options(kind))
        write_bytes(path, buffer.getvalue())

    def _exif(self, kind: str, size: Size) -> Image.Exif:
        exif = Image.Exif()
        exif.update(_as_stored(self.main) | REQUIRED_MAIN)
        details: dict[int, Any] = {Base.ExifImageWidth: size[0], Base.ExifImageHeight: size[1]}
        if kind == "JPEG":
            exif[Base.YCbCrPositioning] = CENTRED
        exif[IFD.Exif] = self.details | details | REQUIRED_DETAILS
        if self.gps:
            exif[IFD.GPSInfo] = REQUIRED_GPS | self.gps
        if kind == "TIFF" and self.xmp:
            exif[Base.XMLPacket] = self.xmp
        return exif

    def _options(self, kind: str) -> dict[str, Any]:
        if kind == "JPEG":
            return {"xmp": self.xmp, "quality": 95}
        if kind == "WEBP":
            return {"xmp": self.xmp, "lossless": True, "method": 0}
        if kind == "PNG":
            chunks = PngInfo()
            if self.xmp:
                chunks.add_itxt("XML:com.adobe.xmp", self.xmp.decode())
            return {"pnginfo": chunks, "compress_level": 1}
        return {}


def _as_stored(tags: dict[int, Any]) -> dict[int, Any]:
    """Pillow reads text as Latin-1, whatever it is, but writes only ASCII unless it is given bytes."""
    return {
        tag: value.encode("latin-1", "replace") if isinstance(value, str) and not value.isascii() else value
        for tag, value in tags.items()
    }


def check_carries_metadata(path: Path) -> None:
    if path.suffix.lower() not in FORMATS:
        raise NightfuseError(f"{path}: cannot hold metadata; with --keep-metadata use {', '.join(FORMATS)}")


def gather_tags(sources: Sequence[Path], *, with_lens: bool) -> Tags:
    """Each kind of fact comes from the first source that has it, and the lens's only from the very first."""
    found = [_read(path) for path in sources] or [Tags({}, {}, {})]
    timed = next((each.details for each in found if Base.DateTimeOriginal in each.details), {})
    details: dict[int, Any] = {tag: timed[tag] for tag in TIME_TAGS if tag in timed}
    details |= {tag: found[0].details[tag] for tag in LENS_TAGS if with_lens and tag in found[0].details}
    return Tags(
        next((each.main for each in found if each.main), {}),
        details,
        max((each.gps for each in found), key=lambda gps: (GPS.GPSLatitude in gps, len(gps) > 1)),
        next((each.xmp for each in found if each.xmp), b""),
        tuple(note for each in found for note in each.notes),
    )


def _read(path: Path) -> Tags:
    data = read_bytes(path)
    try:
        tags, packet = _blocks(data)
        main: dict[int, Any] = {tag: tags[tag] for tag in MAIN_TAGS if tag in tags}
        details, gps = dict(tags.get_ifd(IFD.Exif)), dict(tags.get_ifd(IFD.GPSInfo))
    except Exception:  # Pillow's errors share no base class
        return Tags({}, {}, {}, notes=(UNREADABLE.format("metadata", path),))
    # A position has tags up to 31; FLIR's AX8 points at another directory in its place.
    gps = gps if max(gps, default=0) < 32 else {}
    try:
        return Tags(main, details, gps, pose_in(packet if isinstance(packet, bytes) else b""))
    except ValueError, ExpatError, RecursionError:
        return Tags(main, details, gps, notes=(UNREADABLE.format("XMP", path),))


def _blocks(data: bytes) -> tuple[Image.Exif, object]:
    """The EXIF and the XMP."""
    decoder, tags = decoders.decoder_for(data), Image.Exif()
    if decoder in (None, "npy", "netpbm"):
        return tags, None
    if decoder == "heif":
        import pi_heif

        info = pi_heif.open_heif(data).info
        tags.load(info.get("exif") or b"")
        return tags, info.get("xmp")
    if decoder == "tiff" and data[2:4] in (b"*\0", b"\0*"):  # Pillow does not open every type of sample
        tags.load(data)
        return tags, tags.get(Base.XMLPacket)
    image = Image.open(BytesIO(data))
    return image.getexif(), image.info.get("xmp")
