"""What a file told about its values, joined with what the user says."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nightfuse.core.errors import NightfuseError
from nightfuse.imaging.degrees import Calibration, NoDegrees, Planck
from nightfuse.imaging.nodata import find_holes
from nightfuse.imaging.units import Temperature, Unit, from_kelvin

EIGHT_BITS = NoDegrees(
    "an 8-bit or false-colour picture holds no degrees; use the camera's radiometric file, "
    "or export a float TIFF or CSV of temperatures and give its unit with --ir-unit"
)
UNIT_UNKNOWN = NoDegrees(
    "the infrared does not say what unit it is in, so it has no degrees; if its values are temperatures, "
    "give --ir-unit (ir_unit in Python), such as C, K or 0.01K"
)
ONLY_FOR_FLIR = (
    "emissivity, distance and reflected temperature correct the counts of a FLIR radiometric picture; "
    "for other files, set them in the program that exports the temperatures"
)
NO_SOLUTION = (
    "with this --emissivity, --reflected and --distance, the surroundings alone would give more than the "
    "camera counted, so there are no degrees; raise the emissivity or lower the reflected temperature"
)
COLDEST_SCENE = 150  # kelvin; even a clear polar sky reads warmer
GLANCE_SIDE = 32  # pixels


class Thermometer(NamedTuple):
    calibration: Calibration

    @classmethod
    def of(
        cls,
        ir: np.ndarray,
        told: Calibration | None,
        ir_unit: Unit | None = None,
        emissivity: float | None = None,
        distance: float | None = None,
        reflected: Temperature | None = None,
    ) -> Thermometer:
        """`ir_unit` is for files that do not say. A choice that cannot be honoured is an error."""
        if isinstance(told, Unit) and ir_unit not in (None, told):
            raise NightfuseError(
                f"the infrared says that it is in {told}, not {ir_unit}; leave --ir-unit out"
            )
        calibration = told or (EIGHT_BITS if ir.dtype.itemsize == 1 else ir_unit or UNIT_UNKNOWN)
        given = {"emissivity": emissivity, "distance": distance, "reflected": reflected and reflected.kelvin}
        changes = {name: value for name, value in given.items() if value is not None}
        if isinstance(calibration, Planck):
            corrected = replace(calibration, **changes)
            if changes and np.isnan(corrected.kelvin(np.asarray(_glance(ir), np.float64))).mean() > 0.5:
                raise NightfuseError(NO_SOLUTION)
            return cls(corrected)
        if isinstance(calibration, NoDegrees) and calibration is not UNIT_UNKNOWN and (ir_unit or changes):
            raise NightfuseError(calibration.why)
        if changes:
            raise NightfuseError(ONLY_FOR_FLIR)
        if ir_unit and not told:
            _check_unit(ir, ir_unit)
        return cls(calibration)

    @property
    def has_degrees(self) -> bool:
        return not isinstance(self.calibration, NoDegrees)

    @property
    def converts_counts(self) -> bool:
        """Whether it has degrees, but the file's own values are something else."""
        return self.calibration.step != 1 if isinstance(self.calibration, Unit) else self.has_degrees

    def require_degrees(self) -> Planck | Unit:
        if isinstance(self.calibration, NoDegrees):
            raise NightfuseError(self.calibration.why)
        return self.calibration

    def convert(self, values: np.ndarray, scale: str) -> np.ndarray:
        with np.errstate(over="ignore", invalid="ignore"):  # markers of no data
            kelvin = self.require_degrees().kelvin(np.asarray(values, np.float64))
            return from_kelvin(kelvin, scale).astype(np.float32)

    def read(self, ir: np.ndarray, scale: str | None) -> np.ndarray:
        """float32, NaN where there is no data: in degrees on `scale`, or without one in the file's units."""
        with np.errstate(over="ignore"):
            values = self.convert(ir, scale) if scale else np.array(ir, np.float32)
        if (holes := find_holes(ir)) is not None:
            values[holes] = np.nan
        return values


def _glance(ir: np.ndarray) -> np.ndarray:
    return ir[:: len(ir) // GLANCE_SIDE + 1, :: ir.shape[1] // GLANCE_SIDE + 1]


def _check_unit(ir: np.ndarray, unit: Unit) -> None:
    values = Thermometer(unit).read(_glance(ir), None)
    values = values[np.isfinite(values)]
    if not values.size or values.min() == values.max():  # a blank picture proves nothing
        return
    usual = float(np.median(values[values != 0]))
    if unit.kelvin(usual) < COLDEST_SCENE:
        raise NightfuseError(
            f"the infrared cannot be in {unit}: its usual value of {usual:g} would be "
            f"{from_kelvin(unit.kelvin(usual), 'C'):.0f} °C; give another --ir-unit"
        )
