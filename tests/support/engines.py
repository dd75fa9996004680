"""Engines for tests, and networks rewired so that a face stands in for explicit material."""

from datetime import UTC, datetime
from functools import cache

import numpy as np
import onnx
from onnx import helper, numpy_helper

from filterd.engine import Engine, EngineSettings
from filterd.inference.detector import EXPLICIT, NUDENET_LABELS, nudenet_path

FACE_LABELS = ["FACE_FEMALE", "FACE_MALE"]
EXPLICIT_LABELS = [label for label, category in NUDENET_LABELS.items() if category == EXPLICIT]
NOON = datetime(2027, 1, 4, 12, tzinfo=UTC)


def engine(policy="default", **settings):
    (made := Engine(EngineSettings.model_validate(settings))).check([policy])
    return made


@cache
def faces_engine():
    return engine("faces", policies={"faces": {"block": FACE_LABELS}})


def run(analyzer, pictures, now=NOON):
    return [*(event for picture in pictures for event in analyzer.feed(picture, now)), *analyzer.finish()]


def rewire(path, label, weight=1.0):
    """Saves NudeNet with its face scores coming out on `label`, and nothing on the face labels."""
    row = {name: 4 + index for index, name in enumerate(NUDENET_LABELS)}
    mixing = np.eye(4 + len(row), dtype=np.float32)
    for face in FACE_LABELS:
        mixing[row[face], row[face]], mixing[row[label], row[face]] = 0, weight
    model = onnx.load(nudenet_path())
    model.graph.initializer.append(numpy_helper.from_array(mixing, "mixing"))
    model.graph.node.append(helper.make_node("MatMul", ["mixing", model.graph.output[0].name], ["rewired"]))
    model.graph.output[0].name = "rewired"
    onnx.save(model, path)
    return path
