"""Sound for tests: synthetic speech, and tones that a stand-in for Whisper takes for words."""

import subprocess
import wave
from functools import cache

import av
import numpy as np

from filterd.core.errors import ModelError
from filterd.engine import Engine, EngineSettings
from filterd.engine.models import Models
from filterd.inference.requests import Requests
from filterd.inference.whisper import RATE, SpokenWord, Transcript
from tests.support.footage import scenery, write_video
from tests.support.numbered import ffmpeg, stamped

TONES = {"hello": 400, "darn": 1000, "class": 1600, "shut": 2200, "up": 2800}
_STEP = RATE // 100


@cache
def spoken(text, voice="slt"):
    """By FFmpeg's Flite, without the silence around it."""
    command = ["ffmpeg", "-v", "error", "-f", "lavfi", "-i", f"flite=text='{text}':voice={voice}"]
    output = subprocess.run(
        [*command, "-ar", str(RATE), "-f", "f32le", "-"], capture_output=True, check=True
    ).stdout
    sound = np.frombuffer(output, np.float32)
    loud = np.flatnonzero(np.abs(sound) > 0.01)
    return sound[loud[0] : loud[-1]]


def pause(seconds):
    return np.zeros(round(seconds * RATE), np.float32)


def toned(text):
    """Half a second for each word. A dash is a pause."""
    times = np.arange(0.4 * RATE) / RATE
    parts = ((0.3 * np.sin(2 * np.pi * TONES.get(word, 0) * times), pause(0.1)) for word in text.split())
    return np.concatenate([each for pair in parts for each in pair]).astype(np.float32)


class TonesAreWords:
    """Hears each tone as its word, unless it is `deaf` to it."""

    def __init__(self, deaf=()):
        self.deaf, self.works, self.asked = deaf, True, []

    def recognise(self, sound, _language, spellings, _within_s):
        if not self.works:
            raise ModelError("it is down")
        self.asked.append(spellings)
        loud = np.abs(sound[: len(sound) // _STEP * _STEP]).reshape(-1, _STEP).max(axis=1) > 0.1
        words = []
        for first, end in np.flatnonzero(np.diff(loud, prepend=False, append=False)).reshape(-1, 2):
            hertz = np.abs(np.fft.rfft(sound[first * _STEP : end * _STEP], RATE)).argmax()
            words.append(
                SpokenWord(min(TONES, key=lambda word: abs(TONES[word] - hertz)), first / 100, end / 100)
            )
        return Transcript([word for word in words if word.text not in self.deaf], [])


def engine_hearing(recogniser, **policies):
    """`recogniser` may be `Requests`."""
    settings = EngineSettings.model_validate({"policies": policies, "models": {"scenes": False}})
    requests = recogniser if isinstance(recogniser, Requests) else Requests(lambda _: recogniser)
    return Engine(settings, Models(settings.detector, settings.models, None, requests))


def write_talk(path, *sounds, cues=(), options=(), fps=5):
    """Numbered scenery with a track for each sound. A cue is a start, an end and its text."""
    frames = (stamped(scenery(0), number) for number in range(round(fps * len(sounds[0]) / RATE)))
    inputs = [write_video(path.with_suffix(".video.mp4"), frames, fps)]
    for number, sound in enumerate(sounds):
        inputs.append(write_sound(path.with_suffix(f".{number}.wav"), sound))
    if cues:
        inputs.append(subtitles := path.with_suffix(".cues.srt"))
        times = (f"{_clock(start_s)} --> {_clock(end_s)}\n{text}\n\n" for start_s, end_s, text in cues)
        subtitles.write_text("".join(f"{number}\n{cue}" for number, cue in enumerate(times, 1)))
    mapped = [part for number in range(len(inputs)) for part in ("-map", number)]
    ffmpeg(
        *(part for each in inputs for part in ("-i", each)),
        *mapped,
        "-c:v",
        "copy",
        "-c:a",
        "aac",
        *options,
        path,
    )
    for each in inputs:
        each.unlink()
    return path


def write_sound(path, sound):
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes((sound.clip(-1, 1) * 32767).astype("<i2").tobytes())
    return path


def read_sound(file, track=0):
    """As one channel, in which sample 0 goes with the first picture."""
    with av.open(file) as container:
        start_s = (
            float(container.streams.video[0].start_time * container.streams.video[0].time_base)
            if container.streams.video
            else 0
        )
        resampler, parts = av.AudioResampler("flt", "mono", RATE), []
        for frame in container.decode(audio=track):
            parts += (
                (round((each.time - start_s) * RATE), each.to_ndarray()[0])
                for each in resampler.resample(frame)
            )
    sound = np.zeros(max(first + len(part) for first, part in parts), np.float32)
    for first, part in (each for each in parts if each[0] >= 0):
        sound[first : first + len(part)] = part
    return sound


def silent_share(sound, start_s, end_s):
    """Of the hundredths of a second in this span."""
    part = sound[round(start_s * RATE) : round(end_s * RATE)]
    steps = np.array_split(np.abs(part), max(len(part) // _STEP, 1))
    return float(np.mean([step.max(initial=0) < 1e-4 for step in steps]))


def _clock(seconds):
    return f"00:{int(seconds) // 60:02}:{int(seconds) % 60:02},{round(seconds % 1 * 1000) % 1000:03}"
