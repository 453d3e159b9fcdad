"""Running a graph that fuses at the picture's own size.

Attention looks at the whole scene, so tiles left to themselves would each choose another tone.
Instead the graph first sees a mosaic of blocks from all over the picture, and every tile is given
the scene-wide statistics found there. For the same reason a published network's tiles are joined
before its finish, which may stretch them.
"""

from contextlib import nullcontext
from functools import cached_property, partial

import numpy as np

from nightfuse.core.errors import NightfuseError
from nightfuse.imaging.color import quantise, recolor, to_luma
from nightfuse.methods.finish import FINISHED_FROM, Finish
from nightfuse.methods.interface import UNIT
from nightfuse.methods.probing import examine, tiles_agree
from nightfuse.runtime.memory import room_for
from nightfuse.runtime.metadata import CONTEXT_INPUT, CONTEXT_OUTPUT
from nightfuse.runtime.session import Graph
from nightfuse.runtime.tiles import TILE_SIDE, WHOLE_PIXELS, Tiling

BLOCK_SIDE = 64  # of the mosaic: wide enough that few pixels see a block's border


class FusedLuma:
    """A `Fuse`. Where the graph gives grey, the visible's colour is added back."""

    def __init__(self, graph: Graph, *, whole_pixels: int = WHOLE_PIXELS) -> None:
        self._graph, self._finish = graph, _finish_of(graph)
        self.interface, multiple = examine(graph)
        if self._finish:  # its tiles are exact, so they may as well save memory
            whole_pixels = min(whole_pixels, TILE_SIDE**2)
        margin = graph.metadata.get("margin")
        self.tiling = Tiling(multiple, margin, whole_pixels=whole_pixels, fixed=self.interface.fixed)

    def __call__(self, ir: np.ndarray, visible: np.ndarray) -> np.ndarray:
        self._check_size(*ir.shape)
        luma, memory = to_luma(visible), self._graph.metadata.get("memory")
        with room_for(self._graph.path, ir.shape, memory) if memory else nullcontext():
            fused = self._fuse(ir, visible if self.interface.visible.channels == 3 else luma)
        if fused.ndim == 2:
            return recolor(visible, luma, fused)
        return fused if visible.ndim == 3 else to_luma(fused)

    def plain_inputs(self) -> list[str]:
        """Their names, the infrared's first. Refuses a graph that needs more than an export puts round it."""
        path, interface = self._graph.path, self.interface
        if any(interface.fixed):
            raise NightfuseError(f"{path}: needs a fixed size, and an export takes any size")
        ports, output = (interface.ir, interface.visible), self._graph.session.get_outputs()[0].shape
        is_plain = all((p.channels, p.channels_last, p.dtype) == (1, False, np.float32) for p in ports)
        gives_a_plane = not output or (len(output) == 4 and output[1] != 3)
        if not (is_plain and gives_a_plane and interface.takes == interface.gives == UNIT):
            raise NightfuseError(f"{path}: only a graph of float32 (N,1,H,W) planes on 0-1 can be exported")
        return [port.name for port in ports]

    def _fuse(self, ir: np.ndarray, visible: np.ndarray) -> np.ndarray:
        run, tiling = self.interface.run, self.tiling
        if tiling.splits(ir.shape) and self._finish:
            (raw,) = tiling.apply(lambda a, b: [run(a, b, FINISHED_FROM)], ir, visible)
            return self._finish.levels(raw).astype(np.uint8)
        if tiling.splits(ir.shape) and CONTEXT_OUTPUT in self._graph.outputs:
            mosaics = (tiling.pad(_mosaic(image, tiling.whole_pixels)) for image in (ir, visible))
            context = self._graph.run_named(self.interface.feed(*mosaics), [CONTEXT_OUTPUT])
            run = partial(run, optional={CONTEXT_INPUT: context[CONTEXT_OUTPUT]})
        return tiling.apply(lambda *tile: [quantise(run(*tile) * 255)], ir, visible)[0]

    def _check_size(self, height: int, width: int) -> None:
        path, smallest = self._graph.path, self._graph.metadata.get("smallest") or 1
        if min(height, width) < smallest:
            raise NightfuseError(f"{path}: needs at least {smallest}x{smallest} pixels, not {width}x{height}")
        if self.tiling.outgrows((height, width)) and not self._tiles_agree:
            rows, columns = (side or "any" for side in self.tiling.fixed)
            raise NightfuseError(
                f"{path}: takes only {columns}x{rows} and looks at all of that, so tiles of {width}x{height} "
                "would show seams; export it with a free height and width"
            )

    @cached_property
    def _tiles_agree(self) -> bool:
        return tiles_agree(self.interface)


def _finish_of(graph: Graph) -> Finish | None:
    stated = graph.metadata.get("finish")
    if stated is not None and stated not in list(Finish):
        raise NightfuseError(f"{graph.path}: its finish {stated!r} needs a newer nightfuse")
    return Finish(stated) if stated else None


def _mosaic(image: np.ndarray, pixels: int) -> np.ndarray:
    """Evenly spread blocks at full resolution, so that texture looks as it does to the tiles."""
    share = (pixels / (image.shape[0] * image.shape[1])) ** 0.5
    picks = []
    for length in image.shape[:2]:
        block = min(BLOCK_SIDE, length)
        starts = np.linspace(0, length - block, max(1, round(length * share / block))).astype(int)
        picks.append((starts[:, None] + np.arange(block)).ravel())
    return image[np.ix_(*picks)]
