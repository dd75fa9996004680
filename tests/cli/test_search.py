import json

import cv2
import pytest
from typer.testing import CliRunner

from filterd.cli import app
from tests.support.daemon import FACES
from tests.support.footage import face, with_faces, write_video
from tests.support.scenes import Scene
from tests.support.school import Site


@pytest.fixture
def filterd(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "filterd.yaml").write_text(json.dumps({"policies": FACES, "state_dir": "state"}))
    return lambda line: CliRunner().invoke(app, [*line.split(), "-c", "filterd.yaml"])


def test_index_search_and_forget(filterd, tmp_path):
    def found(query):
        lines = filterd(f"search {query} --json").stdout.splitlines()
        return [json.loads(line)["stream"].removeprefix(f"{tmp_path}/films/") for line in lines]

    assert "there is no archive" in str(filterd("search --like a.mp4").exception)
    (films := tmp_path / "films").mkdir()
    write_video(films / "disc.mp4", Scene().frames(30), fps=10)
    write_video(films / "hills.mp4", with_faces(1, []))
    write_video(films / "face.mp4", [face()] * 30)
    (films / "broken.mp4").write_text("no video")
    indexed = filterd("index films --policy faces")
    assert (indexed.exit_code, "broken.mp4" in indexed.stderr) == (2, True)
    assert filterd("index films/disc.mp4").exit_code == 0

    cv2.imwrite("still.jpg", next(Scene("star").frames())[..., ::-1])
    (tmp_path / "sketch.json").write_text(Scene().sketch().model_dump_json())
    assert found("--like films/hills.mp4") == ["hills.mp4", "disc.mp4"]
    assert found("--like still.jpg") == found("--sketch sketch.json") == ["disc.mp4", "hills.mp4"]
    assert found("--text hills") == ["hills.mp4", "disc.mp4"]
    assert "1 to 200 characters" in str(filterd(f"search --text {'a' * 201}").exception)
    assert "broken.mp4: " in str(filterd("search --like films/broken.mp4").exception)

    assert "holds nothing" in str(filterd("index --forget film").exception)
    assert filterd("index --forget films").exit_code == 0
    assert found("--sketch sketch.json") == []


def test_urls_that_differ_only_in_their_secret_parts_are_both_kept(filterd, tmp_path):
    write_video(tmp_path / "hills.mkv", with_faces(1, []))
    with Site(tmp_path) as site:
        url = site.answer("ana/hunter2/play", {}, (tmp_path / "hills.mkv").read_bytes())
        said = filterd(f"index {url}?id=1 {url}?id=2 {url}?id=1").stdout
    found = filterd("search --like hills.mkv --json").stdout
    assert len(found.splitlines()) == 2
    assert "hunter2" not in said + found
    assert filterd(f"index --forget {url}?id=2").exit_code == 0
    assert len(filterd("search --like hills.mkv --json").stdout.splitlines()) == 1
