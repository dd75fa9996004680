"""Trains a tree on generated figures, whose colours and scenes say nothing of their labels."""

import pytest
from typer.testing import CliRunner

from filterd.analysis.genre_tracker import GenreModels, GenreTracker
from filterd.analysis.sampler import track
from filterd.classify.genre_tree import load_genre_model
from filterd.cli import app
from filterd.core.events import Genre
from filterd.training.dataset import DataError
from tests.support.footage import pictures, write_video
from tests.support.genre_footage import crossing, pan

FIGURES = {
    "human/walk": ("person", 0.8),
    "human/jog": ("person", 1.5),
    "human/run": ("person", 2.4),
    "vehicle/car": ("car", 2.4),
    "vehicle/bike": ("bike", 2.4),
}


def write_clips(folder, label, seeds, kind, speed):
    (folder / label).mkdir(parents=True, exist_ok=True)
    for seed in seeds:
        frames = crossing(kind, seed, speed * (0.94 + seed % 5 * 0.03), height=14 + 4 * (seed % 4))
        write_video(folder / label / f"{seed}.mp4", frames, fps=10)


def run(folder, *arguments):
    options = ["--cache", folder / "cache", "--jobs", 1, "--no-embedding"]
    return CliRunner().invoke(app, list(map(str, [*arguments, *options])), catch_exceptions=False).stdout


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("genre")
    for index, (label, figure) in enumerate(FIGURES.items()):
        write_clips(folder / "data", label, range(10 * index, 10 * index + 6), *figure)
    write_clips(folder / "data", "vehicle/<tram>", [90], "car", 1.0)
    (folder / "data/human/run/broken.mp4").write_text("not video")
    return folder, run(folder, "train", "genre", folder / "data", "--out", folder / "model", "--folds", 3)


def test_a_tree_grows_from_nested_folders(trained, tmp_path):
    folder, output = trained
    model = load_genre_model(folder / "model")

    def last(frames):
        return [
            e for e in track(pictures(frames, 10), GenreTracker(GenreModels([model]))) if isinstance(e, Genre)
        ][-1]

    for label, (kind, speed) in FIGURES.items():
        assert last(crossing(kind, 99, speed, height=20)).path == tuple(label.split("/"))
    assert last(pan(1, 24, speed=3)).genre == "other"

    assert "<tram>" not in model.genres
    assert "vehicle/<tram> (1)" in output
    assert "| human | jog, run, walk | gait" in (folder / "model/README.md").read_text()
    report = (folder / "model/report.html").read_text()
    assert "broken.mp4" in report
    assert "<tram>" not in report

    write_clips(tmp_path / "new", "human/walk", [70, 71], *FIGURES["human/walk"])
    write_clips(tmp_path / "new", "human/run", [72, 73], *FIGURES["human/walk"])
    judge = ["--model", folder / "model", "--report", tmp_path / "report.html"]
    assert "Balanced accuracy: 50.0%" in run(folder, "eval", "genre", tmp_path / "new", *judge)
    assert "72.mp4" in (tmp_path / "report.html").read_text()
    assert "trained on 31 of them" in run(folder, "eval", "genre", folder / "data", *judge)


def test_too_little_data_is_refused_before_any_work(tmp_path):
    for label in ("a", "b"):
        (tmp_path / "data" / label).mkdir(parents=True)
        (tmp_path / "data" / label / "1.mp4").touch()
    with pytest.raises(DataError, match="a has 1"):
        run(tmp_path, "train", "genre", tmp_path / "data", "--out", tmp_path / "model")
