import tempfile
from pathlib import Path

import pytest

from filterd.training.dataset import Clip, DataError
from filterd.training.extract import extract
from tests.support.measures import size_of


@pytest.fixture
def clips(tmp_path):
    for name, text in {"a": "1", "b": "22", "empty": ""}.items():
        (tmp_path / name).write_text(text)
    return [Clip(tmp_path / name, ("x",), name) for name in ("b", "missing", "empty", "a")]


@pytest.mark.parametrize("jobs", [1, 2])
def test_results_keep_their_order_and_bad_files_are_listed(clips, tmp_path, capsys, jobs):
    found = extract(clips, size_of, "1", tmp_path / "cache", jobs)
    assert [(clip.group, arrays["size"]) for clip, arrays in zip(found.clips, found.arrays, strict=True)] == [
        ("b", 2),
        ("a", 1),
    ]
    assert {path.name for path in found.skipped} == {"missing", "empty"}
    assert "empty: it is empty" in capsys.readouterr().err


def test_only_what_changed_is_measured_again(clips, tmp_path):
    def measured(version):
        def measure(path):
            (marks / path.name).touch()
            return size_of(path)

        marks = Path(tempfile.mkdtemp(dir=tmp_path))
        extract(clips, measure, version, tmp_path / "cache", 1)
        return {path.name for path in marks.iterdir()} - {"empty"}

    assert measured("1") == {"a", "b"}
    assert measured("1") == set()
    (tmp_path / "a").write_text("longer")
    assert measured("1") == {"a"}
    assert measured("2") == {"a", "b"}
    for entry in (tmp_path / "cache").iterdir():
        entry.write_bytes(entry.read_bytes()[:30])
    assert measured("2") == {"a", "b"}


def test_nothing_readable_is_an_error(clips, tmp_path):
    with pytest.raises(DataError, match="none of the clips"):
        extract(clips[1:3], size_of, "1", tmp_path / "cache", 1)
