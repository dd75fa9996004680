"""Programmes whose PIDs, codecs, layouts and clocks change while they play."""

import io
import re

import av
import numpy as np
import pytest

from filterd.gate.nal import packet_of
from filterd.gate.sound_encoder import STEREO, SoundEncoder
from filterd.ingest.address import Address
from filterd.ingest.source import Source
from filterd.offline.censor import censor
from tests.support.broadcasts import FPS, Piece, drawn_pieces, joined, tones
from tests.support.gating import broadcast, gated, marker_analyzer
from tests.support.numbered import Clip, ffmpeg, numbers, watch


def censored(path, out):
    with Source(Address.of(path)) as source:
        return censor(source, marker_analyzer(), out)


def seconds_of(heard, hertz):
    return sum(tone.duration_s for tone in heard if tone.hertz == hertz)


@pytest.mark.parametrize("seed", range(7))
def test_every_allowed_frame_and_tone_comes_out_and_no_blocked_one(seed, tmp_path):
    pieces = drawn_pieces(seed)
    path = joined(pieces, tmp_path / "in.ts")
    if seed % 2:
        stream = broadcast(gated(path, marker_analyzer())).getvalue()
        seen, heard = watch(io.BytesIO(stream)), tones(io.BytesIO(stream))
    else:
        report = censored(path, out := tmp_path / f"out{('.mkv', '.mp4', '.ts')[seed % 3]}")
        assert report.left_out == []
        seen, heard = watch(out, hidden=False), tones(out)
    allowed = [piece for piece in pieces if not piece.clip.inserts]
    assert numbers(seen) == [piece.clip.first + n for piece in allowed for n in range(piece.clip.frames)]
    shown_s = {picture.number: picture.time_s for picture in seen}
    for piece in pieces:
        for _, layout, _, hertz in piece.sounds:
            own = [tone for tone in heard if tone.hertz == hertz]
            if piece.clip.inserts:
                assert not own
                continue
            assert seconds_of(heard, hertz) == pytest.approx(piece.duration_s, abs=0.3)
            start_s = next(tone.time_s for tone in own if tone.time_s is not None)
            assert start_s == pytest.approx(shown_s[piece.clip.first], abs=0.2)
            assert own[len(own) // 2].channels >= av.AudioLayout(layout).nb_channels


@pytest.mark.parametrize("live", [False, True])
def test_sound_that_was_announced_starts_late(live, tmp_path):
    whole = (
        Piece(Clip(120, fps=FPS, gop=FPS), (("aac", "5.1", "eng", 400),))
        .write(tmp_path / "whole.ts")
        .read_bytes()
    )
    packets = [whole[at : at + 188] for at in range(0, len(whole), 188)]
    start = [n for n, packet in enumerate(packets) if packet[1:3] == b"\x41\x00"][9 * FPS]
    kept = (
        each for n, each in enumerate(packets) if n >= start or each[1:3] not in (b"\x41\x01", b"\x01\x01")
    )
    (path := tmp_path / "in.ts").write_bytes(b"".join(kept))
    if live:
        heard = tones(broadcast(gated(path, marker_analyzer())))
    else:
        censored(path, tmp_path / "out.mp4")
        heard = tones(tmp_path / "out.mp4")
    assert seconds_of(heard, 400) == pytest.approx(seconds_of(tones(path), 400), abs=0.2)
    assert seconds_of(heard, 400) > 2.5
    assert heard[-1].channels == 6


def test_one_programme_passes_with_its_own_sound_and_an_empty_one_is_ignored(tmp_path):
    paths = [
        Piece(Clip(20, fps=FPS, first=100 * n), (("aac", "stereo", "eng", 400 * n),)).write(
            tmp_path / f"{n}.ts"
        )
        for n in (1, 2, 3)
    ]
    inputs = [each for path in paths for each in ("-i", path)]
    programmes = [each for n in range(3) for each in ("-map", n, "-program", f"st={2 * n}:st={2 * n + 1}")]
    ffmpeg(*inputs, *programmes, "-c", "copy", whole := tmp_path / "whole.ts")
    packets = re.findall(rb"(?s).{188}", whole.read_bytes())
    kept = (each for each in packets if int.from_bytes(each[1:3]) & 0x1FFF not in (0x100, 0x101))
    (path := tmp_path / "in.ts").write_bytes(b"".join(kept))
    report = censored(path, out := tmp_path / "out.mkv")
    assert numbers(watch(out)) == list(range(200, 220))
    assert {tone.hertz for tone in tones(out)} == {800}
    assert report.left_out == ["1 further video track(s) or programme(s), of which only one is passed on"]


def test_what_an_encoder_holds_does_not_come_out_after_a_gap():
    def frame(level):
        made = av.AudioFrame.from_ndarray(
            np.float32([np.sin(np.arange(4800) / 9) * level] * 2), "fltp", "stereo"
        )
        made.sample_rate = 48000
        return made

    encoder, decoder = SoundEncoder(1, STEREO), av.CodecContext.create("aac", "r")
    units = [*encoder.encode(frame(0.5), 0.0), *encoder.encode(frame(0), 5.0), *encoder.finish()]
    later = [each for unit in units if unit.position_s > 1 for each in decoder.decode(packet_of(unit.data))]
    assert max(np.abs(each.to_ndarray()).max() for each in later) < 1e-3
