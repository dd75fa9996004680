"""Transport streams joined from parts that differ as programmes and adverts do."""

import random
from dataclasses import dataclass

import av
import numpy as np

from tests.support.numbered import Clip, ffmpeg

FPS = 10
SOUNDS = [
    ("aac", "mono"),
    ("aac", "stereo"),
    ("aac", "5.1"),
    ("aac", "5.1(side)"),  # which needs a programme config element
    ("aac", "7.1"),
    ("ac3", "stereo"),
    ("ac3", "5.1"),
    ("eac3", "5.1"),
    ("mp2", "stereo"),
]


@dataclass(frozen=True)
class Piece:
    """A clip, and its sound tracks as (codec, layout, language, pitch in Hz).

    A tone keeps clear of the ends, since encoders make sound reach a little past its pictures.
    """

    clip: Clip
    sounds: tuple[tuple[str, str, str, int], ...] = ()
    pid: int = 0x100
    clock_s: float = 0.0
    rate: int = 48000

    @property
    def duration_s(self):
        return self.clip.frames / self.clip.fps

    def write(self, path, version=0):
        inputs, codings = ["-i", self.clip.write(path.with_suffix(".video.mkv"))], ["-map", 0, "-c:v", "copy"]
        for n, (codec, layout, language, hertz) in enumerate(self.sounds):
            inner = rf"between(t\,0.04\,{self.duration_s - 0.04})"
            wave = f"aevalsrc=0.2*sin({hertz}*2*PI*t)*{inner}:c={layout}:s={self.rate}:d={self.duration_s}"
            inputs += ["-f", "lavfi", "-i", wave]
            codings += ["-map", n + 1, f"-c:a:{n}", codec, f"-metadata:s:a:{n}", f"language={language}"]
        stream = [
            "-mpegts_start_pid",
            self.pid,
            "-tables_version",
            version,
            "-output_ts_offset",
            self.clock_s,
        ]
        stream += ["-mpegts_flags", "initial_discontinuity"]
        ffmpeg(
            *inputs,
            *codings,
            "-strict",
            -2,
            "-aac_coder",
            "fast",
            *(stream if path.suffix == ".ts" else ()),
            path,
        )
        return path


def drawn_pieces(seed):
    """Three or four, each with a pitch of its own in each language. One or two of them are blocked."""
    draw, pieces, first = random.Random(seed), [], 0
    count = draw.randint(3, 4)
    blocked = draw.sample(range(count), draw.randint(1, 2))
    for number in range(count):
        frames = draw.randint(2 * FPS, 3 * FPS)
        kind = draw.choice(["h264", "h264", "h264", "hevc", "mpeg2"])
        size = draw.choice([(320, 180), (320, 180), (256, 144)])
        inserts = (range(frames),) * (number in blocked)
        clip = Clip(frames, inserts, kind, FPS, draw.choice([0, 2]), FPS, size, first=first)
        languages = draw.choice([["eng"], ["eng"], ["eng", "deu"], ["deu", "eng"], []])
        sounds = [
            (*draw.choice(SOUNDS), each, 300 + 400 * number + 200 * (each == "deu")) for each in languages
        ]
        clock_s = draw.choice([0, first / FPS, first / FPS - 0.5, 5000 + draw.random()])
        pid, rate = draw.choice([0x100, 0x100, 0x200, 0x1FF]), draw.choice([48000, 48000, 44100])
        pieces.append(Piece(clip, tuple(sounds), pid, max(clock_s, 0), rate))
        first += frames
    return pieces


def joined(pieces, path):
    parts = (piece.write(path.with_name(f"part{n}.ts"), version=n) for n, piece in enumerate(pieces))
    path.write_bytes(b"".join(part.read_bytes() for part in parts))
    return path


@dataclass(frozen=True)
class Tone:
    time_s: float
    duration_s: float
    hertz: int
    channels: int


def tones(file):
    """Every loud twentieth of a second in any track, with its pitch to 100 Hz."""
    heard, waiting = [], {}
    with av.open(file, options={"probesize": "50M", "analyzeduration": "60M"}) as container:
        for packet in container.demux(*container.streams.audio) if container.streams.audio else ():
            for frame in packet.decode():
                frames = waiting.setdefault(packet.stream_index, [])
                if frames and (frames[0].layout.name, frames[0].sample_rate) != (
                    frame.layout.name,
                    frame.sample_rate,
                ):
                    frames.clear()
                frames.append(frame)
                if sum(each.samples for each in frames) >= frame.sample_rate / 20:
                    heard += _tone_in(frames)
                    frames.clear()
    return heard


def _tone_in(frames):
    as_floats = av.AudioResampler("fltp")
    wave = np.concatenate([each.to_ndarray()[0] for frame in frames for each in as_floats.resample(frame)])
    rate, channels = frames[0].sample_rate, frames[0].layout.nb_channels
    if frames[0].layout.nb_channels > 2:  # mono is spread to the centre alone
        centre = av.AudioResampler("fltp")
        wave = wave + np.concatenate(
            [each.to_ndarray()[2] for frame in frames for each in centre.resample(frame)]
        )
    hertz = np.abs(np.fft.rfft(wave)).argmax() * rate / len(wave)
    loud = np.abs(wave).max() > 0.02
    return [Tone(frames[0].time, len(wave) / rate, int(round(hertz, -2)), channels)] * bool(loud)
