"""Face-free crops of torsos and limbs that the person check keeps.

python -m benchmarks.accuracy.person_check CORPUS

The crops are the detector's own boxes on clips of people, in the part of the picture below every face.
Each is also tried grey and dim. The threshold lies just above the training crops' highest value.
"""

import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
from sklearn.model_selection import GroupKFold

from filterd.analysis.sampler import Frame
from filterd.core.picture import ArrayPicture, Box, Image
from filterd.inference import hub
from filterd.inference.detector import NudeNet
from filterd.inference.person_check import KINDS, SURE, PersonCheck
from filterd.ingest.source import read_pictures
from filterd.training.dataset import read_dataset
from filterd.training.episode_data import COPIES

CLOSE_TO_PEOPLE = (
    *("aerobics", "athletics", "bare_torso", "basketball", "boxing", "drumming", "hands_", "javelin"),
    *("jumping_jack", "pull_ups", "push_ups", "surfing", "swimming", "volleyball"),
)
TRIED = ("original", "grey", "dim")
LEAST_SCORE = 0.15
MARGIN = 0.05


def body_crop(detector: NudeNet, view: Image) -> tuple[Image, Box] | None:
    hits = [hit for hit in detector.detect(view) if hit.box and hit.score >= LEAST_SCORE]
    chin = max((hit.box.bottom for hit in hits if hit.label.startswith("FACE")), default=0.0)
    below = [hit for hit in hits if not hit.label.startswith("FACE") and hit.box.top >= chin]
    if not below or chin > 0.8:
        return None
    box = max(below, key=lambda hit: hit.score).box
    top, bottom = ((edge - chin) / (1 - chin) for edge in (box.top, box.bottom))
    return Box(top=chin).crop(view), Box(box.left, top, box.right, bottom)


def crops(corpus: Path) -> Iterator[tuple[str, str, Image, Box]]:
    detector = NudeNet()
    for clip in read_dataset(corpus, "class"):
        if clip.labels[0].startswith(CLOSE_TO_PEOPLE):
            for picture in islice(read_pictures(clip.path), 0, None, 30):
                if crop := body_crop(detector, Frame(picture).view):
                    view, box = crop
                    for copy in TRIED:
                        yield (
                            clip.group,
                            copy,
                            COPIES[copy](ArrayPicture(0, view)).rgb(*view.shape[1::-1]),
                            box,
                        )


def main(corpus: Path) -> None:
    check = PersonCheck(hub.load_embedder(None))
    rows = [
        (group, copy, [check.probability(kind, view, box) for kind in KINDS.values()])
        for group, copy, view, box in crops(corpus)
    ]
    groups, copies, doubts = map(np.array, zip(*rows, strict=True))
    doubts = doubts.max(axis=1)
    kept = np.zeros(len(rows), bool)
    for train, test in GroupKFold(10).split(doubts, groups=groups):
        kept[test] = doubts[test] <= threshold(doubts[train])
    print(f"{len(rows) // len(TRIED)} crops from {len(set(groups))} source videos; kept, cross-validated:")
    for copy in TRIED:
        print(f"  {copy:9} {kept[copies == copy].mean():.1%}")
    print(f"threshold: {threshold(doubts):.2f} on all crops, {SURE:.2f} in use")


def threshold(doubts: np.ndarray) -> float:
    return doubts.max() + MARGIN


if __name__ == "__main__":
    main(Path(sys.argv[1]))
