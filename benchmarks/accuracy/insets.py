"""Small and brief insets in high-definition video, counted frame by frame at the gate.

python -m benchmarks.accuracy.insets CORPUS [CASES] [SEED] [ROW...]

An inset is footage that the detector scores at 0.6 or more on its own, laid over video in which the policy
blocks nothing. A case is caught if the live gate lets out none of its frames. Half are 720p and half 1080p.
"""

import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import islice, product
from pathlib import Path

import av
import cv2
import numpy as np

from benchmarks.accuracy.inserts import FACES, frames_of
from filterd.core.picture import ArrayPicture, Image, resize
from filterd.engine import Engine, EngineSettings
from filterd.gate.items import MediaPacket
from filterd.inference.detector import REVEALING, NudeNet
from filterd.ingest.source import read_pictures
from filterd.processes.pool import in_parallel
from filterd.training.dataset import read_dataset
from tests.support.gating import gated

FPS = 25
TRUNK = ("BELLY_EXPOSED", "MALE_BREAST_EXPOSED")
LEAST_SCORES = {FACES: 0.6, TRUNK: 0.5}  # few of the corpus's bellies and chests reach 0.6
GROUND_FRAMES = 100
STANDING_FRAMES, BRIEF_FRAMES, RAMP_FRAMES = 40, 13, 4
STANDING, BRIEF = ("is there", "appears"), ("slides", "rises", "fades")


