"""Notices that the start or the end of a file is missing, which FFmpeg passes over in silence."""

from typing import Any

import av

from filterd.core.errors import SourceError
from filterd.ingest.demuxer import DemuxedPacket, Demuxer
from filterd.ingest.integrity.gaps import GapCheck

_STATE_THEIR_LENGTH = ("mov", "matroska", "avi", "flv", "asf")
_END_WITH_A_PACKET = ("mov", "matroska", "flv", "asf", "mpegts", "mpeg", "ivf", "ogg")
_MAY_JUMP = ("mpegts", "mpeg", "ogg")
_SLACK_S = 0.5
_BROADCAST_LEAD_S = 10.0  # a recording of a broadcast begins between two key frames
_AVI_UNKNOWN = 1 << 30  # the number of frames that FFmpeg states when it writes to a pipe
_HEADER_BYTES = 8 << 10
_PAGE_BYTES = {"ogg": 64 << 10}  # a packet has the offset of the page on which it starts
_INDEX_BYTES = {"mov": 20}  # for each packet, in the index that follows the last fragment


class TruncationCheck:
    """Compares what was read of a file with what its header and its size promise."""

    def __init__(self, demuxer: Demuxer) -> None:
        self._container_format = demuxer.container_format
        self._container, self._video = demuxer.first.container, demuxer.tracks.video
        # The packets of a file's other video tracks are not read.
        self._alone = not demuxer.other_ranks
        self._size, self._whole_s = demuxer.size or 0, demuxer.duration_s or 0
        self._first_s: float | None = None  # of the video
        self._video_s = self._read_s = self._step_s = self._lead_s = 0.0
        self._gaps = GapCheck()
        self._packets = self._frames = self.read_bytes = 0

    def read(self, demuxed: DemuxedPacket) -> None:
        """Takes each packet of every track, with its own timestamps."""
        packet = demuxed.packet
        offset = demuxed.part.offset + (packet.pos or 0)
        self._packets += 1
        self.read_bytes = max(self.read_bytes, offset + packet.size)
        if (ticks := packet.dts if packet.pts is None else packet.pts) is None:
            return
        tick_s = demuxed.part.ticks_s[packet.stream_index]
        time_s, end_s = ticks * tick_s, (ticks + (packet.duration or 0)) * tick_s
        if self._packets == 1 and self._skipped_to(packet):
            self._first_s = 0.0
        self._read_s = max(self._read_s, end_s)
        if not demuxed.is_video:
            self._gaps.other(packet.size)
            return
        if self._first_s is None and not packet.is_discard:
            self._first_s = time_s
        if end_s > self._video_s:
            self._step_s, self._video_s = end_s - self._video_s if self._frames else 0, end_s
        self._frames += 1
        decoded_s = time_s if packet.dts is None else packet.dts * tick_s
        self._gaps.video(decoded_s, end_s - time_s, offset, packet.size)

    def begin(self, time_s: float) -> None:
        """Takes the time of the first picture."""
        self._lead_s = 0 if self._first_s is None else time_s - self._first_s

    def check_start(self) -> None:
        if self._lead_s > (_SLACK_S if self._stated_s else _BROADCAST_LEAD_S) and self._size:
            raise SourceError(f"it is damaged: its first {self._lead_s:.1f} s could not be decoded")

    def check_end(self) -> None:
        """Raises `SourceError` if the end of the file, or a part of its middle, is missing.

        The last picture's length may not be stored, so it may last as long as the one before.
        """
        read_s = self._video_s if self._container_format == "mov" else self._read_s
        if read_s + self._step_s + _SLACK_S < self._stated_s:
            raise SourceError(f"it is cut short or damaged: {read_s:.1f} of {self._stated_s:.1f} s are there")
        if self._unread_bytes > _HEADER_BYTES + self.read_bytes / max(1, self.length_s):
            raise self.broken()
        if self._container_format == "hls":
            self._gaps.check_playlist(self._whole_s)
        elif self._container_format in _MAY_JUMP and self._size and self._alone:
            self._gaps.check_file()

    def broken(self) -> SourceError:
        return SourceError(f"it is damaged: what follows the first {self.length_s:.1f} s cannot be read")

    @property
    def length_s(self) -> float:
        return max(0, self._video_s - (self._first_s or 0))

    @property
    def _stated_s(self) -> float:
        if self._container_format not in _STATE_THEIR_LENGTH or (
            self._container_format == "flv" and not self._size
        ):
            return 0
        # FFmpeg shortens the duration of an AVI that is cut short, but not its number of frames.
        ticks = self._video.frames % _AVI_UNKNOWN if self._container_format == "avi" else self._video.duration
        whole_s = self._whole_s if self._alone and self._container_format != "avi" else 0
        return (ticks or 0) * float(self._video.time_base or 0) or whole_s

    @property
    def _unread_bytes(self) -> int:
        """The bytes left unread at the end of a file that states no length.

        The length of a fragmented MP4 is merely what FFmpeg found.
        """
        unstated = (
            self._frames > self._video.frames if self._container_format == "mov" else not self._stated_s
        )
        if not (unstated and self._alone and self._container_format in _END_WITH_A_PACKET):
            return 0
        framing = _PAGE_BYTES.get(self._container_format, 0) + self._packets * _INDEX_BYTES.get(
            self._container_format, 0
        )
        return self._size - self.read_bytes - framing

    def _skipped_to(self, first: av.Packet[Any]) -> bool:
        """Returns whether bytes were skipped before the first packet.

        The readers of Matroska and FLV search past damage for the next cluster or tag.
        """
        bare = (
            self._container_format in ("matroska", "flv")
            and self._alone
            and len(self._container.streams.video) == 1
        )
        return bare and not self._container.streams.attachments and (first.pos or 0) > _HEADER_BYTES
