"""Whether pictures bear out a transform that was not solved from them alone."""

import math
from collections.abc import Sequence
from enum import Enum, auto

import cv2
import numpy as np

from nightfuse.alignment.evidence import Fields, likely_marks, peak
from nightfuse.alignment.fields import Views
from nightfuse.alignment.glimpse import Glimpse, views_of
from nightfuse.alignment.refine import Fit, Level
from nightfuse.alignment.rough import MIDDLE_PIXELS
from nightfuse.alignment.search import distance
from nightfuse.alignment.solve import solve
from nightfuse.alignment.transform import Alignment, centre_of, similarity, translation
from nightfuse.core.errors import AlignmentError
from nightfuse.imaging.geometry import size_of

GLANCE_PIXELS = 120 * 90  # the fewest at which another zoom shows
# A glance and, where that leaves a doubt, a closer look: the pixels, and the prominence that confirms.
# It is less than the search asks, since chance has only a few shifts to choose from.
LOOKS = ((GLANCE_PIXELS, 5.5), (MIDDLE_PIXELS, 4.3))
MOST_MARKED = 0.75  # of the frame; more than the search leaves out, since a doubt here costs only time
OTHER_ZOOM = 1.08  # this and its inverse are tried too, for another zoom still agrees around one point
# An edge changes the brightness by this much, in the logarithm, from one pixel of the glance to the next.
# A picture with less than this share of edges is bare.
EDGE_STEP, LEAST_EDGES = 0.04, 0.01

# Distances between transforms, as shares of the diagonal.
ANOTHER_RIG = 0.02  # further than parallax moves a whole frame
ANOTHER_ZOOM = 0.04  # further than a weak match is ever off
GROSSLY_OFF = 0.045  # a zoom of 1.1, or a turn of 5°: twice the worst in data sets that are called registered
SURE = 0.8  # the confidence of a match that is not weak
GROSS_CONFIDENCE = 0.65  # more than a mere pass, to overrule files that claim to be aligned


class Verdict(Enum):
    FITS = auto()  # the pictures confirm the transform
    UNKNOWN = auto()  # too dark or bare to tell
    DOUBTFUL = auto()  # both have plenty of structure, and it does not agree


def verdict(glimpse: Glimpse, alignment: Alignment) -> Verdict:
    """A check of one pair in a few milliseconds. Only `rival` can tell whether a doubt is founded."""
    if not glimpse.searchable:
        return Verdict.UNKNOWN
    alignment = alignment.for_sizes(*glimpse.sizes)
    for pixels, needed in LOOKS:
        ir, visible = views_of([glimpse.reduced(pixels)])
        fields = Level(ir, visible, pixels).fields(Fit(alignment.matrix, alignment.distortion))
        if _confirms(*fields, needed):
            return Verdict.FITS
        if _is_bare(ir) or _is_bare(visible):
            return Verdict.UNKNOWN
    return Verdict.DOUBTFUL


def rival(glimpses: Sequence[Glimpse], alignment: Alignment, *, gross: bool = False) -> Alignment | None:
    """Another transform that these pictures surely have, by the full search; `gross` asks for one far off."""
    try:
        own = solve(glimpses)
    except AlignmentError:
        return None
    apart = distance(own.matrix, alignment.for_sizes(own.ir_size, own.visible_size).matrix, own.ir_size)
    if gross:
        return own if own.confidence > GROSS_CONFIDENCE and apart > GROSSLY_OFF else None
    return own if apart > (ANOTHER_RIG if own.confidence > SURE else ANOTHER_ZOOM) else None


def _confirms(ours: Fields, theirs: Fields, needed: float) -> bool:
    size = size_of(ours[0])
    near, here = ANOTHER_RIG * math.hypot(*size), peak(ours, theirs)
    whole = ours
    # A peak far off may be marks over a scene that fits, or the scene under marks that do. So both are tried.
    for _ in range(1 if math.hypot(*here.shift) <= near else 2):
        marks = likely_marks(whole, _moved(theirs, translation(*here.shift)), MOST_MARKED)
        ours = [cv2.copyTo(field, 1 - marks) for field in ours]
        here = peak(ours, theirs)
    if here.prominence < needed or math.hypot(*here.shift) > near:
        return False
    zooms = (similarity(centre_of(size), centre_of(size), zoom) for zoom in (OTHER_ZOOM, 1 / OTHER_ZOOM))
    return all(peak(ours, _moved(theirs, zoom)).prominence < here.prominence for zoom in zooms)


def _moved(fields: Fields, matrix: np.ndarray) -> Fields:
    return [cv2.warpAffine(field, matrix[:2], size_of(field)) for field in fields]


def _is_bare(camera: Views) -> bool:
    (image,) = camera.at(camera.scaled(math.sqrt(GLANCE_PIXELS / math.prod(camera.size))))
    return bool(np.mean(np.hypot(*np.gradient(image)) > EDGE_STEP) < LEAST_EDGES)
