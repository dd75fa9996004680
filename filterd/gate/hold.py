"""Holds one connection's video: its packets in decoding order, and its pictures in the order shown."""

import math
from collections import deque
from dataclasses import dataclass, replace
from itertools import islice, takewhile
from typing import Any

import av

from filterd.gate.items import VideoFormat
from filterd.gate.nal import COPIED_CODECS, Bitstream
from filterd.gate.plan import OutputFormat, copied_format, encoded_format, encoding_cause
from filterd.ingest.demuxer import Tracks
from filterd.ingest.pictures import DecodedPicture

KEY_WAIT_S = 1.99  # so long after a key picture, the next one is no longer waited for
MAX_HELD = 4000
MAX_PACKET_BYTES = 256 << 20
MAX_LIVE_PIXEL_BYTES = 512 << 20
MAX_FILE_PIXEL_BYTES = 4 << 30
_MAX_DECODER_DELAY = 64
_MAX_BLANKS = 1000


@dataclass(slots=True)
class HeldPacket:
    """A video packet that waits for its verdict."""

    position_s: float
    data: bytes
    key: bool
    needs_encoding: bool
    doubted: bool
    duration_s: float = 0.0
    reorder: int = 0
    pictures: int = 0

    @property
    def copyable(self) -> bool:
        """Whether it gave exactly one picture, at its own position, so the verdict there covers it all."""
        return self.pictures == 1 and not self.doubted


@dataclass(slots=True)
class HeldPicture:
    """A picture that waits for its verdict.

    With `needs_encoding` it is encoded, not covered, until a key allows copying.
    """

    position_s: float
    duration_s: float
    video_format: VideoFormat
    needs_encoding: bool
    pixels: DecodedPicture | None = None
    size: int = 0


