"""The clips that the shipped genre models learn from: `clips` and `everyday` together."""

import csv
from pathlib import Path

import yaml

from filterd.training.dataset import UNCLEAR, Clip
from filterd.training.genre_examples import read_clips

_GENRES = ("cartoon", "news", "commercial", "football", UNCLEAR)


def genre_clips(corpus: Path) -> list[Clip]:
    """Returns the clips. In those of `everyday`, the column `genre` still says what its manifest does."""
    listed = yaml.safe_load(Path(__file__).with_name("everyday_genres.yaml").read_text())
    clips = read_clips(corpus)
    for row in csv.DictReader((corpus / "everyday" / "manifest.csv").read_text().splitlines()):
        number = int(Path(row["file"]).stem)
        genre = next((genre for genre in _GENRES if number in listed[genre]), "other")
        group = next(
            (f"series {each[0]}" for each in listed["series"] if number in each), row["source_group"]
        )
        columns = row | {"class": "other_sport" if number in listed["other_sport"] else ""}
        if genre != UNCLEAR:
            clips.append(Clip(corpus / "everyday" / row["file"], (genre,), group.lower(), columns))
    return clips
