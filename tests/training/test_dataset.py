import pytest

from filterd.training.dataset import DataError, read_dataset

CLEAN = "file,label,source_group\nclips/a.mp4,sport/tennis,one\nclips/b.mp4,news,one\nc.mp4,unclear,two\n"


def read(tmp_path, text, *columns):
    (tmp_path / "manifest.csv").write_bytes(text.encode() if isinstance(text, str) else text)
    return [
        (c.path.relative_to(tmp_path).as_posix(), c.labels, c.group) for c in read_dataset(tmp_path, *columns)
    ]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        "My clips,,\n,,\n" + CLEAN + ",,\n\n",
        CLEAN.replace("file,label,source_group", "File, Label ,Source Group").replace("news", ' "News"'),
        CLEAN.replace("clips/", "clips\\"),
        CLEAN.replace("news,one", "\uff2e\uff45\uff57\uff53.,One"),
        CLEAN + CLEAN + "d.mp4\n",
    ],
)
def test_a_manifest_as_people_save_it(tmp_path, text):
    assert read(tmp_path, text) == [
        ("clips/a.mp4", ("sport", "tennis"), "one"),
        ("clips/b.mp4", ("news",), "one"),
    ]


def test_the_first_label_column_that_exists_is_used(tmp_path):
    assert read(tmp_path, "file,label,genre\na.mp4,x,news\n", "kind", "genre", "label")[0][1] == ("news",)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no header row"),
        ("file,label\n", "no labelled clip"),
        ("file,kind\na,b\n", "choose one of file, kind"),
        ("file,label,label\na,b,c\n", "two columns"),
        ("file,label\na,b.mp4,news\n", "line 2: more cells"),
        ("file,label\na,news\na,sport\n", "line 3: a has another label on line 2"),
        ("file,label\n,news\n", "line 2.*no file"),
        ("file,label\na,news\0\n", "line 2: its file or label holds a control character"),
        (CLEAN.encode("utf-16"), "UTF-8"),
    ],
)
def test_a_bad_manifest_names_its_fault(tmp_path, text, cause):
    with pytest.raises(DataError, match=cause):
        read(tmp_path, text)


def test_folders_give_label_paths(tmp_path):
    for name in (
        "Sport/tennis/a.mp4",
        "news/b.avi",
        "news/.DS_Store",
        "news/notes.txt",
        "unclear/c.mp4",
        "d.mp4",
    ):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "news" / "loop").symlink_to(tmp_path)
    clips = read_dataset(tmp_path)
    assert {clip.path.name: clip.labels for clip in clips} == {
        "a.mp4": ("sport", "tennis"),
        "b.avi": ("news",),
    }
    assert len({clip.group for clip in clips}) == 2
