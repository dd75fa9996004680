"""config.yaml is the reference, so it must name every key and hold no example that fails."""

import re
from pathlib import Path
from typing import get_args

from pydantic import BaseModel

from filterd.config import Config, load_config

REFERENCE = (Path(__file__).parents[2] / "config.yaml").read_text()


def keys_of(annotation):
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        for name, field in annotation.model_fields.items():
            yield field.alias or name
            yield from keys_of(field.annotation)
    for inner in get_args(annotation):
        yield from keys_of(inner)


def test_it_names_every_key():
    assert set(keys_of(Config)) - set(re.findall(r"\w+", REFERENCE)) == set()


def test_its_commented_sections_load(tmp_path, monkeypatch):
    for name in re.findall(r"\$\{(\w+)\}", REFERENCE):
        monkeypatch.setenv(name, "http://127.0.0.1/value")
    sections = re.findall(r"(?m)^# \w+:.*\n(?:#  .*\n)*", REFERENCE)
    (path := tmp_path / "config.yaml").write_text(re.sub(r"(?m)^# ", "", "".join(sections)))
    config = load_config(path)
    assert config.playlists["tv"].groups == ("UK*",)
    assert len(config.policies["children"].rules) == 2
