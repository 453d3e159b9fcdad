"""Decoded frames as a player shows them: deinterlaced, in BT.709, with square pixels, the right way up."""

import struct
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

import av
import numpy as np
from av.filter import Graph
from av.video.reformatter import ColorPrimaries, ColorRange, Colorspace, ColorTrc

from nightfuse.imaging.arrays import as_infrared, check_size
from nightfuse.imaging.falsecolour import PaletteReader
from nightfuse.imaging.planes import NEUTRAL
from nightfuse.imaging.shot import Shot
from nightfuse.imaging.telemetry import without_telemetry
from nightfuse.video.planes import to_planes
from nightfuse.video.stacked import Stacked

UNTAGGED = 2  # as FFmpeg numbers colour spaces
SD_WIDTH, SD_HEIGHT = 1279, 576  # players take larger untagged video as BT.709, and the rest as BT.601
NEARLY_SQUARE = 0.01  # scaling to an even size leaves pixel shapes such as 1281:1280
CHROMA_STEP = 7  # odd, so that it meets both kinds of sample where they alternate
TINT, LOGO_SHARE = 8, 0.01  # levels of chroma, and the share of a grey frame that may have more
HDR = (ColorTrc.ARIB_STD_B67, ColorTrc.SMPTE2084)  # HLG and PQ
WIDE_GAMUTS = (ColorPrimaries.BT2020, ColorPrimaries.SMPTE431, ColorPrimaries.SMPTE432)
# This intent shows HDR's reference white as white. The perceptual one darkens it to 150-170 of 255.
TO_BT709 = "out_transfer=bt709:out_primaries=bt709:intent=relative_colorimetric"


class _Filter:
    """FFmpeg's filters, set up for frames like the first."""

    def __init__(self, frame: av.VideoFrame, *filters: tuple[str, str]) -> None:
        self._kind, self.graph = self._kind_of(frame), Graph()
        nodes = [self.graph.add(name, arguments) for name, arguments in filters]
        source, sink = self.graph.add_buffer(template=frame), self.graph.add("buffersink")
        self.graph.link_nodes(source, *nodes, sink).configure()

    @staticmethod
    def _kind_of(frame: av.VideoFrame) -> tuple[int, int, str]:
        return frame.width, frame.height, frame.format.name

    def takes(self, frame: av.VideoFrame) -> bool:
        return self._kind_of(frame) == self._kind

    def __call__(self, frame: av.VideoFrame | None) -> list[av.VideoFrame]:
        """None ends the input."""
        self.graph.vpush(frame)
        frames = []
        with suppress(av.BlockingIOError, av.EOFError):
            while True:
                frames.append(self.graph.vpull())
        return frames


def deinterlaced[T](
    frames: Iterable[tuple[T, av.VideoFrame | None]],
) -> Iterator[tuple[T, av.VideoFrame | None]]:
    """One frame for each, showing the moment of its first field. Each keeps the label that it came with."""
    bwdif: _Filter | None = None
    labels: deque[T] = deque()  # the filter looks one frame ahead
    for label, frame in frames:
        if bwdif and not (frame and bwdif.takes(frame)):
            yield from ((labels.popleft(), whole) for whole in bwdif(None))
            bwdif = None
        if frame and frame.interlaced_frame and not bwdif:
            bwdif = _Filter(frame, ("bwdif", "mode=send_frame:deint=interlaced"))
        if bwdif:
            labels.append(label)
            yield from ((labels.popleft(), whole) for whole in bwdif(frame))
        else:
            yield label, frame
    if bwdif:
        yield from ((labels.popleft(), whole) for whole in bwdif(None))


def _may_be_coloured(frame: av.VideoFrame) -> bool:
    """From a few of its chroma samples. Where it has no planes of those, only a closer look can tell."""
    name, bits = frame.format.name, frame.format.components[0].bits
    if not name.startswith(("yuv", "nv12", "nv21")) or name.endswith("be"):
        return True
    for plane in frame.planes[1:3]:
        rows = np.frombuffer(memoryview(plane), "<u2" if bits > 8 else np.uint8).reshape(plane.height, -1)
        samples = rows[::CHROMA_STEP, : plane.width : CHROMA_STEP] >> (bits - 8)
        if (
            np.count_nonzero((samples < NEUTRAL - TINT) | (samples > NEUTRAL + TINT))
            > LOGO_SHARE * samples.size
        ):
            return True
    return False