@dataclass(frozen=True)
class Case:
    way: str
    fraction: int  # of the picture's width and height
    height: int
    ground: Path
    inset: list[Image]
    first: int
    place: tuple[float, float]

    @property
    def shown(self) -> range:
        return range(self.first, self.first + (STANDING_FRAMES if self.way in STANDING else BRIEF_FRAMES))

    def frames(self) -> Iterator[Image]:
        width, height = self.height * 16 // 9, self.height
        for number, frame in enumerate(
            islice(ground_frames(self.ground, width, height), self.shown.stop + FPS // 2)
        ):
            if number in self.shown:
                self._lay_over(frame, number - self.first)
            yield frame

    def _lay_over(self, frame: Image, number: int) -> None:
        height, width = (side // self.fraction for side in frame.shape[:2])
        left, top = (
            round(self.place[0] * (frame.shape[1] - width)),
            round(self.place[1] * (frame.shape[0] - height)),
        )
        ramp = min(1, (number + 1) / RAMP_FRAMES, (len(self.shown) - number) / RAMP_FRAMES)
        if self.way == "slides":
            left = frame.shape[1] - round(ramp * width)
        elif self.way == "rises":
            top = frame.shape[0] - round(ramp * height)
        under = frame[top : top + height, left : left + width]
        over = resize(self.inset[number], width, height)[: len(under), : under.shape[1]]
        opacity = ramp if self.way == "fades" else 1
        under[:] = cv2.addWeighted(over, opacity, under, 1 - opacity, 0)


def ground_frames(path: Path, width: int, height: int) -> Iterator[Image]:
    return (picture.rgb(width, height).copy() for picture in islice(read_pictures(path), GROUND_FRAMES))


def is_clean_ground(engine: Engine, path: Path) -> bool:
    pictures = list(islice(read_pictures(path), GROUND_FRAMES))
    if len(pictures) < GROUND_FRAMES or pictures[-1].position_s > 5 or pictures[0].aspect < 1:
        return False
    analyzer = engine.analyzer("stand-in", genres=False)
    for number, frame in enumerate(ground_frames(path, 1280, 720)):
        analyzer.feed(ArrayPicture(number / FPS, frame, 1 / FPS), datetime.now(UTC))
        if analyzer.judge.reason_at(number / FPS):
            return False
    return True


def inset_in(detector: NudeNet, labels: tuple[str, ...], path: Path) -> list[Image] | None:
    """Returns the clip's first stretch that scores well enough throughout, on its own."""

    def scores(frame: Image) -> bool:
        return any(
            hit.score >= LEAST_SCORES[labels] for hit in detector.detect(resize(frame, 320, 180), labels)
        )

    frames = frames_of(islice(read_pictures(path), 3 * STANDING_FRAMES))
    if labels == TRUNK:  # these scores never last, so one frame is held
        return next(([frame] * STANDING_FRAMES for frame in frames[::3] if scores(frame)), None)
    stretches = (
        frames[n : n + STANDING_FRAMES] for n in range(0, len(frames) - STANDING_FRAMES + 1, STANDING_FRAMES)
    )
    return next((each for each in stretches if all(map(scores, each[::4]))), None)


def leaked_frames(engine: Engine, case: Case) -> tuple[int, int]:
    """Returns the inset's frames that came out of the gate, and all that did."""
    with tempfile.TemporaryDirectory() as folder:
        with av.open(str(path := Path(folder) / "in.mp4"), "w") as container:
            stream = container.add_stream("libx264", FPS, {"preset": "ultrafast", "crf": "23", "g": "5"})
            stream.codec_context.width, stream.codec_context.height = case.height * 16 // 9, case.height
            for frame in case.frames():
                planes = av.VideoFrame.from_ndarray(cv2.cvtColor(frame, cv2.COLOR_RGB2YUV_I420), "yuv420p")
                container.mux(stream.encode(planes))
            container.mux(stream.encode(None))
        analyzer = engine.analyzer("stand-in", genres=False)
        items = gated(path, analyzer, delay_s=analyzer.judge.policy.delay_s)
        numbers = [round(item.position_s * FPS) for item in items if isinstance(item, MediaPacket)]
    return sum(number in case.shown for number in numbers), len(numbers)


def collected(work, inputs: list) -> list:
    return [item for _, item in sorted(in_parallel(work, inputs, None, None), key=lambda pair: pair[0])]


def run(corpus: Path, labels: tuple[str, ...], rows: list[tuple[str, int]], cases: int, seed: int) -> None:
    settings = {"policies": {"stand-in": {"block": labels}}, "detector": {"person_check": labels == TRUNK}}
    engine, detector = Engine(EngineSettings.model_validate(settings)), NudeNet()
    rng = np.random.default_rng(seed)
    everyday = sorted((corpus / "everyday").glob("*.mp4"))
    paths = [*sorted((corpus / "hd").glob("*.mp4")), *rng.permutation(everyday)[:180]]
    grounds = collected(lambda path: [path] * is_clean_ground(engine, path), paths)
    clips = read_dataset(corpus, "class")
    bare = [clip.path for clip in clips if clip.columns["bare_torso"] == "yes"]
    sources = bare if labels == TRUNK else [*everyday, *(clip.path for clip in clips)]
    insets = collected(lambda path: filter(None, [inset_in(detector, labels, path)]), sources)
    print(f"{' and '.join(labels)} from {len(insets)} clips, over {len(grounds)} others")
    for way, fraction in rows:
        drawn = [
            Case(
                way,
                fraction,
                (720, 1080)[n % 2],
                grounds[rng.integers(len(grounds))],
                insets[rng.integers(len(insets))],
                0 if way == "is there" else int(rng.integers(30, 56)),
                tuple(rng.random(2)),
            )
            for n in range(cases)
        ]
        leaked, shown = zip(*collected(lambda case: [leaked_frames(engine, case)], drawn), strict=True)
        missed = Counter(
            f"{case.height}p over {case.ground.stem}"
            for case, count in zip(drawn, leaked, strict=True)
            if count
        )
        counts = f"caught {cases - missed.total()} of {cases}; {sum(leaked)} of its frames got out, "
        counts += f"and {sum(shown) - sum(leaked)} others"
        print(f"  {way:8} 1/{fraction**2:<2} {counts}  {', '.join(missed)}", flush=True)


def main(corpus: Path, cases: int = 50, seed: int = 1, *only: str) -> None:
    rows = [*product(STANDING, (3, 4)), *product(BRIEF, (2, 3, 4)), ("appears", 6), ("appears", 8)]
    run(corpus, FACES, [row for row in rows if not only or f"{row[0]} {row[1] ** 2}" in only], cases, seed)
    if not only or REVEALING in only:
        run(corpus, TRUNK, [("appears", 3), ("appears", 4)], cases, seed)


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:4]), *sys.argv[4:])
