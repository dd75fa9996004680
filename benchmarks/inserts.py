"""Short inserts of faces in face-free video: python -m benchmarks.inserts CORPUS [CASES] [SEED] [SENSITIVITY]

An insert counts if the detector scores a face at 0.5 or more on three frames in a row. It is found if those
three frames are blocked. CASES is the number of counted inserts of each kind.
"""

import sys
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path

import av
import cv2
import numpy as np

from filterd.analysis.window import Frame
from filterd.classify.detector import NudeNet
from filterd.engine import Engine, EngineSettings
from filterd.ingest.pictures import DecodedPicture, PictureMaker
from filterd.ingest.source import read_pictures
from filterd.picture import Image, resize
from filterd.training.dataset import Clip, read_dataset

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


def frames_of(clip: Clip) -> Iterator[Image]:
    """The middle of each picture, cut to 16:9."""
    for picture in read_pictures(clip.path):
        width, height = max(WIDTH, round(HEIGHT * picture.aspect)), max(HEIGHT, round(WIDTH / picture.aspect))
        top, left = (height - HEIGHT) // 3, (width - WIDTH) // 2
        yield picture.rgb(width, height)[top : top + HEIGHT, left : left + WIDTH]


def as_pictures(frames: list[Image]) -> list[DecodedPicture]:
    maker = PictureMaker()
    converted = (av.VideoFrame.from_ndarray(np.ascontiguousarray(f), "rgb24") for f in frames)
    return [maker.make(frame.reformat(format="yuv420p"), n / FPS) for n, frame in enumerate(converted)]


def face_score(detector: NudeNet, picture: DecodedPicture) -> float:
    return max((hit.score for hit in detector.detect(Frame(picture).view, FACES)), default=0)


def pasted(ground: Image, picture: Image, share: float, across: float, down: float) -> Image:
    width, height = round(WIDTH * share), round(HEIGHT * share)
    left, top = round(across * (WIDTH - width)), round(down * (HEIGHT - height))
    result = ground.copy()
    result[top : top + height, left : left + width] = resize(picture, width, height)
    return result


def compose(
    kind: str, ground: list[Image], insert: list[Image], start: int, rng: np.random.Generator
) -> list[Image]:
    frames = list(ground)
    fade, place = rng.uniform(0.2, 0.6) * len(insert), rng.random(2)
    for n, picture in enumerate(insert):
        if kind == "faded in":
            weight = min(1, (n + 1) / fade)
            picture = cv2.addWeighted(picture, weight, ground[start + n], 1 - weight, 0)
        elif kind == "picture in picture":
            picture = pasted(ground[start + n], picture, 0.5, *place)
        frames[start + n] = picture
    if kind == "grey":
        return [cv2.cvtColor(cv2.cvtColor(f, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB) for f in frames]
    if kind == "dim":
        return [cv2.convertScaleAbs(f, alpha=0.4) for f in frames]
    if kind == "bordered":
        return [pasted(np.zeros_like(f), f, 0.6, 0.5, 0.5) for f in frames]
    return frames


def first_three(detector: NudeNet, pictures: list[DecodedPicture]) -> list[DecodedPicture]:
    """The first three in a row at 0.5 or more. Trying the last of three first skips most frames."""
    first = 0
    while first + 3 <= len(pictures):
        low = next((n for n in (2, 1, 0) if face_score(detector, pictures[first + n]) < 0.5), None)
        if low is None:
            return pictures[first : first + 3]
        first += low + 1
    return []


def main(corpus: Path, cases: int = 100, seed: int = 1, sensitivity: str = "normal") -> None:
    rng = np.random.default_rng(seed)
    settings = {"policies": {"faces": {"block": FACES}}, "sensitivity": sensitivity}
    engine, detector = Engine(EngineSettings.model_validate(settings), ["faces"]), NudeNet()
    clips = read_dataset(corpus, "class")
    people = [clip for clip in clips if clip.labels[0] in WITH_FACES]
    scenery = [clip for clip in clips if clip.labels[0] in WITHOUT_FACES]
    candidates = (
        list(islice(frames_of(scenery[n]), BACKGROUND_FRAMES)) for n in rng.permutation(len(scenery))
    )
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
            source = list(frames_of(people[rng.integers(len(people))]))
            offset, start = rng.integers(max(1, len(source) - length)), int(rng.integers(15, 60))
            insert, ground = source[offset : offset + length], grounds[rng.integers(len(grounds))]
            # The background is played backwards too, to leave room after the insert.
            ground = (ground + ground[::-1])[: start + len(insert) + 2 * FPS]
            pictures = as_pictures(compose(kind, ground, insert, start, rng))
            inserted = pictures[start : start + len(insert)]
            if not (seen := first_three(detector, inserted)):
                continue
            analyzer = engine.analyzer("faces")
            for picture in pictures:
                analyzer.feed(picture, datetime.now(UTC))
            analyzer.finish()
            blocked = [picture for picture in pictures if analyzer.reason_at(picture.position_s)]
            counted += 1
            found += all(picture in blocked for picture in seen)
            whole += all(picture in blocked for picture in inserted)
            if blocked:
                before_s = max(before_s, inserted[0].position_s - blocked[0].position_s)
                after_s = max(after_s, blocked[-1].position_s - inserted[-1].position_s)
        print(
            f"{kind:20} {found:4}/{counted:<5} {whole:4}/{counted:<16} {before_s:.2f} s, {after_s:.2f} s",
            flush=True,
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:4]), *sys.argv[4:])
