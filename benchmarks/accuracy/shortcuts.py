"""What the decoder's shortcuts do to pictures and to scores.

python -m benchmarks.accuracy.shortcuts CORPUS
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import av
import cv2
import numpy as np

from benchmarks.footage import Footage
from filterd.core.picture import Image
from filterd.inference.detector import EXPLICIT, NUDENET_LABELS, nudenet_path
from filterd.inference.onnx_session import OnnxSession, Session
from filterd.ingest.pictures import Scalers
from filterd.ingest.source import read_pictures

FOOTAGE = [
    Footage("mixed", seconds=90),
    Footage("mixed", 1080, seconds=90),
    Footage("mixed", codec="libx265"),
]
_EVERY = 7  # frames, so that every place in a group of B-frames comes up
_HIT, _TRACE = 0.25, 0.01


def exact_frames(path: Path) -> Iterator[av.VideoFrame]:
    with av.open(str(path)) as container:
        yield from container.decode(video=0)


def raw_scores(network: OnnxSession, view: Image) -> Image:
    """The highest of each label."""
    pixels = np.pad(view, [(0, 12), (0, 0), (0, 0)]).transpose(2, 0, 1)[None] / np.float32(255)
    return network.run(None, {"images": pixels})[0][0, 4:].max(axis=1)


def main(corpus: Path) -> None:
    network, scalers = Session(nudenet_path()), Scalers()
    explicit = np.array([kind == EXPLICIT for kind in NUDENET_LABELS.values()])
    for footage in FOOTAGE:
        path, decibels, scores = footage.path(corpus), [], []
        for number, (exact, ours) in enumerate(zip(exact_frames(path), read_pictures(path), strict=True)):
            frames = exact, ours.frame
            decibels.append(cv2.PSNR(*(frame.to_ndarray()[: frame.height] for frame in frames)))
            if number % _EVERY == 0:
                scores.append([raw_scores(network, scalers.rgb(frame, 320, 180)) for frame in frames])
        before, after = np.swapaxes(scores, 0, 1)
        print(f"{footage}: the worst frame has a PSNR of {min(decibels):.1f} dB")
        mean = (before + after) / 2
        for name, chosen in {"hits": mean > _HIT, "explicit traces": (mean > _TRACE) & explicit}.items():
            print(f"  {chosen.sum()} {name}: mean score {before[chosen].mean():.4f} exact, ", end="")
            print(f"{after[chosen].mean():.4f} ours", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
