"""Programmes joined from corpus clips, encoded as a broadcaster would, and kept for later runs."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path

from filterd.core.picture import Image, Picture
from filterd.inference.hub import cache_dir
from filterd.ingest.source import read_pictures
from filterd.training.dataset import read_dataset
from tests.support.footage import write_video

FPS = 30
KBIT_PER_S = {360: 800, 720: 2500, 1080: 5000}
CLASSES = {
    "fast-cut": {"commercial"},
    "skin-heavy": {"bare_torso", "boxing", "hands_pottery", "face_closeup"},
    "faces": {"news"},
    "no faces": {"surfing"},
}
_CLIP_S = 8


@dataclass(frozen=True)
class Footage:
    """`mixed` is the three HD recordings among clips from the whole corpus. `still` is the HD debate.

    `broadcast` is as hard as television. Each minute has 24 s of the HD recordings, cut every 3 s, 21 s of
    edited programmes, and 15 s of adverts.
    """

    content: str
    height: int = 720
    codec: str = "libx264"
    seconds: int = 30

    def __str__(self) -> str:
        return f"{self.content} {self.height}p H.{self.codec[-3:]} {self.seconds} s"

    def path(self, corpus: Path) -> Path:
        path = cache_dir() / "benchmarks" / f"{self}.mp4"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            rate = KBIT_PER_S[self.height] * (600 if self.codec == "libx265" else 1000)
            options = {"preset": "veryfast", "g": str(2 * FPS), "b": str(rate), "x265-params": "log-level=0"}
            frames = islice(self._frames(corpus), self.seconds * FPS)
            write_video(path.with_suffix(".part.mp4"), frames, FPS, self.codec, options).rename(path)
        return path

    def _frames(self, corpus: Path) -> Iterator[Image]:
        clips = read_dataset(corpus, "class")
        random.Random(1).shuffle(clips)
        if self.content == "broadcast":
            adverts = [clip.path for clip in clips if clip.labels[0] == "commercial"]
            yield from (each.rgb(self.height * 16 // 9, self.height) for each in _broadcast(corpus, adverts))
        paths = [clip.path for clip in clips if clip.labels[0] in CLASSES.get(self.content, clip.labels)]
        if self.content == "mixed":
            for number, recording in enumerate(sorted((corpus / "hd").glob("*.mp4"))):
                paths.insert(3 * number + 1, recording)
        elif self.content == "still":
            paths = [corpus / "hd" / "debate.mp4"]
        for path in cycle(paths):
            for picture in islice(read_pictures(path), None if self.content == "still" else _CLIP_S * FPS):
                yield picture.rgb(self.height * 16 // 9, self.height)


def _broadcast(corpus: Path, adverts: list[Path]) -> Iterator[Picture]:
    def endless(path: Path) -> Iterator[Picture]:
        while True:
            yield from read_pictures(path)

    recordings, programmes = (
        cycle(map(endless, sorted(corpus.glob(each)))) for each in ("hd/*.mp4", "cuts/course*.mp4")
    )
    next_advert = cycle(map(endless, adverts))
    while True:
        for _ in range(8):
            yield from islice(next(recordings), 3 * FPS)
        for _ in range(3):
            yield from islice(next(programmes), 7 * FPS)
        for _ in range(2):
            yield from islice(next(next_advert), 15 * FPS // 2)
