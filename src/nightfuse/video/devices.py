"""Cameras that are plugged in: choosing a mode, and taking their packets."""

import errno
import io
import math
import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import av
from av.container import Flags, InputContainer

from nightfuse.core.errors import NightfuseError
from nightfuse.imaging.geometry import Size, size_text
from nightfuse.video.feed import CONNECT_SECONDS, SILENCE_SECONDS
from nightfuse.video.options import DEMUXER, OptionError, Options, has_demuxer, open_input
from nightfuse.video.stacked import STACKED

STABLE_NAMES = Path("/dev/v4l/by-id")
COUNTS = "gray16le"  # Y16
UNSTACKED = (256, 192), "yuyv422"  # a TC001 or P2 Pro that sends its picture without the temperatures
RATE_TOLERANCE = 0.05  # a "9 Hz" core runs at 8.7
USUAL_RATE, USUAL_PIXELS = 30, 1920 * 1080  # what is asked of a camera that offers more
# A camera that hangs would block a read for ever, and so stay claimed. The flag has no name among FFmpeg's.
DEVICE_FLAGS = f"-genpts+{Flags.non_block.value}"
POLL_SECONDS = 0.003
OPEN_TIMEOUTS = CONNECT_SECONDS, SILENCE_SECONDS
NO_SUCH_RATE = "999"

_MAC_MODE = re.compile(r"(\d+)x(\d+)@\[[\d.]+ ([\d.]+)\]fps")
_logging = threading.Lock()


class ModeError(NightfuseError):
    """The camera does not offer what was chosen."""


class Mode(NamedTuple):
    size: Size | None = None
    rate: Fraction | None = None

    @classmethod
    def chosen(cls, options: Options) -> Mode:
        """FFmpeg reads the values, since it has words for them too, such as hd720 and pal."""
        given = {name: options[name] for name in ("video_size", "framerate") if name in options}
        try:
            with av.open(io.BytesIO(), "r", "rawvideo", None, {"video_size": "2x2"} | given) as container:
                stream = container.streams.video[0]
                size, rate = (stream.cctx.width, stream.cctx.height), 1 / (1 * stream.time_base)
        except av.FFmpegError:
            raise OptionError("give video_size such as 640x480, and framerate such as 30") from None
        return cls(size if "video_size" in given else None, rate if "framerate" in given else None)

    def allows(self, other: Mode) -> bool:
        off = self.rate and other.rate and abs(other.rate / self.rate - 1) > RATE_TOLERANCE
        return self.size in (None, other.size) and not off

    def __str__(self) -> str:
        rate = f"{float(self.rate):.4g} frames a second" if self.rate else None
        return " at ".join(filter(None, [self.size and size_text(self.size), rate]))


