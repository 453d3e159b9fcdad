"""Thermal and visible pictures from the files that cameras write."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from nightfuse.core.errors import FalseColourError, NightfuseError, concerning, is_out_of_memory
from nightfuse.core.files import PathLike, read_bytes
from nightfuse.imaging.arrays import SWAPPED, as_infrared, looks_swapped
from nightfuse.imaging.degrees import Calibration
from nightfuse.imaging.falsecolour import PaletteReader
from nightfuse.imaging.geometry import Size
from nightfuse.imaging.shot import Shot, Sizes
from nightfuse.imaging.thermometer import Thermometer
from nightfuse.imaging.units import Unit, parse_distance, parse_emissivity, parse_reflected, parse_scale
from nightfuse.io import decoders, dji, exif, flir, grids
from nightfuse.io.images import SEQUENCE_SUFFIXES, decode_infrared, decode_photo
from nightfuse.io.temperatures import stated_unit


def read_thermal(
    path: PathLike,
    unit: str | None = None,
    *,
    ir_unit: str | None = None,
    emissivity: float | None = None,
    distance: float | None = None,
    reflected: float | str | None = None,
) -> np.ndarray:
    """A 2-D array in the file's own units: raw counts for radiometric JPEGs, else the stored values.

    With `unit` (C, F or K) it is float32 degrees, or an error where the file has none. The other arguments
    are the settings of those names.
    """
    given = (ir_unit, emissivity, distance, reflected)
    if unit is None and any(value is not None for value in given):
        raise NightfuseError('ir_unit, emissivity, distance and reflected are for degrees; give unit="C" too')
    shot = read_infrared(path)
    assert shot.ir is not None
    for note in shot.notes:
        warnings.warn(f"{path}: {note}", stacklevel=2)
    if unit is None:
        return shot.ir
    corrections = (
        None if emissivity is None else parse_emissivity(emissivity),
        None if distance is None else parse_distance(distance),
        None if reflected is None else parse_reflected(reflected, unit),
    )
    stated = None if ir_unit is None else Unit.parse(ir_unit)
    with concerning(path):
        return Thermometer.of(shot.ir, shot.calibration, stated, *corrections).read(
            shot.ir, parse_scale(unit)
        )


def read_infrared(path: PathLike, palettes: PaletteReader | None = None) -> Shot:
    """A thermal file as a shot without a visible, whether or not there is a photo inside."""
    with _reading(path) as data:
        return thermal_shot(data, flir.parse(data), Path(path), palettes or PaletteReader())


def thermal_shot(data: bytes, radiometric: flir.FlirFile | None, path: Path, palettes: PaletteReader) -> Shot:
    calibration: Calibration | None
    if radiometric:
        ir, calibration = radiometric.counts(), radiometric.calibration()
    elif (counts := dji.parse(data)) is not None:
        ir, calibration = counts, dji.CALIBRATION
    elif not data or decoders.decoder_for(data):
        ir, calibration = decode_infrared(data, palettes), stated_unit(data)
    elif grids.begins_as_grid(data):
        ir, calibration = as_infrared(grids.decode(data)), stated_unit(data)
    else:
        raise NightfuseError(f"{decoders.UNKNOWN}, nor a grid of temperatures")
    return Shot(
        ir, None, calibration=calibration, files=(path,), notes=palettes.notes, palette=palettes.palette
    )


def read_visible(path: PathLike) -> np.ndarray:
    """uint8 RGB or grey. For a FLIR radiometric picture, the photo inside it."""
    with _reading(path) as data:
        radiometric = flir.parse(data)
        return _photo_inside(radiometric) if radiometric else decode_photo(data)


def read_shot(ir: PathLike, visible: PathLike | None = None, *, thermal_alone: bool = True) -> Shot:
    """Both halves of a pair. With one file, or the same one twice, the photo is the one inside it.

    A single file with no photo inside is a shot with no visible, or without `thermal_alone` an error.
    """
    if visible is None or visible == ir:
        with _reading(ir) as data:
            radiometric = flir.parse(data)
            if radiometric and (radiometric.has_photo or not thermal_alone):
                shot = thermal_shot(data, radiometric, Path(ir), PaletteReader())
                photo = _photo_inside(radiometric)
                assert shot.ir is not None
                return replace(shot, visible=photo, placement=radiometric.placement(shot.ir, photo))
            if thermal_alone and (radiometric or visible is None):
                return thermal_shot(data, radiometric, Path(ir), PaletteReader())
    if visible is None:
        raise NightfuseError(f"{ir}: has no photo inside; name the visible picture too")
    try:
        return replace(read_infrared(ir), visible=read_visible(visible), files=(Path(visible), Path(ir)))
    except FalseColourError as error:
        if looks_swapped(error, read_visible(visible)):
            raise FalseColourError(f"{ir} and {visible}: {SWAPPED}") from None
        raise


def stated_sizes(ir_path: Path, visible_path: Path) -> Sizes:
    """The sizes in both headers: enough to sort a folder by rig without decoding it."""
    return _stated_size(ir_path), _stated_size(visible_path)


def _stated_size(path: Path) -> Size:
    try:
        with path.open("rb") as file:
            header = decoders.read_header(file)
    except OSError, NightfuseError:  # text has no header, and faults are reported when the file is read
        return -1, -1
    return exif.turn_size(header.size, header.orientation)


@contextmanager
def _reading(path: PathLike) -> Iterator[bytes]:
    """The file's bytes. Errors name it."""
    try:
        # A recording is only named, and may be over the limit on a file's size.
        recording = str(path).lower().endswith(tuple(SEQUENCE_SUFFIXES))
        data = read_bytes(path, first=decoders.SIGNATURE_BYTES if recording else -1)
        with concerning(path):
            flir.refuse_sequence(data)
            yield data
    except (MemoryError, cv2.error) as error:
        if not is_out_of_memory(error):
            raise
        raise NightfuseError(f"{path}: {decoders.OUT_OF_MEMORY}") from error


def _photo_inside(radiometric: flir.FlirFile) -> np.ndarray:
    photo = radiometric.photo()
    if photo is None:
        raise NightfuseError("this FLIR picture has no photo inside; name a separate visible picture")
    return photo
