"""A network with the pipeline around it as one ONNX graph, for use without Python."""

import os
from pathlib import Path

import onnx
from onnx import compose, parser, version_converter

from nightfuse.core.errors import NightfuseError
from nightfuse.core.files import write_bytes
from nightfuse.methods import onnx_steps as steps
from nightfuse.methods.catalogue import NETWORKS, model_file
from nightfuse.methods.luma import FusedLuma
from nightfuse.methods.maps import TINT_OUTPUT, mix_under_tint
from nightfuse.methods.models import checked_spec
from nightfuse.methods.spec import Kind
from nightfuse.runtime.metadata import OPSET, model_properties
from nightfuse.runtime.session import Graph


def export(method: str | os.PathLike[str], output: Path) -> None:
    """Inputs `ir` (H, W) and `visible` (H, W, 3), output `fused` (H, W, 3); all uint8, RGB."""
    path = model_file(method)
    if path is None:
        raise NightfuseError(f"{method} is not a network; export {', '.join(NETWORKS)} or a FILE.onnx")
    loaded = Graph(path)
    spec = checked_spec(loaded)
    if spec.kind is Kind.PIPELINE:
        raise NightfuseError(f"{path}: is already an exported pipeline")
    names, multiple = loaded.inputs, spec.multiple
    if spec.kind is Kind.LUMA:
        luma = FusedLuma(loaded)  # it finds a multiple that the file does not state
        names, multiple = luma.plain_inputs(), luma.tiling.multiple
    network = compose.add_prefix(_at_our_opset(path), "network_")
    inputs = [f"network_{name}" for name in names]

    tint = spec.kind is Kind.MAPS and TINT_OUTPUT in loaded.outputs
    result = network.graph.output[0].name
    if spec.kind is Kind.MAPS:
        before, after = (
            _reducing(multiple),
            _mixing(result, f"network_{mix_under_tint(loaded)}" if tint else None),
        )
    elif multiple > 1:
        before, after = (
            steps.PADDED.format(multiple),
            steps.FROM_PADDED_LUMA.format(result) + steps.OWN_COLOUR,
        )
    else:
        before, after = steps.WHOLE, steps.FROM_LUMA.format(result) + steps.OWN_COLOUR
    before = steps.LUMA + before + "".join(map(steps.FEED.format, ("thermal", "luma"), inputs, strict=True))
    after += steps.TINTED if tint else steps.UNTINTED
    picture = f"uint8[height, width, {'channels' if tint else 3}]"
    signature = f"(uint8[height, width] ir, {picture} visible) => ({picture} fused)"
    head, tail = (parser.parse_graph(f"nightfuse {signature} {{{text}}}") for text in (before, after))
    head.node.extend([*network.graph.node, *tail.node])
    head.initializer.extend(network.graph.initializer)
    model = onnx.helper.make_model(
        head,
        opset_imports=network.opset_import,
        functions=network.functions,
        ir_version=max(8, network.ir_version),
    )
    metadata = {"kind": Kind.PIPELINE, "method": loaded.metadata.get("method"), "tint": tint}
    onnx.helper.set_model_props(model, model_properties(metadata))
    write_bytes(output, model.SerializeToString())


def _reducing(multiple: int) -> str:
    names, text = ("thermal", "luma"), [steps.MULTIPLE.format(multiple), steps.WORKING_SIZE]
    for turn in range(steps.HALVINGS):
        text += [steps.BLOCKS.format(turn), *(steps.HALVE.format(turn, turn + 1, name=n) for n in names)]
    text += [steps.CELLS, *map(steps.OVERLAPS.format, ("rows", "columns"))]
    return "".join([*text, *(steps.REDUCE.format(name, steps.HALVINGS) for name in names)])


def _mixing(maps: str, under_tint: str | None) -> str:
    def planes(source: str, *names: str) -> str:
        return "".join(steps.PLANE.format(maps=source, index=i, name=name) for i, name in enumerate(names))

    mix = "ir_gain", "visible_gain", "offset"
    if under_tint is None:
        return planes(maps, *mix, "saturation") + steps.MIX + steps.FADED_COLOUR
    heat = planes(f"network_{TINT_OUTPUT}", "opacity", "floor", "span")
    choice = steps.TAKES_TINT.format(tinted=under_tint, plain=maps)
    return choice + planes("chosen_maps", *mix) + steps.MIX + steps.OWN_COLOUR + heat


def _at_our_opset(path: Path) -> onnx.ModelProto:
    model = onnx.load(path)
    if all(opset.version >= OPSET for opset in model.opset_import if not opset.domain):
        return model
    try:
        return version_converter.convert_version(model, OPSET)
    except RuntimeError as error:
        raise NightfuseError(f"{path}: cannot be converted to ONNX opset {OPSET}") from error
