"""Makes the graph of a part of NudeNet. Importing this is slow, and needed once in a machine's life."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
import onnx.utils
from onnx.helper import make_node


def subgraph(network: Path, inputs: list[str], outputs: list[str]) -> bytes:
    """Returns the ONNX model of the part of a network that lies between these tensors."""
    model = onnx.load(network)
    nodes = list(_without_splits(model.graph))
    model.graph.ClearField("node")
    model.graph.node.extend(nodes)
    extractor = onnx.utils.Extractor(onnx.shape_inference.infer_shapes(model))
    return bytes(extractor.extract_model(inputs, outputs).SerializeToString())


def _without_splits(graph: onnx.GraphProto) -> Iterator[onnx.NodeProto]:
    """Yields the graph's nodes without the splits that follow convolutions.

    A convolution whose activated channels are halved becomes two, which give the same numbers. ONNX Runtime
    would change its memory layout for each split, and back.
    """
    arrays = {each.name: onnx.numpy_helper.to_array(each) for each in graph.initializer}
    makers = {name: node for node in graph.node for name in node.output}
    for node in graph.node:
        if node.op_type != "Split" or makers[node.input[0]].op_type != "Mul":
            yield node
            continue
        conv = makers[makers[node.input[0]].input[0]]
        kernels, biases = (np.split(arrays[name], 2) for name in conv.input[1:])
        for name, *weights in zip(node.output, kernels, biases, strict=True):
            kernel, bias, linear, gate = (f"{name}/{role}" for role in ("kernel", "bias", "linear", "gate"))
            graph.initializer.extend(map(onnx.numpy_helper.from_array, weights, (kernel, bias), strict=True))
            half = make_node("Conv", [conv.input[0], kernel, bias], [linear])
            half.attribute.extend(conv.attribute)
            yield from (
                half,
                make_node("Sigmoid", [linear], [gate]),
                make_node("Mul", [linear, gate], [name]),
            )
