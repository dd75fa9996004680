"""The detector's hit rate and the skin model's, on lighter and darker faces.

`skin_tones.csv` gives each clip's apparent skin tone and the middle of its face one second in. Both are
model-labelled, without the detector's help. The photographs come with skin masks, and are split at the median
lightness of their skin.
"""

import csv
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from filterd.analysis.sampler import Frame
from filterd.analysis.score_sum import THRESHOLDS
from filterd.core.picture import ArrayPicture, Box, Image, Picture, fit
from filterd.features.skin.regions import skin_pixels
from filterd.inference.detector import NudeNet
from filterd.ingest.source import read_pictures
from filterd.training.episode_data import COPIES

_HALF_PATCH = 0.03  # of the frame's height
_SIDE = 426

Face = tuple[str, Picture, Image]
"""A group, a picture, and a mask of skin in it."""


def clip_faces(corpus: Path) -> Iterator[Face]:
    with Path(__file__).with_suffix(".csv").open() as file:
        for row in csv.DictReader(file):
            picture = next(p for p in read_pictures(corpus / row["file"]) if p.position_s >= 1)
            mask = np.zeros(fit(picture.aspect, _SIDE)[::-1], bool)
            x, y, half_width = float(row["x"]), float(row["y"]), _HALF_PATCH / picture.aspect
            Box(x - half_width, y - _HALF_PATCH, x + half_width, y + _HALF_PATCH).crop(mask)[:] = True
            yield f"clips, {row['tone']}", picture, mask


def photo_faces(corpus: Path) -> Iterator[Face]:
    faces = []
    for path in sorted((corpus / "skin/pratheepan/images").iterdir()):
        picture = ArrayPicture(0, cv2.imread(path, cv2.IMREAD_COLOR_RGB))
        size = fit(picture.aspect, _SIDE)
        mask = cv2.resize(cv2.imread(path.parents[1] / "masks" / f"{path.stem}.png")[..., 0], size) > 127
        lightness = np.median(cv2.cvtColor(picture.rgb(*size), cv2.COLOR_RGB2LAB)[mask, 0])
        faces.append((lightness, picture, mask))
    middle = np.median([lightness for lightness, _, _ in faces])
    for lightness, picture, mask in faces:
        yield f"photos, {'darker' if lightness < middle else 'lighter'} half", picture, mask


def main(corpus: Path) -> None:
    detector = NudeNet()
    found = defaultdict(list)
    for group, original, mask in [*clip_faces(corpus), *photo_faces(corpus)]:
        for copy in ("original", "dim"):
            picture = COPIES[copy](original)
            scores = [
                hit.score for hit in detector.detect(Frame(picture).view) if hit.label.startswith("FACE")
            ]
            skin = skin_pixels(picture.rgb(*mask.shape[::-1]))[mask] > 0
            found[copy, group].append((max(scores, default=0), skin.mean()))
    print("| Faces | Copy | Detector finds | Mean score | Skin pixels found |\n|---|---|---|---|---|")
    for copy, group in sorted(found, key=lambda key: (key[0] == "dim", key[1])):
        scores, skin = np.transpose(found[copy, group])
        hits = (scores > THRESHOLDS["normal"].flag).sum()
        print(f"| {group} | {copy} | {hits} of {len(scores)} | {scores.mean():.2f} | {skin.mean():.0%} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
