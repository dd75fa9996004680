import itertools
import random

import av
import pytest
from aiortc import RTCRtpCodecParameters
from aiortc.codecs.h264 import h264_depayload
from aiortc.jitterbuffer import JitterBuffer, JitterFrame
from aiortc.rtp import RtpPacket

from filterd.ingest.webrtc.aiortc_patches import (
    MAX_FRAME_PACKETS,
    _JitterBuffer,
    _NumberedFrame,
    _VideoDecoder,
)
from tests.support.camera import encode, encoder_for, payloads_of
from tests.support.footage import scenery


def packets_of(sizes, first=65_500):
    """Frames of so many packets, a tenth of a second apart. Each packet holds its frame's index."""
    number = first
    for index, size in enumerate(sizes):
        for count in range(1, size + 1):
            packet = RtpPacket(96, count == size, number % 2**16, 9000 * index)
            packet._data, number = bytes([index]), number + 1
            yield packet


def assembled(buffer, packets):
    return [frame for packet in packets for frame in buffer.add(packet)[1]]


def test_the_largest_frame_is_assembled():
    frames = assembled(_JitterBuffer(512, is_video=True), packets_of([2, MAX_FRAME_PACKETS, 2]))
    assert [len(frame.data) for frame in frames] == [2, MAX_FRAME_PACKETS, 2]


@pytest.mark.parametrize("seed", range(20))
def test_it_gives_the_frames_that_aiortc_does_and_its_numbers_show_each_loss(seed):
    rng = random.Random(seed)
    sizes = [rng.randint(1, 12) for _ in range(80)]
    first, *rest = packets_of(sizes)
    delayed = [(place + rng.choice([0] * 9 + [15.5]), packet) for place, packet in enumerate(rest)]
    packets = [
        first,
        *(packet for _, packet in sorted(delayed, key=lambda pair: pair[0]) if rng.random() > 0.01),
    ]
    ours, theirs = (assembled(kind(512, is_video=True), packets) for kind in (_JitterBuffer, JitterBuffer))
    assert [frame.data for frame in ours] == [frame.data for frame in theirs]
    for before, after in itertools.pairwise(ours):
        assert (after.number == before.number + 1) <= (after.data[0] == before.data[0] + 1)


@pytest.mark.parametrize("codec", ["H264", "VP8"])
def test_after_a_late_frame_nothing_is_decoded_until_a_key_frame_which_tells_of_the_loss(codec):
    encoder = encoder_for(codec, (320, 180))
    data = [encode(encoder, scenery(index), index, index % 4 == 0) for index in range(6)]
    if codec == "H264":  # as it comes out of RTP, with long start codes only
        data = [b"".join(map(h264_depayload, payloads_of(codec, each))) for each in data]
    frames = [_NumberedFrame(JitterFrame(each, index), index) for index, each in enumerate(data)]
    frames[2].whole_s -= 3
    decoder = _VideoDecoder(RTCRtpCodecParameters(f"video/{codec}", 90_000))

    def lost(frame):
        try:
            return decoder.decode(frame)[0].lost
        except av.FFmpegError:
            return None

    assert list(map(lost, frames)) == [False, False, None, None, True, False]
