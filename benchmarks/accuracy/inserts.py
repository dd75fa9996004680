"""Short inserts of faces in face-free video.

python -m benchmarks.accuracy.inserts CORPUS [CASES] [SEED] [SENSITIVITY]

An insert counts if the detector scores a face at 0.5 or more on three frames in a row. It is found if those
three frames are blocked. CASES is the number of counted inserts of each kind.
"""

import sys
from collections.abc import Iterable
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path

import av
import cv2
import numpy as np

from filterd.analysis.sampler import Frame
from filterd.core.picture import Image, resize
from filterd.engine import Engine, EngineSettings
from filterd.inference.detector import NudeNet
from filterd.ingest.pictures import DecodedPicture, PictureMaker
from filterd.ingest.source import read_pictures
from filterd.training.dataset import read_dataset

FACES = ("FACE_FEMALE", "FACE_MALE")
KINDS = ("plain", "grey", "dim", "bordered", "faded in", "picture in picture")
WIDTH, HEIGHT, FPS = 426, 240, 30
BACKGROUND_FRAMES = 120
WITHOUT_FACES = {"surfing", "car", "skydiving", "football", "hands_cards", "hands_typing", "bike", "dog"}
WITH_FACES = {
    "news",
    "face_closeup",
    "commercial",
    "drumming",
    "aerobics",
    "boxing",
    "push_ups",
    "bare_torso",
}


def frames_of(pictures: Iterable[DecodedPicture]) -> list[Image]:
    """The middle of each picture, cut to 16:9."""
    frames = []
    for picture in pictures:
        width = max(WIDTH, round(HEIGHT * picture.aspect))
        height = max(HEIGHT, round(WIDTH / picture.aspect))
        top, left = (height - HEIGHT) // 3, (width - WIDTH) // 2
        frames.append(picture.rgb(width, height)[top : top + HEIGHT, left : left + WIDTH].copy())
    return frames


def as_pictures(frames: list[Image]) -> list[DecodedPicture]:
    maker = PictureMaker()
    planes = (cv2.cvtColor(frame, cv2.COLOR_RGB2YUV_I420) for frame in frames)
    return [maker.make(av.VideoFrame.from_ndarray(p, "yuv420p"), n / FPS) for n, p in enumerate(planes)]


def face_score(detector: NudeNet, picture: DecodedPicture) -> float:
    return max((hit.score for hit in detector.detect(Frame(picture).view, FACES)), default=0)


def pasted(ground: Image, picture: Image, share: float, across: float, down: float) -> Image:
    width, height = round(WIDTH * share), round(HEIGHT * share)
    left, top = round(across * (WIDTH - width)), round(down * (HEIGHT - height))
    result = ground.copy()
    result[top : top + height, left : left + width] = resize(picture, width, height)
    return result


def laid_over(kind: str, ground: list[Image], insert: list[Image], rng: np.random.Generator) -> list[Image]:
    pairs = list(zip(insert, ground, strict=False))
    if kind == "faded in":
        weights = np.minimum(1, np.arange(1, len(insert) + 1) / (rng.uniform(0.2, 0.6) * len(insert)))
        return [cv2.addWeighted(a, w, b, 1 - w, 0) for (a, b), w in zip(pairs, weights, strict=True)]
    if kind == "picture in picture":
        place = rng.random(2)
        return [pasted(below, above, 0.5, *place) for above, below in pairs]
    return insert


def graded(kind: str, frames: list[Image]) -> list[Image]:
    if kind == "grey":
        return [cv2.cvtColor(cv2.cvtColor(f, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB) for f in frames]
    if kind == "dim":
        return [cv2.convertScaleAbs(f, alpha=0.4) for f in frames]
    if kind == "bordered":
        return [pasted(np.zeros_like(f), f, 0.6, 0.5, 0.5) for f in frames]
    return frames


def first_of_three(detector: NudeNet, pictures: list[DecodedPicture]) -> int | None:
    """The first three in a row at 0.5 or more. Trying the last of three first skips most frames."""
    first = 0
    while first + 3 <= len(pictures):
        low = next((n for n in (2, 1, 0) if face_score(detector, pictures[first + n]) < 0.5), None)
        if low is None:
            return first
        first += low + 1
    return None


def main(corpus: Path, cases: int = 100, seed: int = 1, sensitivity: str = "normal") -> None:
    rng = np.random.default_rng(seed)
    settings = {"policies": {"faces": {"block": FACES}}, "sensitivity": sensitivity}
    engine, detector = Engine(EngineSettings.model_validate(settings)), NudeNet()
    clips = read_dataset(corpus, "class")
    people = [clip for clip in clips if clip.labels[0] in WITH_FACES]
    scenery = [clip for clip in clips if clip.labels[0] in WITHOUT_FACES]
    shuffled = (scenery[n].path for n in rng.permutation(len(scenery)))
    candidates = (frames_of(islice(read_pictures(path), BACKGROUND_FRAMES)) for path in shuffled)
    face_free = (
        frames
        for frames in candidates
        if len(frames) == BACKGROUND_FRAMES
        and all(face_score(detector, p) < 0.1 for p in as_pictures(frames[::8]))
    )
    grounds = list(islice(face_free, 25))
    print(f"{'kind':20} found      whole insert blocked  longest overshoot before, after")
    for kind in KINDS:
        counted = found = whole = 0
        before_s = after_s = 0.0
        while counted < cases:
            length = round(FPS * np.exp(rng.uniform(np.log(0.1), np.log(2))))
            source = list(read_pictures(people[rng.integers(len(people))].path))
            offset, start = rng.integers(max(1, len(source) - length)), int(rng.integers(15, 60))
            ground = grounds[rng.integers(len(grounds))]
            ground = ground + ground[::-1]  # played backwards too, to leave room after the insert
            insert = laid_over(kind, ground[start:], frames_of(source[offset : offset + length]), rng)
            if (first := first_of_three(detector, as_pictures(graded(kind, insert)))) is None:
                continue
            end = start + len(insert)
            pictures = as_pictures(graded(kind, [*ground[:start], *insert, *ground[end : end + 2 * FPS]]))
            inserted = pictures[start:end]
            analyzer = engine.analyzer("faces")
            for picture in pictures:
                analyzer.feed(picture, datetime.now(UTC))
            analyzer.finish()
            blocked = [picture for picture in pictures if analyzer.judge.reason_at(picture.position_s)]
            counted += 1
            found += all(picture in blocked for picture in inserted[first : first + 3])
            whole += all(picture in blocked for picture in inserted)
            if blocked:
                before_s = max(before_s, inserted[0].position_s - blocked[0].position_s)
                after_s = max(after_s, blocked[-1].position_s - inserted[-1].position_s)
                if blocked[-1].position_s - inserted[-1].position_s > 1.5:
                    own = max(face_score(detector, picture) for picture in pictures[end:])
                    print(f"  over 1.5 s after an insert, where the background itself scores {own:.2f}")
        print(
            f"{kind:20} {found:4}/{counted:<5} {whole:4}/{counted:<16} {before_s:.2f} s, {after_s:.2f} s",
            flush=True,
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:4]), *sys.argv[4:])
