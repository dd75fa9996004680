"""The programs that a user would otherwise run, each held to one thread as filterd is."""

from itertools import takewhile
from pathlib import Path

import av

from filterd.inference.detector import nudenet_path
from filterd.inference.onnx_session import Session


def one_thread_nudenet(side_px: int = 320):
    from nudenet import NudeDetector

    detector = NudeDetector()
    detector.input_width = detector.input_height = side_px
    detector.onnx_session = Session(nudenet_path())
    return detector


def frames(path: Path, seconds: float):
    with av.open(str(path)) as container:
        container.streams.video[0].codec_context.thread_count = 1
        yield from takewhile(lambda frame: frame.time < seconds, container.decode(video=0))


def decode(path: Path, seconds: float) -> None:
    for _ in frames(path, seconds):
        pass


def nudenet(detector, looks_per_s: float, path: Path, seconds: float) -> None:
    due_s = 0.0
    for frame in frames(path, seconds):
        if frame.time + 1e-3 >= due_s:
            due_s += 1 / looks_per_s
            detector.detect(frame.to_ndarray(format="bgr24", threads=1))


def open_nsfw(classifier, path: Path, seconds: float) -> None:
    for number, frame in enumerate(frames(path, seconds)):
        if number % 8 == 0:
            classifier.classify(frame.to_ndarray(format="rgb24", threads=1))


def scene_detect(path: Path, seconds: float) -> None:
    from scenedetect import AdaptiveDetector, detect

    detect(str(path), AdaptiveDetector(), end_time=float(seconds))
