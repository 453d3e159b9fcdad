"""From a container's timestamps to seconds since its first picture."""

from fractions import Fraction
from itertools import islice
from typing import NamedTuple

import av
from av.container import InputContainer

UNSTAMPED_FORMATS = ("avi", "asf")  # they store when a frame is decoded, and FFmpeg guesses the rest
PROBE_PACKETS = 32  # more than the longest run of B-frames
RESTART_SECONDS = 1  # stamps that fall back by more come from a restarted clock, as in joined recordings


class Stamps(NamedTuple):
    """How to read a video's timestamps."""

    origin: Fraction  # the first picture's, in seconds
    sound_origin: Fraction  # the sound's at that moment
    by_decoding: bool = False  # a frame is due when the decoder gives it up, whatever its own stamp says

    @classmethod
    def stated(cls, stream: av.VideoStream) -> Stamps:
        origin = (stream.start_time or 0) * stream.time_base
        return cls(origin, origin)

    @classmethod
    def probe(cls, container: InputContainer, stream: av.VideoStream) -> Stamps:
        """Reads the first packets, to see whether frames that are stored out of order say when they show."""
        delay = stream.cctx.reorder_depth
        packets = [packet for packet in islice(container.demux(stream), PROBE_PACKETS) if packet.size]
        if len(packets) <= delay or (first := packets[delay].dts) is None:
            return cls.stated(stream)
        if container.format.name not in UNSTAMPED_FORMATS and not (delay and _shown_out_of_order(packets)):
            return cls.stated(stream)
        origin = first * stream.time_base
        return cls(origin, cls.stated(stream).origin if container.format.name == "avi" else origin, True)

    def of(self, item: av.Packet | av.VideoFrame) -> int | None:
        return item.dts if self.by_decoding else item.pts


def _shown_out_of_order(packets: list[av.Packet]) -> bool:
    """So they are in a file that was copied from AVI or from a bare stream."""
    stored = [packet.pts for packet in packets if packet.pts is not None]
    if stored != sorted(stored):
        return False
    try:
        shown = [frame.pts for packet in packets for frame in packet.decode() if frame.pts is not None]
    except av.FFmpegError:
        return False
    return shown != sorted(shown)


class Clock:
    """Gives times that always rise, from stamps that may be missing, repeated or restarted."""

    def __init__(self, origin: Fraction, time_base: Fraction) -> None:
        self._origin, self._time_base = origin, time_base
        self._last: Fraction | None = None
        self._last_stamp: int | None = None

    def tell(self, stamp: int | None, step: Fraction, *, may_restart: bool = True) -> Fraction | None:
        """`step` after the last time, if the stamp says nothing new. None for what comes too late."""
        due = Fraction(0) if self._last is None else self._last + step
        time = due if stamp is None or stamp == self._last_stamp else stamp * self._time_base - self._origin
        self._last_stamp = stamp
        if self._last is not None and time <= self._last:
            if not (may_restart and self._last - time > RESTART_SECONDS):
                return None
            self._origin, time = self._origin - (due - time), due
        self._last = time
        return time
