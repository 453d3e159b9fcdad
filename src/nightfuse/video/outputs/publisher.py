"""Publishing to an RTSP server, which may come and go."""

import time
from collections.abc import Iterator
from contextlib import suppress

import av

from nightfuse.core.errors import NightfuseError
from nightfuse.core.locations import public_name
from nightfuse.video.outputs.backlog import GRACE_SECONDS, POLL_SECONDS, STREAM_BACKLOG_SECONDS, Backlog
from nightfuse.video.outputs.base import Muxer, Output, Session
from nightfuse.video.writer import Encoded

SILENT_SECONDS = 5.0  # MediaMTX pauses for seconds before it refuses a password
# FFmpeg ignores a write that times out, so this only frees a thread that has been given up.
OPTIONS = {"rtsp_transport": "tcp", "timeout": str(round(2 * SILENT_SECONDS * 1e6))}
CATCH_UP_SECONDS = 0.5  # a recording that is later than this goes on from where it is, without a rush


class _Refusal(NightfuseError):
    """Trying again will hardly help."""


class Publisher(Output):
    """Without a connection, it tries a new one at each key frame. Only `_deliver` sees the URL."""

    def __init__(self, url: str, session: Session) -> None:
        self.name, self._url, self._session = public_name(url), url, session
        self._backlog: Backlog | None = None
        self._trouble: str | None = None  # since the last good connection
        self._published = False
        self._zero: float | None = None  # the clock at a recording's start
        if session.sound:
            session.progress.note(f"{self.name}: is published without sound")

    def send(self, frame: Encoded) -> None:
        if not self._session.live:
            self._keep_pace(float(frame.time))
        self._check(frame.is_key)
        if self._backlog is None and frame.is_key:
            self._backlog = Backlog(self._deliver, STREAM_BACKLOG_SECONDS)
        if backlog := self._backlog:
            before = backlog.dropped
            backlog.offer(frame)
            self.dropped += backlog.dropped - before if backlog.delivered else 0
            while self._zero is None and not self._session.live:  # a recording can wait for the first answer
                if backlog.delivered or backlog.error or self._session.interrupted():
                    self._zero = time.monotonic()
                else:
                    time.sleep(POLL_SECONDS)

    def close(self, error: BaseException | None) -> None:
        if self._backlog:
            self._backlog.close(GRACE_SECONDS)
            self._check(is_key=False, closing=True)
        if not (self._published or self.failure or self._session.interrupted()):
            self.failure = NightfuseError(
                f"{self.name}: nothing was published: {self._trouble or 'no answer'}"
            )

    def _keep_pace(self, seconds: float) -> None:
        if self._zero is not None:
            self._zero = max(self._zero, time.monotonic() - seconds - CATCH_UP_SECONDS)
            while (early := self._zero + seconds - time.monotonic()) > 0 and not self._session.interrupted():
                time.sleep(min(early, POLL_SECONDS))

    def _check(self, is_key: bool, closing: bool = False) -> None:
        if (backlog := self._backlog) is None:
            return
        self._published |= backlog.delivered > 1 or (closing and backlog.delivered > 0)
        error = backlog.failure()
        if error or backlog.busy_seconds > SILENT_SECONDS:
            backlog.abandon()
            reason, refused = str(error or "no answer"), isinstance(error, _Refusal)
            if refused:
                self.failure = NightfuseError(f"{self.name}: cannot publish: {reason}")
            elif not (self._trouble or closing):
                self._session.progress.note(f"{self.name}: cannot publish ({reason}); trying again")
            self._backlog, self._trouble = None, reason
        elif self._trouble and is_key and backlog.delivered and backlog.busy_seconds < STREAM_BACKLOG_SECONDS:
            self._session.progress.note(f"{self.name}: publishing")
            self._trouble = self.failure = None

    def _deliver(self, frames: Iterator[Encoded]) -> None:
        muxer, start = None, time.monotonic()
        try:
            for frame in frames:
                muxer = muxer or Muxer(
                    av.open(self._url, "w", "rtsp", container_options=OPTIONS, timeout=SILENT_SECONDS), frame
                )
                muxer.write(frame)
        except av.error.HTTPUnauthorizedError, av.error.HTTPForbiddenError:
            raise _Refusal("the server refuses this user or password") from None
        except av.FFmpegError as error:  # its own text holds the whole URL
            timed_out = muxer is None and time.monotonic() - start >= SILENT_SECONDS
            raise NightfuseError("no answer" if timed_out else error.strerror) from None
        finally:
            with suppress(av.FFmpegError):
                if muxer:
                    muxer.close()
