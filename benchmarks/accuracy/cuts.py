"""Shot boundaries against published truth, beside PySceneDetect (`pip install -e '.[bench]'`).

The thresholds were set with the edited videos in view, so made-up edits of the corpus's clips follow them.
"""

import argparse
import json
import random
import time
from collections import Counter
from itertools import islice
from pathlib import Path

import numpy as np
from scenedetect import AdaptiveDetector, detect

from filterd.analysis.shots import ShotFinder
from filterd.ingest.source import read_pictures
from filterd.training.dataset import read_dataset

_ONE_SHOT_SETS = ("UCF101", "KTH", "Weizmann", "FaceForensics++")
_HALF = 60  # frames from each clip of a made-up edit
_EDITS = 300

Found = tuple[list[int], list[int]]
"""The frames of cuts, and of gradual transitions."""


def find(frames) -> Found:
    finder, numbers, found = ShotFinder(), {}, []
    for number, (position_s, thumb) in enumerate(frames):
        numbers[position_s] = number
        found += finder.step(position_s, thumb)
    found += finder.finish()
    return tuple(
        [numbers[b.position_s] for b in found if b.transition == kind] for kind in ("cut", "gradual")
    )


def ours(path: Path) -> Found:
    return find((picture.position_s, picture.thumb()) for picture in read_pictures(path))


def adaptive(path: Path) -> Found:
    return [start.frame_num for start, _ in detect(str(path), AdaptiveDetector())[1:]], []


def tally(truth: dict, cuts: list[int], gradual: list[int]) -> Counter:
    """A cut reported inside a gradual transition is a false cut, though it finds the transition."""

    def inside(frame, span):
        return span[0] <= frame <= span[1] + 1

    hits = sum(any(abs(cut - true) <= 1 for cut in cuts) for true in truth["cuts"])
    others = [frame for frame in cuts + gradual if all(abs(frame - true) > 1 for true in truth["cuts"])]
    return Counter(
        cuts=len(truth["cuts"]),
        hits=hits,
        exact=len(set(cuts) & set(truth["cuts"])),
        false=len(cuts) - hits,
        gradual=len(truth["gradual"]),
        gradual_hits=sum(any(inside(frame, span) for frame in others) for span in truth["gradual"]),
        stray=sum(not any(inside(frame, span) for span in truth["gradual"]) for frame in others),
    )


def published(folder: Path) -> None:
    truths = [json.loads(path.read_text()) for path in sorted(folder.glob("*.json"))]
    print("| Detector | Cuts found | Exact | False cuts | F1 | Gradual found | In no transition | CPU |")
    print("|---|---|---|---|---|---|---|---|")
    for name, detector in {"filterd": ours, "PySceneDetect, adaptive": adaptive}.items():
        began = time.process_time()
        n = sum((tally(t, *detector(folder / t["file"])) for t in truths if t["cuts"]), Counter())
        f1 = 2 * n["hits"] / (n["cuts"] + n["hits"] + n["false"])
        print(
            f"| {name} | {n['hits']} of {n['cuts']} | {n['exact']} | {n['false']} | {f1:.3f} "
            f"| {n['gradual_hits']} of {n['gradual']} | {n['stray']} | {time.process_time() - began:.1f} s |"
        )
    for truth in truths:
        if "black_boundaries" in truth:
            print(
                f"\n{truth['file']}: black at {truth['black_boundaries']}; found",
                ours(folder / truth["file"]),
            )


def made_up(corpus: Path) -> None:
    """Nothing is filtered: a cut that a clip happens to hold counts against us."""
    clips = [clip for clip in read_dataset(corpus, "class") if clip.columns["dataset"] in _ONE_SHOT_SETS]
    thumbs = {clip: np.array([p.thumb() for p in islice(read_pictures(clip.path), _HALF)]) for clip in clips}
    clips = [clip for clip in clips if len(thumbs[clip]) == _HALF]
    dice, right = random.Random(0), Counter()

    def at_30(*parts) -> Found:
        frames = np.concatenate(parts).clip(0, 255).astype(np.uint8)
        return find((number / 30, frame) for number, frame in enumerate(frames))

    for _ in range(_EDITS):
        first = dice.choice(clips)
        others = [clip for clip in clips if clip.group != first.group]
        alike = [clip for clip in others if clip.labels == first.labels] or others
        a, b, similar = (
            thumbs[clip].astype(float) for clip in (first, dice.choice(others), dice.choice(alike))
        )
        one_cut, black = ([_HALF], []), np.array([16, 128, 128]).reshape(3, 1, 1)
        right["a cut"] += at_30(a, b) == one_cut
        right["a cut within one class"] += at_30(a, similar) == one_cut
        right["a cut at 30% brightness"] += at_30(0.3 * a + 0.7 * black, 0.3 * b + 0.7 * black) == one_cut
        lit = a.copy()
        lit[30 : 30 + dice.randint(1, 4), 0] += dice.choice([60, 120, 255])
        right["a flash of 1 to 4 frames"] += at_30(lit) == ([], [])
        length = dice.choice([8, 15, 30])
        share = np.linspace(0, 1, length + 2)[1:-1].reshape(-1, 1, 1, 1)
        cuts, gradual = at_30(a[:-length], a[-length:] * (1 - share) + b[:length] * share, b[length:])
        right["a dissolve"] += not cuts and len(gradual) == 1 and _HALF - length <= gradual[0] <= _HALF + 3
    print(f"\n| Edit | Exactly right, of {_EDITS} |\n|---|---|")
    for name, count in right.items():
        print(f"| {name} | {count / _EDITS:.1%} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    corpus = parser.parse_args().corpus
    published(corpus / "cuts")
    made_up(corpus)


if __name__ == "__main__":
    main()
