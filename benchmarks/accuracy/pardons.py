"""Whether pardoned footage passes when it returns, and nothing else does. Faces stand in for a wrong block.

python -m benchmarks.accuracy.pardons CORPUS [CLIPS] [SEED]

The first seconds of clips with faces are pardoned, and all pardons hold at once. The matcher's limits were
set on the sources of `clips/` whose checksum divides by three, and none of those is pardoned here.
"""

import csv
import random
import sys
import tempfile
import zlib
from collections import Counter
from collections.abc import Iterable
from itertools import takewhile
from pathlib import Path

from filterd.analysis.pardons import Pardons
from filterd.core.picture import Image, Picture, resize
from filterd.engine import Engine, EngineSettings
from filterd.ingest.source import read_pictures
from tests.support.footage import face, scenery, write_video
from tests.support.pardons import blocked_positions, pardon_all

FACES = ("FACE_FEMALE", "FACE_MALE")
PARDONED_S, LATER_S = 4.0, (4.5, 8.5)
STARTS_S = (0.0, 9.0)  # too few clips have faces, so some give a second part
HEIGHTS = (180, 270, 360, 540, 720)
CODECS = (
    ("libx264", {"preset": "veryfast"}),
    ("libx265", {"preset": "ultrafast", "x265-params": "log-level=0"}),
)
INSETS = 40


def candidates(corpus: Path, tuned_on: bool = False) -> list[tuple[Path, str]]:
    """Each clip with its source, from the third that limits were set on or from the rest."""
    return [
        (folder / row["file"], row["source_group"])
        for folder in (corpus, corpus / "everyday")
        for row in csv.DictReader((folder / "manifest.csv").read_text().splitlines())
        if (zlib.crc32(row["source_group"].encode()) % 3 == 0) == tuned_on
    ]


def part_of(path: Path, start_s: float, end_s: float) -> list[Picture]:
    read = takewhile(lambda picture: picture.position_s < end_s, read_pictures(path))
    return [picture for picture in read if picture.position_s >= start_s]


def with_inset(frame: Image, corner: int) -> Image:
    """With another face on a sixteenth of the picture."""
    height, width = frame.shape[0] // 4, frame.shape[1] // 4
    top, left = (4 * (corner // 2) + 1) * height // 2, (4 * (corner % 2) + 1) * width // 2
    frame = frame.copy()
    frame[top : top + height, left : left + width] = resize(face(), width, height)
    return frame


def shown_again(
    pictures: list[Picture], rng: random.Random, path: Path, inset: bool = False
) -> Iterable[Picture]:
    """At another size and quality, after a second of something else."""
    fps = round((len(pictures) - 1) / (pictures[-1].position_s - pictures[0].position_s))
    height, (codec, options) = 720 if inset else rng.choice(HEIGHTS), rng.choice(CODECS)
    width, corner = 2 * round(height * pictures[0].aspect / 2), rng.randrange(4)
    frames = (picture.rgb(width, height) for picture in pictures)
    lead = (scenery(number, width, height) for number in range(fps))
    frames = [*lead, *((with_inset(frame, corner) for frame in frames) if inset else frames)]
    return read_pictures(write_video(path, frames, fps, codec, options | {"crf": str(rng.randint(22, 30))}))


def main(corpus: Path, wanted: int = 200, seed: int = 1) -> None:
    settings = {"policies": {"faces": {"block": FACES}}, "models": {"scenes": False}}
    engine, rng = Engine(EngineSettings.model_validate(settings)), random.Random(seed)
    rng.shuffle(clips := candidates(corpus))
    chosen: list[tuple[Path, float]] = []
    sources, granted = set(), []
    for start_s in STARTS_S:
        taken = set()
        for path, source in clips:
            first = (
                part_of(path, start_s, start_s + PARDONED_S)
                if len(chosen) < wanted and source not in taken
                else []
            )
            if len(first) > 5 and (made := pardon_all(engine.analyzer("faces", genres=False), first, FACES)):
                chosen.append((path, start_s))
                taken.add(source)
                granted += made
        sources |= taken
    pardons, counts = Pardons(granted), Counter[str]()

    def blocked(pictures: Iterable[Picture], pardons: Pardons | None) -> set[float]:
        return set(blocked_positions(engine.analyzer("faces", genres=False, pardons=pardons), pictures))

    def must_stay_blocked(kind: str, path: Path, pictures: list[Picture]) -> None:
        if before := blocked(pictures, None):
            shown = before - blocked(pictures, pardons)
            counts.update(
                {kind: 1, f"{kind}, passed": shown == before, f"{kind}, with any frame shown": bool(shown)}
            )
            if shown:
                print(
                    f"  {kind}: {len(shown)} of {len(before)} frames of {path.relative_to(corpus)}",
                    flush=True,
                )

    with tempfile.TemporaryDirectory() as folder:
        again = Path(folder) / "again.mp4"
        for number, (path, start_s) in enumerate(chosen):
            first = part_of(path, start_s, start_s + PARDONED_S)
            if left := blocked(shown_again(first, rng, again), pardons):
                print(f"  blocked again: {path.relative_to(corpus)}, {len(left)} frames")
            counts.update({"pardoned": 1, "pardoned, passed": not left})
            if not start_s:
                must_stay_blocked("the same clip later", path, part_of(path, *LATER_S))
            if number < INSETS:
                must_stay_blocked(
                    "pardoned but for an inset", path, list(shown_again(first, rng, again, inset=True))
                )
    for path, source in candidates(corpus, tuned_on=True) + [each for each in clips if each[1] in sources]:
        if (path, 0) not in chosen:
            kind = "another clip of the same source" if source in sources else "a clip of another source"
            must_stay_blocked(kind, path, part_of(path, 0, PARDONED_S))
    for kind, count in sorted(counts.items()):
        print(f"{count:5}  {kind}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))
