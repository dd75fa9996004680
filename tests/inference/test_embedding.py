import numpy as np
import pytest
from skimage import data

from filterd.features.sample import Sample, embedding_of
from filterd.inference.hub import load_embedder

CATS = range(281, 286)
COFFEE = (967, 968)


@pytest.fixture(scope="module")
def embedder():
    return load_embedder(None)


def test_the_graph_knows_imagenet_classes(embedder):
    assert embedder.embed(data.chelsea()).logits.argmax() in CATS
    assert embedder.embed(data.coffee()).logits.argmax() in COFFEE


@pytest.mark.parametrize("shape", [(1, 1), (2, 900), (900, 2)])
def test_any_shape_is_embedded(embedder, shape):
    assert embedder.embed(np.zeros((*shape, 3), np.uint8)).vector.shape == (1024,)


def test_a_sample_is_embedded_once(embedder):
    sample = Sample(0.0, data.coffee()[::4, ::4], data.coffee())
    assert embedding_of(sample, embedder) is embedding_of(sample, embedder)
