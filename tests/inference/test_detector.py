import numpy as np
import pytest
from skimage import data

from filterd.core.errors import ModelError
from filterd.core.picture import resize
from filterd.inference import detector, hub
from filterd.inference.detector import NudeNet, nudenet_path
from filterd.inference.two_stage_nudenet import TwoStageNudeNet
from tests.support.footage import face, scenery


def test_it_agrees_with_the_makers_package():
    from nudenet import NudeDetector

    picture = resize(data.astronaut(), 320, 320)
    theirs = max(NudeDetector().detect(picture), key=lambda hit: hit["score"])
    ours = max(NudeNet().detect(picture), key=lambda hit: hit.score)
    assert (ours.label, ours.score) == (theirs["class"], pytest.approx(theirs["score"], abs=0.01))
    box = np.array([ours.box.left, ours.box.top, ours.box.width, ours.box.height]) * 320
    assert box == pytest.approx(theirs["box"], abs=1.5)


@pytest.mark.parametrize("label", NudeNet.labels)
def test_the_network_cut_in_two_finds_the_same(label, networks, monkeypatch):
    """The least score is put just below, and just above, the label's own, however small that is."""
    whole, halves = networks
    monkeypatch.setattr(detector, "_LEAST_SCORE", 1e-7)
    best = max(whole.detect(face(), [label]), key=lambda hit: hit.score)
    monkeypatch.setattr(detector, "_LEAST_SCORE", best.score * 0.9)
    found = max(halves.detect(face(), [label]), key=lambda hit: hit.score)
    assert (found.label, found.score) == (label, pytest.approx(best.score, rel=0.01))
    assert found.box.left == pytest.approx(best.box.left, abs=1e-3)
    monkeypatch.setattr(detector, "_LEAST_SCORE", best.score * 1.1)
    assert halves.detect(face(), [label]) == []


@pytest.fixture(scope="module")
def networks():
    return NudeNet(), NudeNet(two_stages=TwoStageNudeNet(nudenet_path(), hub.derived))


def test_it_sees_nothing_in_scenery():
    assert NudeNet().detect(scenery(0)) == []


def test_a_file_that_is_no_network_is_refused(tmp_path):
    (tmp_path / "x.onnx").write_text("hello")
    with pytest.raises(ModelError, match="not a usable ONNX model"):
        NudeNet(tmp_path / "x.onnx")
