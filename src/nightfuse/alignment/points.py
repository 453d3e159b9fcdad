"""An alignment from hand-picked point pairs."""

import csv
import re
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import ArrayLike

from nightfuse.alignment.transform import Alignment, project
from nightfuse.core.errors import AlignmentError, NightfuseError
from nightfuse.core.files import read_bytes
from nightfuse.imaging.geometry import Size, size_text

COLUMNS = ("ir_x", "ir_y", "visible_x", "visible_y")
CLICK_ERROR = 0.004  # of the infrared's diagonal; a fit this close needs no freer model
WORST_ERROR = 0.03  # more is a wrong click, not a shaky hand or parallax
LEAST_SPAN = 0.05  # of the picture; between closer points a one-pixel slip moves the corners by dozens
LEAST_BREADTH = 0.1  # of the points' length; nearly in a line, they say nothing of shear


def from_points(points: ArrayLike, ir_size: Size, visible_size: Size) -> Alignment:
    """Rows of `COLUMNS`. Takes the simplest model that fits: similarity, affine, then perspective."""
    table = np.asarray(points, float)
    if table.ndim != 2 or table.shape[1] != 4 or len(table) < 2 or not np.isfinite(table).all():
        raise NightfuseError(f"give at least two point pairs, each as {', '.join(COLUMNS)}")
    ir, visible = table[:, :2], table[:, 2:]
    for name, where, size in (("infrared", ir, ir_size), ("visible", visible, visible_size)):
        if (outside := ((where < -1) | (where > size)).any(axis=1)).any():
            raise NightfuseError(f"point {outside.argmax() + 1} lies outside the {size_text(size)} {name}")
        if np.ptp(where, axis=0).max() < LEAST_SPAN * max(size):
            raise NightfuseError(f"the {name} points lie too close together; spread them over the picture")

    fits = [_similarity(ir, visible)]
    breadth = np.linalg.svd(ir - ir.mean(axis=0), compute_uv=False)
    # A freer model needs one pair more than it has unknowns for, or a slip of the hand would fit exactly.
    if len(table) >= 4 and breadth[1] > LEAST_BREADTH * breadth[0]:
        fits.append(np.vstack([np.linalg.lstsq(np.c_[ir, np.ones(len(ir))], visible)[0].T, [0, 0, 1]]))
        if len(table) >= 5 and (perspective := cv2.findHomography(ir, visible)[0]) is not None:
            fits.append(perspective)
    errors = [np.linalg.norm(project(np.linalg.pinv(fit), visible) - ir, axis=1) for fit in fits]
    diagonal = np.hypot(*ir_size)
    best = min(range(len(fits)), key=lambda index: max(errors[index].mean(), CLICK_ERROR * diagonal))
    if (worst := errors[best].max()) > WORST_ERROR * diagonal:
        raise AlignmentError(
            f"the points disagree: pair {errors[best].argmax() + 1} is "
            f"{worst:.0f} infrared pixels from the best fit"
        )
    return Alignment(fits[best], ir_size, visible_size, round(1 - worst / (2 * WORST_ERROR * diagonal), 3))


def _similarity(ir: np.ndarray, visible: np.ndarray) -> np.ndarray:
    source, target = ir @ [1, 1j], visible @ [1, 1j]
    turn, shift = np.linalg.lstsq(np.c_[source, np.ones(len(ir))], target)[0]
    return np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag], [0, 0, 1]])


def read_points(path: Path) -> list[list[float]]:
    """Four numbers a line, between commas, semicolons, tabs or spaces. A header may name their order."""
    points: list[list[float]] = []
    header: list[str] = []
    for number, line in enumerate(read_bytes(path).decode("utf-8-sig", "replace").splitlines(), 1):
        try:
            cells = _cells(line)
            names = [re.sub(r"[\W_]+", "_", cell.lower()) for cell in cells]
            filled = list(filter(None, cells))
            title = len(filled) == 1 and not filled[0][0].isdigit()
            units = header and not re.search(r"\d", line)
            if set(COLUMNS) <= set(names):
                header = names
            elif filled and (points or not (title or units)):
                points.append(_point(cells, header))
        except ValueError, csv.Error:
            raise NightfuseError(
                f"{path}, line {number}: expected UTF-8 text with four plain numbers, "
                f"or the header {','.join(COLUMNS)}; found {line.strip()[:60]!r}"
            ) from None
    return points


def _cells(line: str) -> list[str]:
    line = re.sub(r"#(?![A-Z/]{3}).*", "", line)  # a comment, but not a spreadsheet's #N/A
    delimiter = next((mark for mark in ";\t," if mark in line), " ")
    return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])]


def _point(cells: list[str], header: list[str]) -> list[float]:
    names, filled = list(filter(None, header)) or list(COLUMNS), list(filter(None, cells))
    # Where commas separate, a further cell may be half of a number such as 1,400.
    if len(filled) > max(len(header), len(names)):
        raise ValueError
    row = dict(zip(header, cells, strict=False))
    if len(cells) != len(header) and len(filled) == len(names):  # empty columns that the header lacks
        row = dict(zip(names, filled, strict=True))
    chosen = [row.get(column, "") for column in COLUMNS]
    point = [float(cell.replace(",", ".")) for cell in chosen]
    if not np.isfinite(point).all() or any(re.fullmatch(r"\d+,\d{3}", cell) for cell in chosen):
        raise ValueError
    return point
