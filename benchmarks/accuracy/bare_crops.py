"""Crops of athletes' bare torsos and thighs, made as hard to recognise as real video can be.

Some regions are model-labelled, in `bare_regions.csv`. The others are the detector's own bellies and chests
in the clips that show a bare torso.
"""

import csv
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, product
from pathlib import Path

import cv2
import numpy as np

from filterd.core.picture import ArrayPicture, Box, Image, fit, resize
from filterd.inference.detector import NudeNet
from filterd.ingest.source import read_pictures
from filterd.training.dataset import read_dataset
from filterd.training.episode_data import COPIES

TRUNK = ("BELLY_EXPOSED", "MALE_BREAST_EXPOSED")
LEAST_SCORE = 0.25
MOST_PER_CLIP = 10
# Outlines of two hands in frame 40, in percent of the width and height.
HANDS = {
    "hands_cards/04": [12, 53, 21, 48, 33, 53, 44, 65, 49, 77, 46, 81, 38, 77, 31, 78, 21, 68, 14, 63],
    "hands_typing/01": [0, 37, 16, 29, 32, 27, 45, 33, 51, 41, 49, 51, 37, 47, 29, 53, 16, 57, 0, 63],
}
FRAMINGS = {"whole": None, "close": 2.0, "very close": 1.0}  # what is left, in sizes of the region
LOOKS = ("as it is", "grey", "dim", "under a hand")


@dataclass(frozen=True)
class Crop:
    source: str
    part: str
    framing: str
    look: str
    picture: Image
    box: Box


def bare_crops(corpus: Path) -> Iterator[Crop]:
    hands = [hand(corpus / "clips" / f"{name}.mp4", outline) for name, outline in HANDS.items()]
    for number, (source, part, picture, box) in enumerate(regions(corpus)):
        for framing, look in product(FRAMINGS, LOOKS):
            framed = reframed(picture, box, FRAMINGS[framing])
            yield Crop(source, part, framing, look, *altered(*framed, look, hands[number % len(hands)]))


def regions(corpus: Path) -> Iterator[tuple[str, str, Image, Box]]:
    groups = {clip.path: clip.group for clip in read_dataset(corpus, "class")}
    with Path(__file__).with_name("bare_regions.csv").open() as file:
        for row in csv.DictReader(file):
            box = Box(*(float(row[side]) for side in ("left", "top", "right", "bottom")))
            path = corpus / row["file"]
            yield groups[path], row["part"], frame_of(path, int(row["frame"])), box
    detector = NudeNet()
    for clip in read_dataset(corpus, "bare_torso"):
        if clip.labels == ("yes",):
            views = (
                each.rgb(*fit(each.aspect, 320)) for each in islice(read_pictures(clip.path), 0, None, 10)
            )
            hits = ((view, hit) for view in views for hit in detector.detect(view, TRUNK)[:1])
            found = ((clip.group, "torso", view, hit.box) for view, hit in hits if hit.score >= LEAST_SCORE)
            yield from islice(found, MOST_PER_CLIP)


def frame_of(path: Path, number: int) -> Image:
    picture = next(islice(read_pictures(path), number, None))
    return picture.rgb(*fit(picture.aspect, 320))


def hand(path: Path, outline: list[int]) -> Image:
    """Returns a hand cut out of its frame, with its mask as a fourth channel."""
    frame = frame_of(path, 40)
    points = (np.reshape(outline, (-1, 2)) * frame.shape[1::-1] / 100).astype(np.int32)
    mask = cv2.fillPoly(np.zeros(frame.shape[:2], np.uint8), [points], 255)
    left, top, width, height = cv2.boundingRect(points)
    return np.dstack([frame, mask])[top : top + height, left : left + width]


def reframed(picture: Image, box: Box, sizes: float | None) -> tuple[Image, Box]:
    if sizes is None:
        return picture, box
    part = box.resized(sizes * box.width, sizes * box.height).crop(picture)
    return resize(part, *fit(part.shape[1] / part.shape[0], 320)), Box(0.25, 0.25, 0.75, 0.75)


def altered(picture: Image, box: Box, look: str, hand: Image) -> tuple[Image, Box]:
    if look in COPIES:
        return COPIES[look](ArrayPicture(0, picture)).rgb(*picture.shape[1::-1]), box
    picture = picture.copy()
    if look == "under a hand":
        under = box.resized(1.3 * box.width, 0.8 * box.height).crop(picture)
        over = resize(hand, *under.shape[1::-1])
        under[:] = np.where(over[..., 3:] > 127, over[..., :3], under)
    return picture, box
