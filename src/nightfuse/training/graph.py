"""A trained network as the ONNX graph that users run."""

import logging
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

import onnx
import torch
from torch import Tensor, nn

from nightfuse.core.files import write_bytes
from nightfuse.methods.spec import Kind
from nightfuse.people import cells
from nightfuse.runtime.metadata import CONTEXT_INPUT, CONTEXT_OUTPUT, OPSET, model_properties
from nightfuse.training.checkpoint import Record
from nightfuse.training.networks.layers import SceneWide


class _Sharing(nn.Module):
    """Gives out the scene-wide statistics after the `outputs`, and takes them in where they are not NaN."""

    def __init__(
        self, network: nn.Module, outputs: Callable[[Any, Tensor, Tensor], Iterable[Tensor]]
    ) -> None:
        super().__init__()
        self.network, self.outputs = network, outputs

    def forward(self, ir: Tensor, visible: Tensor, shared: Tensor | None = None) -> tuple[Tensor, ...]:
        found: list[Tensor] = []

        def exchange(module: nn.Module, inputs: object, own: Tensor) -> Tensor:
            start = sum(statistic.shape[1] for statistic in found)
            found.append(own)
            given = own if shared is None else shared[:, start : start + own.shape[1]]
            return torch.where(given.isnan(), own, given)

        hooks = [
            m.register_forward_hook(exchange) for m in self.network.modules() if isinstance(m, SceneWide)
        ]
        outputs = tuple(self.outputs(self.network, ir, visible))
        for hook in hooks:
            hook.remove()
        return (*outputs, torch.cat(found, dim=1)) if found else outputs


class _Plan(NamedTuple):
    """What to export for one kind of network."""

    module: nn.Module
    inputs: dict[str, Tensor]  # an example of each
    outputs: list[str]
    metadata: dict[str, Any]
    multiple: int = 1  # of the sides, where the exporter cannot work that out


def _planes(height: int = 48, width: int = 64, colours: int = 1) -> dict[str, Tensor]:
    return {"ir": torch.zeros(2, 1, height, width), "visible": torch.zeros(2, colours, height, width)}


def _luma_plan(network: Any) -> _Plan:
    multiple = getattr(network, "multiple", 1)
    # Sides of 1 at its coarsest level would be taken as fixed.
    planes = _planes(*(multiple * max(side // multiple, least) for side, least in ((48, 3), (64, 4))))
    metadata = {"margin": network.margin} | ({"multiple": multiple} if multiple > 1 else {})
    module = _Sharing(network, lambda network, *pair: [network(*pair).clamp(0, 1)])
    return _with_context(_Plan(module.eval(), planes, ["fused"], metadata, multiple))


def _maps_plan(network: Any) -> _Plan:
    planes, multiple = _planes(96, 128), network.multiple
    module = _Sharing(network, lambda network, *pair: network.maps(*pair).values())
    return _with_context(
        _Plan(module, planes, list(network.maps(**planes)), {"multiple": multiple}, multiple)
    )


def _with_context(plan: _Plan) -> _Plan:
    for context in plan.module(*plan.inputs.values())[len(plan.outputs) :]:
        plan.inputs[CONTEXT_INPUT] = torch.full((1, context.shape[1]), torch.nan)
        plan.outputs.append(CONTEXT_OUTPUT)
    return plan


# By the `kind` that a network declares.
_PLANS: dict[str, Callable[[Any], _Plan]] = {
    Kind.LUMA: _luma_plan,
    Kind.MAPS: _maps_plan,
    cells.KIND: lambda network: _Plan(network, _planes(96, 128, 3), ["cells"], {"multiple": cells.MULTIPLE}),
}


def trace(network: Any) -> tuple[onnx.ModelProto, dict[str, Any]]:
    """The graph, with free batch, height and width, and the metadata that says how to run it."""
    module, inputs, outputs, metadata, multiple = _PLANS[network.kind](network)
    free: dict[int, Any] = dict.fromkeys((0, 2, 3), torch.export.Dim.DYNAMIC)
    if multiple > 1:
        free |= {axis: multiple * torch.export.Dim(name) for axis, name in ((2, "rows"), (3, "columns"))}
    shapes = [None if name == CONTEXT_INPUT else free for name in inputs]
    # Told which inner shapes are equal, ONNX Runtime fuses sums, which counts in so small a graph.
    model = exported(module, inputs, outputs, shapes, inner_shapes=network.kind == Kind.MAPS)
    if CONTEXT_INPUT in inputs:  # with a default, callers see two inputs
        model.graph.initializer.append(
            onnx.numpy_helper.from_array(inputs[CONTEXT_INPUT].numpy(), CONTEXT_INPUT)
        )
    return model, {"kind": network.kind, **metadata}


def exported(
    module: nn.Module,
    inputs: dict[str, Tensor],
    outputs: list[str],
    free: list,
    *,
    inner_shapes: bool = False,
) -> onnx.ModelProto:
    """`inputs` holds an example of each, and `free` their dynamic shapes."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            module.eval(),
            tuple(inputs.values()),
            input_names=list(inputs),
            output_names=outputs,
            dynamic_shapes=free,
            opset_version=OPSET,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    graph = model.graph
    if not inner_shapes:
        del graph.value_info[:]
    # The exporter's notes hold stack traces, with the paths of the machine that trained.
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer, *graph.value_info):
        del part.metadata_props[:]
    return model


def write_graph(path: Path, network: nn.Module, record: Record, tracer: Callable[[Any], Any] = trace) -> None:
    model, metadata = tracer(network.to(memory_format=torch.contiguous_format))
    metadata |= {"method": record.config["method"], "steps": record.step}
    onnx.helper.set_model_props(model, model_properties(metadata))
    write_bytes(path, model.SerializeToString())
