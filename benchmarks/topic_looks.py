"""SigLIP's vectors of the frames that filterd examines for topics, for every clip and photo of the corpus."""

import csv
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from filterd.analysis.sampler import Frame
from filterd.analysis.topic_looks import TopicLookScheduler
from filterd.inference import hub
from filterd.inference.siglip import SigLip
from filterd.ingest.source import read_pictures
from filterd.ingest.stills import picture_sequences
from filterd.training.dataset import Clip
from filterd.training.extract import extract


@dataclass(frozen=True)
class Examined:
    """A clip or a photo, with its row of the manifest and a vector for each look."""

    path: Path
    row: dict[str, str]
    positions_s: np.ndarray
    vectors: np.ndarray


@cache
def _networks():
    return hub.load_embedder(None), SigLip(hub.siglip_graph(None))


def _measure(path: Path) -> dict[str, np.ndarray]:
    embedder, siglip = _networks()
    pictures = read_pictures(path) if path.suffix == ".mp4" else next(picture_sequences(path.read_bytes()))
    scheduler, looks = TopicLookScheduler(embedder, 0.0), []
    for picture in pictures:
        looks += scheduler.step(frame := Frame(picture))
    looks += scheduler.finish(frame)
    return {
        "position_s": np.array([look.position_s for look in looks]),
        "vectors": np.array([siglip.encode(look.picture) for look in looks]),
    }


def examined(folder: Path) -> list[Examined]:
    """Returns all that the folder's manifest lists. The first run takes minutes, and is cached."""
    rows = list(csv.DictReader((folder / "manifest.csv").read_text().splitlines()))
    _networks()
    found = extract(
        [Clip(folder / row["file"], (), row["source_group"], row) for row in rows], _measure, "topics 3"
    )
    return [
        Examined(clip.path, dict(clip.columns), arrays["position_s"], arrays["vectors"])
        for clip, arrays in zip(found.clips, found.arrays, strict=True)
    ]


def everyday_clips(corpus: Path) -> list[Examined]:
    return [*examined(corpus / "everyday"), *examined(corpus)]


def bank_of(clips: list[Examined]) -> tuple[np.ndarray, np.ndarray]:
    """Returns all of the clips' vectors, and the row at which each clip begins."""
    lengths = [len(clip.vectors) for clip in clips]
    return np.vstack([clip.vectors for clip in clips]), np.cumsum([0, *lengths[:-1]])
