"""Files of temperatures that say their unit, as GDAL and QGIS read it."""

import re
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from nightfuse.core.errors import NightfuseError
from nightfuse.core.files import write_bytes
from nightfuse.imaging.units import Unit
from nightfuse.io import decoders, grids

if TYPE_CHECKING:
    from nightfuse.io.metadata import Tags

TIFF_SUFFIXES = (".tif", ".tiff")
GDAL_METADATA, GDAL_NODATA = 42112, 42113
UNIT_NAMES = {"C": "degC", "F": "degF", "K": "K"}
_NAME = r"(?:deg(?:rees?)?[ _]?|[°º])?(C|F|K)(?:elsius|ahrenheit|elvin)?"
_BAND_UNIT = re.compile(rf'role="unittype">\s*{_NAME}\s*<', re.I)
_UNIT_LINE = re.compile(rf"(?:(?:temp\w*|units?|in)\W+)+{_NAME}\W*", re.I)  # "Unit: K", "Temperature (°C)"
_CELL_UNIT = re.compile(r"\d ?[°º\ufffd]?([CFK])\b")
LONGEST_UNIT_LINE = 64


def check_holds_degrees(path: Path) -> None:
    if path.suffix.lower() not in TIFF_SUFFIXES:
        raise NightfuseError(f"{path}: --save-degrees writes a float TIFF; name a .tif file")


def write_degrees(path: Path, degrees: np.ndarray, scale: str, carried: Tags | None = None) -> None:
    """NaN is no data."""
    import tifffile

    check_holds_degrees(path)
    unit = f'<Item name="UNITTYPE" sample="0" role="unittype">{UNIT_NAMES[scale]}</Item>'
    tags = {GDAL_METADATA: f"<GDALMetadata>{unit}</GDALMetadata>", GDAL_NODATA: "nan"}
    if carried:
        carried._replace(main=carried.main | tags).write(path, degrees)
        return
    buffer, extra = BytesIO(), [(code, "s", 0, text, True) for code, text in tags.items()]
    tifffile.imwrite(
        buffer, degrees, photometric="minisblack", compression="zlib", metadata=None, extratags=extra
    )
    write_bytes(path, buffer.getvalue())


def stated_unit(data: bytes) -> Unit | None:
    """That of a TIFF's band, or of a CSV's cells or unit line."""
    decoder = decoders.decoder_for(data)
    if decoder is None:
        return _unit_of_text(data[: grids.HEAD_BYTES])
    if decoder != "tiff":
        return None
    import tifffile

    with decoders.decoding(), tifffile.TiffFile(BytesIO(data)) as tiff:
        described = str(tiff.pages.first.tags.valueof(GDAL_METADATA))
    found = _BAND_UNIT.search(described)
    return (
        Unit(found[1].upper())
        if found and 'role="scale"' not in described and 'role="offset"' not in described
        else None
    )


def _unit_of_text(head: bytes) -> Unit | None:
    """A reading among the titles, such as the air's, says nothing of the cells."""
    scales: set[str] = set()
    for line in grids.as_text(head).replace("℃", "°C").replace("℉", "°F").splitlines():
        if len(cells := _CELL_UNIT.findall(line)) >= grids.MIN_COLUMNS:
            scales.update(cells)
        elif len(title := line.strip('#",; \t')) <= LONGEST_UNIT_LINE and (
            found := _UNIT_LINE.fullmatch(title)
        ):
            scales.add(found[1].upper())
    return Unit(scales.pop()) if len(scales) == 1 else None