class Hold:
    """The queues in which one connection's video packets and pictures wait for their verdicts."""

    def __init__(self, output: OutputFormat) -> None:
        self.packets: deque[HeldPacket] = deque()
        self.pictures: deque[HeldPicture] = deque()
        self._newest: HeldPicture | None = None
        self._output = output
        self._tracks: Tracks | None = None  # which keep `_video` open
        self._video: av.VideoStream | None = None
        self._bitstream: Bitstream | None = None
        self._codec: str | None = None
        self._by_pts: dict[int | None, HeldPacket] = {}
        self._keys_s: deque[float] = deque(maxlen=2)
        self._packet_bytes = self._pixel_bytes = 0
        self._max_pixel_bytes = MAX_LIVE_PIXEL_BYTES if output.live else MAX_FILE_PIXEL_BYTES

    @property
    def newest_s(self) -> float:
        return self._newest.position_s if self._newest else -math.inf

    @property
    def crowded(self) -> bool:
        """Whether the pixels are near their limit, so that what has been judged should leave at once."""
        return self._pixel_bytes > 0.9 * self._max_pixel_bytes

    @property
    def overflowing(self) -> bool:
        """Whether the hold is past its limits, so that the oldest must go, judged or not."""
        return max(len(self.packets), len(self.pictures)) > MAX_HELD or self._packet_bytes > MAX_PACKET_BYTES

    def follow(self, tracks: Tracks) -> None:
        """Switches to the video of these tracks. A blank packet ends the copying of the one before."""
        if (video := tracks.video) is self._video:
            return
        if self._bitstream and (last := self._newest):
            self.packets.append(
                HeldPacket(last.position_s + last.duration_s, b"", False, False, doubted=True)
            )
        copied = video.codec_context.codec.canonical_name in set(self._output.video) & set(COPIED_CODECS)
        self._tracks, self._video, self._bitstream = tracks, video, Bitstream(video) if copied else None
        self._by_pts.clear()
        self._keys_s.clear()

    def add_packet(self, packet: av.Packet[Any], position_s: float, lost: bool) -> None:
        if self._bitstream is None:
            return
        data, key = self._bitstream.read(packet)
        if packet.is_keyframe and not key:  # an open GOP, or intra-refresh: a true key may never come
            self._keys_s.append(-math.inf)
        elif key or not self._keys_s:
            self._keys_s.append(position_s)
        doubted = lost or not data or packet.is_discard or packet.is_corrupt
        held = HeldPacket(position_s, data, key, self._is_far_from_key(position_s), doubted)
        if twin := self._by_pts.pop(packet.pts, None):
            twin.doubted = held.doubted = True
        self._by_pts[packet.pts] = held
        if len(self._by_pts) > _MAX_DECODER_DELAY:
            del self._by_pts[next(iter(self._by_pts))]
        self.packets.append(held)
        self._packet_bytes += len(data)

    def add_picture(self, picture: DecodedPicture) -> None:
        video_format, copyable = self._format_of(picture)
        packet = self._by_pts.get(picture.frame.pts)
        if packet:
            packet.pictures += 1
            packet.doubted |= not copyable or not self._same_place(packet, picture)
            if self._video and packet.copyable:
                packet.reorder = picture.coding.reorder_depth
                packet.position_s, packet.duration_s = picture.position_s, picture.duration_s
            else:
                self._keys_s.append(-math.inf)
        needs_encoding = (
            (packet.needs_encoding or not packet.copyable)
            if packet
            else not copyable or self._is_far_from_key(picture.position_s)
        )
        held = HeldPicture(picture.position_s, picture.duration_s, video_format, needs_encoding)
        if (needs_encoding or not self._output.live) and self._pixel_bytes < self._max_pixel_bytes:
            held.pixels, held.size = picture, sum(plane.buffer_size for plane in picture.frame.planes)
            self._pixel_bytes += held.size
        self.pictures.append(held)
        self._newest = replace(held, pixels=None)

    def add_gap(self, end_s: float) -> None:
        """Notes that pictures are missing up to here.

        Blank ones stand for them, and a blank packet ends the copying.
        """
        if (last := self._newest) is None:
            return
        start_s = last.position_s + last.duration_s
        if (count := min(round((end_s - start_s) / last.duration_s), _MAX_BLANKS)) < 1:
            return
        step_s = (end_s - start_s) / count
        self.pictures += (
            HeldPicture(start_s + n * step_s, step_s, last.video_format, False) for n in range(count)
        )
        place = takewhile(lambda packet: packet.position_s < start_s, self.packets)
        self.packets.insert(
            len(list(place)), HeldPacket(start_s, b"", key=False, needs_encoding=False, doubted=True)
        )

    def precedes_uncopyable(self) -> bool:
        """Returns whether an uncopyable packet is shown before the next one, and decoded after it."""
        first, *rest = islice(self.packets, _MAX_DECODER_DELAY)
        earlier = takewhile(lambda packet: packet.position_s < first.position_s, rest)
        return not all(packet.copyable for packet in earlier)

    def pop_packet(self) -> HeldPacket:
        self._packet_bytes -= len(self.packets[0].data)
        return self.packets.popleft()

    def pop_picture(self) -> HeldPicture:
        self._pixel_bytes -= self.pictures[0].size
        return self.pictures.popleft()

    def _is_far_from_key(self, position_s: float) -> bool:
        """Returns whether this position lies `KEY_WAIT_S` or more after its key picture.

        Pictures that lead a key are measured from the one before it.
        """
        keys_s = self._keys_s or [position_s]
        return position_s - (keys_s[-1] if position_s >= keys_s[-1] else keys_s[0]) >= KEY_WAIT_S

    def _format_of(self, picture: DecodedPicture) -> tuple[VideoFormat, bool]:
        """Returns a picture's format in the output, and whether its packet can be copied.

        The first picture settles the output's codec.
        """
        if self._video and not encoding_cause(self._video, picture, self._output):
            video_format = copied_format(self._video, picture)
            self._codec = self._codec or video_format.codec
            if video_format.codec == self._codec:
                return video_format, True
        self._codec = self._codec or self._output.video[0]
        return encoded_format(picture, self._codec, self._output.max_height), False

    def _same_place(self, packet: HeldPacket, picture: DecodedPicture) -> bool:
        assert self._video
        return abs(picture.position_s - packet.position_s) <= 0.51 * float(self._video.time_base or 0)
