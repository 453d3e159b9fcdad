"""A method's picture of the part that both cameras see, set into the visible's frame."""

import numpy as np

from nightfuse.alignment.overlay import Overlay
from nightfuse.imaging.planes import Planes, towards_colour
from nightfuse.methods.contract import Look, Method, takes_tint
from nightfuse.methods.tint import AMBER
from nightfuse.pipeline.seam import joined


def compose(
    method: Method,
    placed: np.ndarray,
    visible: np.ndarray,
    overlay: Overlay | None,
    *,
    crop: bool,
    tint: bool,
    look: Look | None = None,
) -> np.ndarray:
    """`placed` is the infrared over the overlay's window, or over all of `visible` if there is no overlay."""
    tint = tint and method.tinted is not None and takes_tint(visible)
    under = np.ascontiguousarray(visible[overlay.window]) if overlay else visible
    if stages := method.stages:
        fused = (stages.tinted if tint else stages.plain)(placed, under, look)
    else:
        fused = method(placed, under, tint=tint)
    if overlay is None:
        return fused
    if crop:
        return np.ascontiguousarray(fused[overlay.inner])
    if overlay.opacity is None:
        return fused
    if method.regrades:
        return joined(fused, placed, visible, overlay, tinted=tint)
    photo = visible.copy()
    overlay.paste(fused, photo)
    return photo


def compose_planes(
    method: Method,
    placed: np.ndarray,
    visible: Planes,
    overlay: Overlay | None,
    *,
    tint: bool,
    look: Look | None = None,
) -> Planes:
    """The same without RGB, for a method that has `stages`."""
    assert method.stages is not None
    luma, chroma = visible
    if not (tint and takes_tint(luma, chroma)):
        return Planes(compose(method, placed, luma, overlay, crop=False, tint=False, look=look), chroma)
    fused, shares = method.stages.layers(placed, luma[overlay.window] if overlay else luma, look)
    if overlay and overlay.opacity is not None:
        fused, shares = joined(fused, placed, luma, overlay, tinted=shares), overlay.spread(shares)
    return Planes(fused, towards_colour(chroma, AMBER, shares))