class Device:
    """`kind` is FFmpeg's name for this system's cameras."""

    def __init__(self, kind: str, name: str, options: Options, *, thermal: bool) -> None:
        if not has_demuxer(kind):
            raise OptionError(f"this system has no {kind} cameras")
        self._kind, self._name, self._thermal = kind, name, thermal
        self._chosen = {_usual_name(name): value for name, value in options.items()}
        self.mode = Mode.chosen(self._chosen)

    def open(self) -> InputContainer:
        try:
            container = self._open_thermal() if self._thermal else self._open({})
        except av.FFmpegError as error:
            self._explain(error)
            raise
        try:
            self._check(container)
        except ModeError:
            container.close()
            raise
        if self._kind == "v4l2":
            self._name = _stable_name(self._name)
        return container

    def _explain(self, error: av.FFmpegError) -> None:
        """FFmpeg says "invalid argument" or "I/O error" of nearly everything."""
        if self._chosen:
            with (
                suppress(av.FFmpegError),
                Device(self._kind, self._name, {}, thermal=False)._open({}) as plain,
            ):
                mode, pixels = _given(plain)
                raise ModeError(
                    f"does not offer this {' and '.join(self._chosen)}; by itself it gives {mode} in {pixels}"
                ) from None
        if self._kind == "v4l2" and error.errno in (errno.EINVAL, errno.ENOTTY):
            raise ModeError("gives no pictures; a USB camera's second device holds only metadata") from None

    def _open_thermal(self) -> InputContainer:
        """Left alone, FFmpeg takes the processed 8-bit picture, though raw counts are on offer."""
        if self._kind == "avfoundation":  # it has no 16-bit grey
            return self._open({"pixel_format": STACKED["pixel_format"]})
        container = self._open_or_plain({"pixel_format": COUNTS})
        mode, pixels = _given(container)
        if (mode.size, pixels) != UNSTACKED or self.mode.size:
            return container
        container.close()
        return self._open_or_plain(STACKED)

    def _open_or_plain(self, wish: Options) -> InputContainer:
        """Linux gives another mode by itself; Windows refuses."""
        if self._kind == "dshow":
            with suppress(av.FFmpegError):
                return self._open(wish)
            wish = {}
        return self._open(wish)

    def _open(self, wish: Options) -> InputContainer:
        options = wish | self._chosen
        if self._kind == "avfoundation":
            options |= self._mac_mode()
        return open_input(self._name, options | {DEMUXER: self._kind}, DEVICE_FLAGS, OPEN_TIMEOUTS)

    def _mac_mode(self) -> Options:
        """macOS takes only the exact top rate of a mode, and FFmpeg's default of 29.97 is seldom one."""
        if not (offered := self._mac_modes()):
            return {}
        if not (allowed := [mode for mode in offered if self.mode.allows(mode)]):
            raise ModeError(f"does not offer {self.mode}, only {', '.join(dict.fromkeys(map(str, offered)))}")
        size, rate = max(allowed, key=self._merit)
        assert size and rate
        return {"video_size": size_text(size), "framerate": f"{float(rate):f}"}

    def _merit(self, mode: Mode) -> tuple[bool, bool, float, int]:
        assert mode.size and mode.rate
        pixels = math.prod(mode.size)
        return (
            self._thermal and size_text(mode.size) == STACKED["video_size"],
            mode.size[0] >= mode.size[1] and pixels <= USUAL_PIXELS,
            -round(abs(float(mode.rate) - (self.mode.rate or USUAL_RATE)), 2),
            pixels,
        )

    def _mac_modes(self) -> list[Mode]:
        """FFmpeg tells them only in its log, as it refuses a rate."""
        options = self._chosen | {DEMUXER: self._kind, "framerate": NO_SUCH_RATE}
        with _logging, av.logging.Capture(local=False) as log:
            level = av.logging.get_level()
            av.logging.set_level(av.logging.ERROR)
            try:
                with suppress(av.FFmpegError):
                    open_input(self._name, options, DEVICE_FLAGS, OPEN_TIMEOUTS).close()
            finally:
                av.logging.set_level(level)
        lines = _MAC_MODE.findall("".join(text for *_, text in log))
        return [Mode((int(width), int(height)), Fraction(rate)) for width, height, rate in lines]

    def _check(self, container: InputContainer) -> None:
        """Drivers put another mode in place of one that they lack, and FFmpeg goes along."""
        mode, pixels = _given(container)
        if self._kind == "avfoundation":  # its rate was chosen from its list, and is only guessed here
            mode = mode._replace(rate=None)
        wanted = self._chosen.get("pixel_format", pixels)
        with suppress(ValueError):  # else it is a codec, such as mjpeg
            wanted = av.VideoFormat(wanted).name
        if wanted not in (pixels, container.streams.video[0].cctx.name):
            raise ModeError(f"does not offer the pixel format {wanted}; it gave {pixels}")
        if not self.mode.allows(mode):
            raise ModeError(f"does not offer {self.mode} in {pixels}; the nearest is {mode}")


def device_packets(
    container: InputContainer, stream: av.VideoStream, wanted: Callable[[], bool]
) -> Iterator[av.Packet]:
    """Copies, since frames would point into the driver's memory, which is gone once the camera is closed."""
    while wanted():
        try:
            with closing(container.demux(stream)) as packets:  # type: ignore[type-var]
                yield from filter(None, map(_copied, packets))
            return
        except av.BlockingIOError:
            time.sleep(POLL_SECONDS)


def _copied(packet: av.Packet) -> av.Packet | None:
    if not packet.size:  # Linux's sign of a torn frame, which a decoder takes for the end
        return None
    copy = av.Packet(packet.size)
    copy.update(packet)
    copy.stream, copy.is_keyframe = packet.stream, packet.is_keyframe
    copy.pts, copy.dts = packet.pts, packet.dts
    return copy


def _usual_name(option: str) -> str:
    return "pixel_format" if option == "input_format" else option


def _given(container: InputContainer) -> tuple[Mode, str]:
    stream = container.streams.video[0]
    codec, rate = stream.cctx, stream.average_rate
    pixels = codec.pix_fmt if codec.name == "rawvideo" else None
    mode = Mode((codec.width, codec.height), Fraction(rate.numerator, rate.denominator) if rate else None)
    return mode, pixels or codec.name


def _stable_name(name: str) -> str:
    """Plugged in again, a camera may get another number, or the other camera's."""
    if not re.fullmatch(r"video\d+", Path(name).name):
        return name
    links = (link for link in sorted(STABLE_NAMES.glob("*")) if link.resolve() == Path(name).resolve())
    return str(next(links, name))
