"""A segment of slate and silence, with the tracks and timestamps of the one that it stands in for."""

import io
import re
import struct
from collections.abc import Sequence
from contextlib import suppress
from itertools import accumulate, pairwise
from typing import NamedTuple

import av
import numpy as np

from filterd.gate.adts import without_header
from filterd.gate.items import Track, TrackLayout, VideoFormat
from filterd.gate.mux import Muxer
from filterd.gate.playout import TimedPacket
from filterd.gate.silence import silence
from filterd.gate.slate import slate
from filterd.gate.sound_encoder import framed
from filterd.ingest.hls.packed_audio import PACKED_FORMATS, tag_bytes
from filterd.proxy.survey import MediaSurvey, PacketTimes, SurveyedTrack

_CODECS = {"mpegts": ("h264", "hevc"), "mov": ("h264", "hevc", "vp9")}
_FAILURES = (av.FFmpegError, ValueError, OverflowError, IndexError, struct.error)
_SPARE_SET_ID = 31
_TS_PACKET = 188
_TS_CLOCK_WRAP = 1 << 33
_NULL_PACKET = b"\x47\x1f\xff\x10".ljust(_TS_PACKET, b"\xff")
# Flags of ISO/IEC 14496-12, section 8.8.
_BASE_IS_MOOF = 0x020000
_RUN_WITH_EVERY_FIELD = 0x01000F01
_SYNC_SAMPLE, _DEPENDENT_SAMPLE = 0x02000000, 0x01010000


class _Cover(NamedTuple):
    """A track of the original, and the samples that take the place of its own."""

    surveyed: SurveyedTrack
    samples: list[tuple[PacketTimes, bytes]]


def slate_for(found: MediaSurvey, original: bytes, reason: str) -> bytes | None:
    """Returns a segment of slate and silence.

    It returns None if no slate can be made in this container, codec or size.
    """
    video = found.videos[0]
    if video.coding.codec not in _CODECS.get(found.container, ()):
        return None
    with suppress(*_FAILURES):
        return _segment([_pictures(video, reason, found.container), *_silences(found)], found, original)
    return None


def silence_for(found: MediaSurvey, original: bytes, times_s: Sequence[tuple[float, float]]) -> bytes | None:
    """Returns a segment of sound alone, which is silent between each pair of times."""

    def is_heard(surveyed: SurveyedTrack, stamp: PacketTimes) -> bool:
        start_s, end_s = (
            float(ticks * surveyed.tick) + found.shift_s for ticks in (stamp.pts, stamp.pts + stamp.duration)
        )
        return not any(from_s < end_s and start_s < until_s for from_s, until_s in times_s)

    with suppress(*_FAILURES):
        covers = _silences(found)
        for surveyed, samples in covers:
            assert isinstance(surveyed.coding, Track)
            for number, (stamp, _) in enumerate(samples):
                if is_heard(surveyed, stamp):
                    samples[number] = stamp, framed(surveyed.coding, surveyed.sound[number])
        if found.container in PACKED_FORMATS:
            return original[: tag_bytes(original)] + b"".join(data for _, data in covers[0].samples)
        return _segment(covers, found, original) if covers and found.container in _CODECS else None
    return None


def _segment(covers: list[_Cover], found: MediaSurvey, original: bytes) -> bytes:
    written = _transport_stream if found.container == "mpegts" else _fragment
    return _opening(original) + written(covers, original)


def _silences(found: MediaSurvey) -> list[_Cover]:
    covers = []
    for surveyed in found.sounds:
        with suppress(ValueError):  # sound that we cannot encode is left out
            covers.append(_silence(surveyed))
    return covers