class Display:
    """Turns one video's frames into arrays, one at a time."""

    def __init__(self, stream: av.VideoStream) -> None:
        stretch = float(stream.sample_aspect_ratio or 1)
        self._stretch = stretch if abs(stretch - 1) > NEARLY_SQUARE else None
        self._matrix = stream.cctx.coded_side_data.get("display_matrix")
        self._to_bt709: _Filter | None = None  # kept, because it takes seconds to set up
        self._palettes, self._stacked = PaletteReader(), Stacked(stream.cctx.codec)

    def visible(self, frame: av.VideoFrame, *, planar: bool = False) -> Shot:
        """With `planar`, as luma and chroma wherever the frame allows it."""
        if frame.colorspace == UNTAGGED and (frame.width > SD_WIDTH or frame.height > SD_HEIGHT):
            frame.colorspace = Colorspace.ITU709
        width = self._width(frame)
        if frame.color_trc in HDR or frame.color_primaries in WIDE_GAMUTS:
            if not (self._to_bt709 and self._to_bt709.takes(frame)):
                self._to_bt709 = _Filter(frame, ("scale", TO_BT709), ("format", "rgb24"))
            (frame,) = self._to_bt709(frame)
        elif planar and frame.colorspace == Colorspace.ITU709 and not (width % 2 or frame.height % 2):
            planes = to_planes(frame, width)
            luma, blue, red = (self._upright(plane, frame) for plane in (planes.luma, *planes.chroma))
            return Shot(None, luma, chroma=(blue, red))
        return Shot(None, self._upright(frame.to_ndarray(format="rgb24", width=width), frame))

    def infrared(self, frame: av.VideoFrame, *, check_colour: bool) -> Shot | None:
        """None for a frame that holds no picture yet."""
        if self._stacked.includes(frame):
            shot = self._stacked.read(frame)
            return shot and replace(shot, ir=self._upright(np.asarray(shot.ir), frame))
        ir = self._infrared(frame, check_colour)
        return Shot(ir, None, notes=self._palettes.notes, palette=self._palettes.palette)

    def _infrared(self, frame: av.VideoFrame, check_colour: bool) -> np.ndarray:
        has_chroma = len(frame.format.components) > 1 or frame.format.has_palette
        if has_chroma and (self._palettes.palette or check_colour or _may_be_coloured(frame)):
            rgb = self._upright(frame.to_ndarray(format="rgb24", width=self._width(frame)), frame)
            levels = as_infrared(rgb, None, self._palettes)
            if self._palettes.palette:
                return levels
        name, bits = frame.format.name, frame.format.components[0].bits
        layout = "gray16le" if bits > 8 else "gray"
        if name.startswith("gray") and bits > 8:
            # Raw counts stay in their own units, which is what --ir-range speaks of.
            layout, frame.color_range = f"{name[:-2]}le", ColorRange.JPEG
        # Each frame would start threads of its own, which cost more than this conversion.
        pixels = frame.to_ndarray(format=layout, dst_color_range="JPEG", width=self._width(frame), threads=1)
        return self._upright(without_telemetry(pixels), frame)

    def _width(self, frame: av.VideoFrame) -> int:
        if self._stretch is None:
            return frame.width
        width = max(2, 2 * round(frame.width * self._stretch / 2))
        check_size((width, frame.height))
        return width

    def _upright(self, pixels: np.ndarray, frame: av.VideoFrame) -> np.ndarray:
        if self._matrix is None and frame.rotation:  # H.264 and HEVC can carry it in the frames instead
            self._matrix = bytes(frame.side_data["DISPLAYMATRIX"])
        if self._matrix:
            # It takes the point (x, y) to (a·x + c·y, b·x + d·y).
            a, b, _, c, d = struct.unpack_from("=5i", self._matrix)
            if abs(b) > abs(a):
                pixels, a, d = pixels.swapaxes(0, 1), c, b
            pixels = pixels[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1]
        return np.ascontiguousarray(pixels)
