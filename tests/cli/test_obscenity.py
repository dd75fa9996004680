import shutil

import pytest
from typer.testing import CliRunner

from filterd.analysis.episodes import EpisodeTracker
from filterd.analysis.sampler import track
from filterd.classify.episode_model import load_episode_model
from filterd.cli import app
from filterd.core.errors import FilterdError
from filterd.training.episode_data import load_appearance
from tests.support.engines import flags_warm_colours
from tests.support.footage import bare_skin, cat, pictures, scenery, write_video
from tests.support.skin import swinging


def frames(label, index):
    return [
        swinging(n, 2, 60 + 9 * index) if label == "discs" else scenery(n + 20 * index, 160, 90)
        for n in range(6)
    ]


def make_data(root, indices):
    for label in ("discs", "normal"):
        (root / label).mkdir(parents=True)
        for index in indices:
            write_video(root / label / f"{index}.mp4", frames(label, index), 10)
    return root


def run(*arguments, cache):
    options = [*map(str, arguments), "--jobs", "1", "--cache", str(cache)]
    return CliRunner().invoke(app, options, catch_exceptions=False).output


def test_a_model_trained_on_folders_judges_new_video(tmp_path):
    data, model, cache = make_data(tmp_path / "data", range(3)), tmp_path / "mine", tmp_path / "cache"
    (data / "normal" / "<b>broken.mp4").write_bytes(b"no video")
    output = run("train", "obscenity", data, "--out", model, "--folds", 3, "--about", "Drawn.", cache=cache)
    assert "Skipped" in output
    assert "Drawn." in (model / "README.md").read_text()
    report = (model / "report.html").read_text()
    assert all(text in report for text in ("&lt;b&gt;broken.mp4", "<svg", "False blocks per hour", "truth"))

    loaded = load_episode_model(model)
    assert (loaded.name, loaded.category, loaded.needs_embedding) == ("mine", "explicit", True)
    for label, blocked in (("discs", True), ("normal", False)):
        (event,) = track(pictures(frames(label, 4), 10), EpisodeTracker(loaded, load_appearance(None)))
        assert (event.result == "explicit") == blocked == (event.score >= loaded.threshold)

    fresh = make_data(tmp_path / "fresh", [4])
    shutil.copy(data / "discs" / "0.mp4", fresh / "discs" / "renamed.mp4")
    output = run("eval", "obscenity", fresh, "--model", model, "--report", tmp_path / "r.html", cache=cache)
    assert "trained on 1 of them" in output
    assert rows(output)["original"] == rows(output)["with"] == "2 of 2 (100.0%) 0 of 1"


def rows(output):
    return {name: " ".join(rest[:7]) for name, *rest in filter(None, map(str.split, output.splitlines()))}


def test_eval_gives_a_policys_figures_with_the_person_check_and_without(tmp_path):
    for label, frame in (("bad", bare_skin()), ("normal", cat())):
        (tmp_path / "data" / label).mkdir(parents=True)
        write_video(tmp_path / "data" / label / "0.mp4", [frame] * 10, 10)
    (config := tmp_path / "c.yaml").write_text(f"detector: {{model: {flags_warm_colours(tmp_path)}}}")
    options = "-c", config, "--report", tmp_path / "r.html"
    found = rows(run("eval", "obscenity", tmp_path / "data", *options, cache=tmp_path / "cache"))
    assert (found["with"], found["without"]) == ("1 of 1 (100.0%) 0 of 1", "1 of 1 (100.0%) 1 of 1")
    assert "Clips that the person check changed" in (tmp_path / "r.html").read_text()


def test_a_model_of_skin_alone_needs_no_download(tmp_path):
    data, model = make_data(tmp_path / "data", range(4)), tmp_path / "mine"
    options = ["--no-embedding", "--models-dir", tmp_path / "nothing", "--category", "discs", "--folds", 3]
    run("train", "obscenity", data, "--out", model, *options, cache=tmp_path / "cache")
    loaded = load_episode_model(model)
    assert not loaded.needs_embedding
    for label in ("discs", "normal"):
        (event,) = track(pictures(frames(label, 2), 10), EpisodeTracker(loaded))
        assert (event.result == "discs") == (label == "discs")


@pytest.mark.parametrize(
    ("labels", "options", "cause"),
    [
        ("no no no yes yes", [], "video to block from at least 3 sources, and has 2"),
        ("cats dogs", [], "cats, dogs: name each to block with --block"),
        ("no yes", ["--block", "maybe"], "the labels are no, yes"),
        ("no yes", ["--category", "normal"], "cannot name a category"),
    ],
)
def test_mistakes_are_named_before_any_video_is_read(tmp_path, labels, options, cause):
    rows = [f"{index}.mp4,{label}" for index, label in enumerate(labels.split())]
    (tmp_path / "manifest.csv").write_text("\n".join(["file,label", *rows]))
    with pytest.raises(FilterdError, match=cause):
        run("train", "obscenity", tmp_path, "--out", tmp_path / "model", *options, cache=tmp_path)
