"""Silent packets that can be spliced into a track of sound."""

from dataclasses import replace
from functools import lru_cache
from typing import cast

import av
import numpy as np
from av.audio.codeccontext import AudioCodecContext

from filterd.gate.items import Track
from filterd.gate.nal import packet_of
from filterd.gate.sound_encoder import channels_of, framed, open_sound_encoder

# Each packet of these states its own channels, and players follow a change.
SELF_DESCRIBING = ("ac3", "eac3", "mp2", "mp3", "dts")
_DTS_RATES = {32000: 3, 44100: 8, 48000: 13}
_DTS_BYTES = 1006
_PCM_SAMPLES = 1024


@lru_cache(maxsize=64)
def silence(track: Track) -> tuple[bytes, float]:
    """Returns a silent packet that can be repeated, and how long it lasts.

    It is tried on a decoder that has the track's own header. Raises `ValueError` if there is none.
    """
    try:
        packet, header = _candidate(track)
        decoder = cast(AudioCodecContext, av.CodecContext.create(track.codec, "r"))
        decoder.sample_rate, decoder.layout, decoder.extradata = (
            track.rate,
            track.layout,
            track.extradata or header,
        )
        *_, frame = (frame for _ in range(4) for frame in decoder.decode(packet_of(packet)))
    except (av.FFmpegError, LookupError) as error:
        raise ValueError(error) from None
    if frame.sample_rate != track.rate or np.abs(frame.to_ndarray()).max() > 1e-4:
        raise ValueError("it does not decode to silence")
    return packet, frame.samples / track.rate


def _candidate(track: Track) -> tuple[bytes, bytes | None]:
    """Returns a packet that should be silent, and the header that our encoder would give the track."""
    channels = channels_of(track)
    if track.codec == "vorbis":  # a short block, in which no channel has a floor
        return bytes(4), None
    if track.codec == "dts":
        return _dts_frame(_DTS_RATES[track.rate], channels), None
    encoder = open_sound_encoder(
        replace(track, layout="5.1") if track.codec == "eac3" and channels > 6 else track
    )
    assert encoder.format
    frame = av.AudioFrame(encoder.format.name, encoder.layout.name, encoder.frame_size or _PCM_SAMPLES)
    frame.sample_rate = track.rate
    for plane in frame.planes:
        plane.update(bytes(plane.buffer_size))
    packets = [packet for each in [frame] * 6 + [None] for packet in encoder.encode(each)]
    return framed(track, bytes(packets[2])), encoder.extradata


def _dts_frame(rate_code: int, channels: int) -> bytes:
    """Returns a silent core frame of DTS (ETSI TS 102 114, section 5).

    It has 512 samples, with two bands and no bits for either.
    """
    arrangement, full = (9, 5) if channels > 2 else (2, 2) if channels == 2 else (0, 1)
    effects = 2 if channels > 5 else 0
    header = [(0x7FFE8001, 32), (1, 1), (31, 5), (0, 1), (15, 7), (_DTS_BYTES - 1, 14), (arrangement, 6)]
    header += [(rate_code, 4), (15, 5), (0, 10), (effects, 2), (0, 2), (7, 4), (0, 11)]
    each = [(0, 5), (1, 5), (0, 3), (0, 2), (5, 3), (5, 3), ((1 << 24) - 1, 24)]
    coding = [(0, 4), (full - 1, 3), *(field for field in each for _ in range(full))]
    subframe = [(1, 2), (0, 3 + 10 * full + (8 * (4 * effects + 1) if effects else 0)), (0xFFFF, 16)]
    bits = "".join(f"{value:0{width}b}" for value, width in [*header, *coding, *subframe])
    return int(bits.ljust(8 * _DTS_BYTES, "0"), 2).to_bytes(_DTS_BYTES)
