"""An ONNX file as a method, whichever kind of graph it holds."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from nightfuse.core.errors import NightfuseError
from nightfuse.core.wording import counted
from nightfuse.imaging.color import to_luma, to_rgb
from nightfuse.methods.contract import Method, in_colour
from nightfuse.methods.interface import WANTED, possible_interfaces
from nightfuse.methods.luma import FusedLuma
from nightfuse.methods.maps import TINT_OUTPUT, WeightMaps
from nightfuse.methods.spec import Kind, MethodSpec
from nightfuse.runtime.metadata import INFRARED_INPUT
from nightfuse.runtime.session import Graph

UNSTACKING = (
    "If it takes the cameras stacked, export it from a module whose forward(ir, visible) "
    "returns net(torch.cat([ir, visible], 1)), in the order that it was trained on"
)


def load_model(path: Path, threads: int | None = None) -> Method:
    graph = Graph(path, threads)
    return _RUNNERS[checked_spec(graph).kind](graph)


def checked_spec(graph: Graph) -> MethodSpec:
    """Refuses a graph of a kind that does not fuse, or with too many or too few inputs and outputs."""
    spec = MethodSpec.of_model(graph.path, graph.metadata)
    # Our own graphs may give their scene-wide statistics as well.
    if len(graph.inputs) != 2 or (len(graph.outputs) != 1 and not graph.metadata):
        counts = f"{counted(len(graph.inputs), 'input')} and {counted(len(graph.outputs), 'output')}"
        remedy = f". {UNSTACKING}" if len(graph.inputs) == 1 else ""
        raise NightfuseError(f"{graph.path}: has {counts}; {WANTED}{remedy}")
    return spec


def order_note(path: Path) -> str | None:
    """For a graph that in no way tells which input takes which camera."""
    graph = Graph(path, 1)
    if checked_spec(graph).kind is not Kind.LUMA or "kind" in graph.metadata:
        return None
    interface = next(possible_interfaces(graph))
    if not interface.order_is_assumed:
        return None
    return (
        f"{path}: its first input, {interface.ir.name!r}, is given the infrared; to choose, name the inputs "
        f"ir and visible, or state {INFRARED_INPUT} in its metadata"
    )


def _weight_maps(graph: Graph) -> Method:
    maps = WeightMaps(graph)
    if TINT_OUTPUT not in graph.outputs:
        return Method(maps.plain, regrades=True)
    return Method(maps.plain, maps.tinted, regrades=True, stages=maps)


def _whole_pipeline(graph: Graph) -> Method:
    def whole(ir: np.ndarray, visible: np.ndarray) -> np.ndarray:
        fused = graph.run(ir, to_rgb(visible))
        return fused if visible.ndim == 3 else to_luma(fused)

    if not graph.metadata.get("tint"):
        return Method(whole, regrades=graph.metadata.get("method") == "swift")
    # Such a graph leaves a visible of one channel untinted.
    return Method(in_colour(lambda ir, luma: graph.run(ir, luma[..., None])[..., 0]), whole, regrades=True)


_RUNNERS: dict[Kind, Callable[[Graph], Method]] = {
    Kind.LUMA: lambda graph: Method(FusedLuma(graph)),
    Kind.MAPS: _weight_maps,
    Kind.PIPELINE: _whole_pipeline,
}
