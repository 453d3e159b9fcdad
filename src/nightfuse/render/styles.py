"""The ways to draw a `Result`. A style is one function of it, and one entry here.

The commands load this for `--help`, so the functions are named and not imported.
"""

import pkgutil
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import numpy as np

    from nightfuse.pipeline.result import Result


class Style(NamedTuple):
    function: str  # `module:name` in this package
    shows_people: bool = False  # then a video's people are followed, so that they are drawn steadily
    shows_palette: bool = False
    shows_method: bool = True

    def draw(self, result: Result) -> np.ndarray:
        """With the legend and the marker, if they are asked for, and a notice if a camera is out."""
        picture, legend = _function(self.function)(result), result.settings.legend and self.shows_palette
        if legend or result.settings.hot_spot:
            picture = _function("legend:annotated")(picture, result, legend=legend)
        return _function("outage:marked")(picture, result.shot) if result.missing else picture


def _function(name: str) -> Callable[..., np.ndarray]:
    return pkgutil.resolve_name(f"nightfuse.render.{name}")


def style_of(result: Result) -> Style:
    """A thermal picture alone has nothing to be fused with, so by default it is shown as heat."""
    name, alone = result.settings.style, result.shot.visible is None and not result.missing
    return STYLES["heat" if name == DEFAULT_STYLE and alone else name]


def fused(result: Result) -> np.ndarray:
    """The method's picture."""
    return result.fuse(tint=True)


def plain(result: Result) -> np.ndarray:
    """The same in the visible's own colours, without any that stand for heat."""
    return result.fuse(tint=False)


DEFAULT_STYLE = "fused"
STYLES = {
    "fused": Style("styles:fused"),
    "plain": Style("styles:plain"),
    "heat": Style("heat:heat", shows_palette=True, shows_method=False),
    "people": Style("outlines:people", shows_people=True),
    "panels": Style("panels:panels", shows_palette=True),
}