def padded(segment: bytes, length: int) -> bytes | None:
    """Grows a segment to fill a byte range, with what players skip. Returns None if it does not fit."""
    spare = length - len(segment)
    if not segment.startswith(b"G"):
        return segment + _box(b"free", bytes(spare - 8)) if spare >= 8 else None
    return segment + (_NULL_PACKET * (spare // _TS_PACKET + 1))[:spare] if spare >= 0 else None


def _opening(original: bytes) -> bytes:
    """Returns a segment's first table or its type.

    A client may have been given that before the verdict was known.
    """
    if original.startswith((b"G\x40\x00", b"G\x40\x11")):
        return original[:_TS_PACKET]
    return original[: original[3]] if re.match(rb"(?s)\0\0\0.styp", original) else b""


def _pictures(surveyed: SurveyedTrack, reason: str, container: str) -> _Cover:
    assert isinstance(surveyed.coding, VideoFormat)
    # In MP4 the source's parameter sets are stated once, so the slate's must not take their id.
    set_id = _SPARE_SET_ID if container == "mov" else 0
    frames = slate(surveyed.coding, reason, round(surveyed.frame_s, 3) or 0.001, set_id)
    shown = sorted(stamp.pts for stamp in surveyed.times)
    samples = [
        (stamp._replace(pts=pts, key=index % len(frames) == 0), frames[index % len(frames)])
        for index, (stamp, pts) in enumerate(zip(surveyed.times, shown, strict=True))
    ]
    return _Cover(surveyed, samples)


def _silence(surveyed: SurveyedTrack) -> _Cover:
    assert isinstance(surveyed.coding, Track)
    packet, _ = silence(surveyed.coding)
    return _Cover(surveyed, [(stamp._replace(key=True), packet) for stamp in surveyed.times])


def _transport_stream(covers: list[_Cover], original: bytes) -> bytes:
    first = covers[0].surveyed
    video_format = first.coding if isinstance(first.coding, VideoFormat) else None
    sounds = tuple(cover.surveyed.coding for cover in covers if isinstance(cover.surveyed.coding, Track))
    wrap = _TS_CLOCK_WRAP if min(cover.surveyed.times[0].dts for cover in covers) < 0 else 0
    packets = [
        TimedPacket(track, stamp.pts + wrap, stamp.dts + wrap, stamp.duration, data, stamp.key)
        for track, cover in enumerate(covers, 0 if video_format else 1)
        for stamp, data in cover.samples
    ]
    numbers = [cover.surveyed.number for cover in covers]
    options = {
        "mpegts_copyts": "1",
        "mpegts_flags": "initial_discontinuity",
        "mpegts_pmt_start_pid": str(next(pid for pid in range(0x1000, 0x1FFF) if pid not in numbers)),
        "max_delay": "700000",
    }
    with av.open(output := io.BytesIO(), "w", "mpegts", container_options=options) as container:
        muxer = Muxer(
            container,
            TrackLayout(video_format or VideoFormat(), sounds, first.frame_s),
            sound_only=not video_format,
        )
        for stream, number in zip(container.streams, numbers, strict=True):
            stream.id = number
        muxer.write(sorted(packets, key=lambda packet: packet.dts))
    return _counted_like(output.getvalue(), original)


def _counted_like(stream: bytes, original: bytes) -> bytes:
    """Ends each PID's continuity counter where the original's does, so the next segment shows no loss."""
    ours, theirs = (
        np.frombuffer(bytearray(data), np.uint8, len(data) // _TS_PACKET * _TS_PACKET).reshape(-1, _TS_PACKET)
        for data in (stream, original)
    )
    our_pids, their_pids = ((rows[:, 1] & 31).astype(int) << 8 | rows[:, 2] for rows in (ours, theirs))
    for pid in np.intersect1d(our_pids, their_pids):
        flags = ours[our_pids == pid, 3]
        counters = flags - flags[-1] + theirs[their_pids == pid, 3][-1]
        ours[our_pids == pid, 3] = flags & 0xF0 | counters & 15
    return ours.tobytes()


def _fragment(covers: list[_Cover], original: bytes) -> bytes:
    tracks = [_stored(cover) for cover in covers]
    sequence = original.partition(b"mfhd")[2][:8]

    def header(size: int) -> bytes:
        offsets = accumulate((sum(map(len, samples)) for samples in tracks), initial=size + 8)
        return _box(b"moof", _box(b"mfhd", sequence), *map(_track_run, covers, tracks, offsets, strict=False))

    return header(len(header(0))) + _box(b"mdat", *(sample for samples in tracks for sample in samples))


def _track_run(cover: _Cover, samples: list[bytes], offset: int) -> bytes:
    times = [stamp for stamp, _ in cover.samples]
    durations = [*(later.dts - earlier.dts for earlier, later in pairwise(times)), times[-1].duration]
    rows = (
        struct.pack(
            ">3Ii", duration, len(data), _SYNC_SAMPLE if at.key else _DEPENDENT_SAMPLE, at.pts - at.dts
        )
        for at, duration, data in zip(times, durations, samples, strict=True)
    )
    return _box(
        b"traf",
        _box(b"tfhd", struct.pack(">2I", _BASE_IS_MOOF, cover.surveyed.number)),
        _box(b"tfdt", struct.pack(">IQ", 1 << 24, max(times[0].dts, 0))),
        _box(b"trun", struct.pack(">3I", _RUN_WITH_EVERY_FIELD, len(samples), offset), *rows),
    )


def _stored(cover: _Cover) -> list[bytes]:
    """Returns the samples as MP4 holds them (ISO/IEC 14496-15)."""
    codec, record, samples = (
        cover.surveyed.coding.codec,
        cover.surveyed.extradata,
        [data for _, data in cover.samples],
    )
    if codec not in ("h264", "hevc"):
        return list(map(without_header, samples)) if codec == "aac" else samples
    units = [re.split(b"\0?\0\0\1", data)[1:] for data in samples]
    if codec == "hevc":  # x265 cannot give its parameter sets another id, so the source's are restored
        units[-1] += _hevc_parameter_sets(record)
    width = (record[4 if codec == "h264" else 21] & 3) + 1
    return [b"".join(len(unit).to_bytes(width) + unit for unit in sample) for sample in units]


def _hevc_parameter_sets(record: bytes) -> list[bytes]:
    fields = io.BytesIO(record[22:])

    def number(size: int) -> int:
        return int.from_bytes(fields.read(size))

    return [fields.read(number(2)) for _ in range(number(1)) for _ in range(number(3) & 0xFF)]


def _box(name: bytes, *contents: bytes) -> bytes:
    return b"".join([(8 + sum(map(len, contents))).to_bytes(4), name, *contents])
