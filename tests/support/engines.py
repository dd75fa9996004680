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
    settings["models"] = {"scenes": False, **settings.get("models", {})}  # SigLIP is slow
    (made := Engine(EngineSettings.model_validate(settings))).check([policy])
    return made


@cache
def faces_engine():
    return engine("faces", policies={"faces": {"block": FACE_LABELS}})


def run(analyzer, pictures, now=NOON):
    return [*(event for picture in pictures for event in analyzer.feed(picture, now)), *analyzer.finish()]


def rewire(path, label, weight=1.0, sources=FACE_LABELS):
    """Saves NudeNet with the scores of `sources` coming out on `label`, and nothing on their own labels."""
    row = {name: 4 + index for index, name in enumerate(NUDENET_LABELS)}
    mixing = np.eye(4 + len(row), dtype=np.float32)
    for source in sources:
        mixing[row[source], row[source]], mixing[row[label], row[source]] = 0, weight
    model = onnx.load(nudenet_path())
    model.graph.initializer.append(numpy_helper.from_array(mixing, "mixing"))
    model.graph.node.append(helper.make_node("MatMul", ["mixing", model.graph.output[0].name], ["rewired"]))
    model.graph.output[0].name = "rewired"
    onnx.save(model, path)
    return path


def flags_warm_colours(folder):
    """Saves a network of NudeNet's form that weakly flags the middle of any picture more red than blue."""
    rows = np.zeros((2, 1, 4 + len(NUDENET_LABELS), 1), np.float32)
    rows[0, 0, :4, 0] = 160, 90, 96, 54
    rows[1, 0, 4 + list(NUDENET_LABELS).index(EXPLICIT_LABELS[0])] = 0.6
    constants = {"box": rows[0], "score": rows[1], "warmth": np.float32([99, 0, -99]).reshape(1, 3, 1, 1)}
    nodes = [
        helper.make_node("Mul", ["images", "warmth"], ["weighted"]),
        helper.make_node("ReduceMean", ["weighted"], ["mean"], keepdims=0),
        helper.make_node("Sigmoid", ["mean"], ["warm"]),
        helper.make_node("Mul", ["warm", "score"], ["scores"]),
        helper.make_node("Add", ["scores", "box"], ["output"]),
    ]
    given, made = (
        [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)]
        for name, shape in (("images", [1, 3, "height", "width"]), ("output", rows[0].shape))
    )
    arrays = [numpy_helper.from_array(array, name) for name, array in constants.items()]
    graph = helper.make_graph(nodes, "warm", given, made, arrays)
    onnx.save(
        helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]),
        folder / "warm.onnx",
    )
    return str(folder / "warm.onnx")
