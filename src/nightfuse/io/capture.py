"""Where and when a picture was taken, from its EXIF tags, or else its XMP."""

import math
import re
import warnings
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

warnings.filterwarnings("ignore", module=r"PIL\.TiffImagePlugin")  # its remarks on damaged tags
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)  # no pixel is decoded here

# As an attribute or an element, under any maker's prefix. Some of DJI's cameras write "Longtitude".
_XMP_PROPERTY = re.compile(
    rb"""[<\s][\w-]{1,32}:(?:gps|absolute)?(lat|long|alt|status)(?:t?itude)?(ref)?(?:>|\s*=\s*["'])([^<"']*)""",
    re.IGNORECASE,
)


class Capture(NamedTuple):
    taken: str | None = None  # ISO 8601; the camera's local time unless it has an offset
    latitude: float | None = None  # degrees north, WGS 84
    longitude: float | None = None  # degrees east
    altitude: float | None = None  # metres above sea level


def read_capture(*paths: Path) -> Capture:
    """That of the first file with a position, or else with a time. Damaged tags count as absent."""
    captures = [_read(path) for path in paths]
    return max(captures, key=lambda capture: (capture.latitude is not None, capture.taken is not None))


def _read(path: Path) -> Capture:
    try:
        with Image.open(path) as image:
            tags = Image.Image.getexif(image)  # a PNG's own method would decode all its pixels
            details, gps = tags.get_ifd(IFD.Exif), tags.get_ifd(IFD.GPSInfo)
            if not _position(gps) and _letter(gps.get(GPS.GPSStatus, "")) != "V":
                gps = _gps_in_xmp(image.info.get("xmp"))
    except Exception:  # Pillow's errors share no base class
        return Capture()
    return Capture(_time(details), *_position(gps))


def _gps_in_xmp(packet: object) -> dict[int, Any]:
    """As EXIF would hold it. Drones write signed degrees, and XMP's own schema `10,30.5N`."""
    properties = _XMP_PROPERTY.findall(packet) if isinstance(packet, bytes) else []
    found = {(name + ref).decode().lower(): text.decode("latin-1").strip() for name, ref, text in properties}
    if found.get("status", "").lower() in ("v", "invalid"):
        return {}
    gps: dict[int, Any] = {GPS.GPSAltitudeRef: int(found.get("altref") == "1")}
    for name, tag, side_tag, sides in (
        ("lat", GPS.GPSLatitude, GPS.GPSLatitudeRef, "NS"),
        ("long", GPS.GPSLongitude, GPS.GPSLongitudeRef, "EW"),
    ):
        if angle := re.fullmatch(rf"([+-]?)([\d.,]+)([{sides}]?)", found.get(name, "")):
            gps[tag], gps[side_tag] = angle[2].split(","), angle[3] or sides[angle[1] == "-"]
    with suppress(ValueError, ZeroDivisionError):
        metres, _, divisor = found.get("alt", "").partition("/")
        gps[GPS.GPSAltitude] = float(metres) / float(divisor or 1)
    return gps


def _time(details: dict[int, Any]) -> str | None:
    text, offset = (
        str(details.get(tag, "")).strip("\0 ") for tag in (Base.DateTimeOriginal, Base.OffsetTimeOriginal)
    )
    try:
        return datetime.fromisoformat(text.replace(":", "-", 2) + offset.strip(": ")).isoformat()
    except ValueError:
        return None


def _position(gps: dict[int, Any]) -> tuple[float | None, ...]:
    try:
        latitude = _degrees(gps[GPS.GPSLatitude], gps[GPS.GPSLatitudeRef], "NS")
        longitude = _degrees(gps[GPS.GPSLongitude], gps[GPS.GPSLongitudeRef], "EW")
        altitude = float(gps.get(GPS.GPSAltitude, math.nan))
    except KeyError, TypeError, ValueError:
        return ()
    # Without a fix, cameras write zeros, or call it void.
    if (
        not (abs(latitude) <= 90 and abs(longitude) <= 180)
        or latitude == longitude == 0
        or _letter(gps.get(GPS.GPSStatus, "")) == "V"
    ):
        return ()
    below_sea = gps.get(GPS.GPSAltitudeRef) in (1, b"\1")
    return latitude, longitude, (-altitude if below_sea else altitude) if math.isfinite(altitude) else None


def _degrees(sexagesimal: tuple[float, ...], side: str | bytes, sides: str) -> float:
    degrees = round(sum(float(part) / 60**place for place, part in enumerate(sexagesimal)), 8)
    return degrees * {sides[0]: 1, sides[1]: -1}[_letter(side)]


def _letter(value: str | bytes) -> str:
    return (value.decode("latin-1") if isinstance(value, bytes) else str(value))[:1].upper()
