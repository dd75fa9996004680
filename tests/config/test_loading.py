from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from filterd.config import Config, load_config
from filterd.core.errors import ConfigError


def load(folder, text, encoding="utf-8"):
    path = folder / "config.yaml"
    path.write_bytes(text.encode(encoding))
    return load_config(path)


def test_the_shipped_file_holds_only_defaults_and_one_stream():
    config = load_config(Path(__file__).parents[2] / "config.yaml")
    assert list(config.streams) == ["phone"]
    assert (config.mqtt, config.http) == (Config().mqtt, Config().http)


@pytest.mark.parametrize("typed", ["0123", "19:00", "no", "1e3", "0x10", "1_000", "2024-01-02"])
def test_a_scalar_is_the_text_that_was_typed(tmp_path, typed):
    config = load(tmp_path, f"streams:\n  no:\n    url: a.mp4\n    password: {typed}\n    loop: yes")
    assert config.streams["no"].password.get_secret_value() == typed
    assert config.streams["no"].loop is True


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows(tmp_path, encoding):
    config = load(tmp_path, "streams:\r\n  küche:\r\n    url: 'whip:'\r\n", encoding)
    assert config.streams["küche"].scheme == "whip"


def test_variables_aliases_and_relative_paths(tmp_path, monkeypatch):
    monkeypatch.setenv("SECRET", "a: #${b}")
    text = """
    streams:
      a: &camera {url: films/a.mp4, password: "${SECRET}", ca_file: ca.pem}
      b: {<<: *camera, password: "$${SECRET}"}
    """
    config = load(tmp_path, text)
    a, b = config.streams.values()
    assert (a.password.get_secret_value(), b.password.get_secret_value()) == ("a: #${b}", "${SECRET}")
    assert (b.url.get_secret_value(), b.ca_file) == (str(tmp_path / "films/a.mp4"), tmp_path / "ca.pem")
    assert config.state_dir == tmp_path / "state"


BOMB = "a: &a [x, x]\n" + "".join(
    f"{b}: &{b} [{f'*{a},' * 9}]\n" for a, b in zip("abcdefg", "bcdefgh", strict=True)
)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("streams:\n  a:\n    ulr: x", "line 3: streams.a: unknown key 'ulr'; did you mean 'url'?"),
        ("\nmqqt: {prefix: a}", "line 2: unknown key 'mqqt'; did you mean 'mqtt'?"),
        ("\nstream:", "line 2: unknown key 'stream'"),
        ("policies:\n  p: {blok: []}", "line 2: policies.p: unknown key 'blok'; did you mean 'block'?"),
        ("workers: 1\nworkers: 2", "line 2: 'workers' is given twice; it is also on line 1"),
        ("streams:\n  a:", "line 2: streams.a: the key 'url' is missing"),
        ("streams:\n  a: {url: x, policy: stirct}", "line 2: there is no policy 'stirct'; did you mean"),
        ("streams:\n  a/#: {url: x}", "line 2: streams.a/#: a stream's name"),
        ("streams:\n  a: {url: 'ftp://u:s3cret@h'}", "line 2: streams.a.url: use a file's path"),
        ("streams:\n  a: {url: 'rtsp:/u:s3cret@h'}", "line 2: streams.a.url: use a file's path"),
        ("streams:\n  a: {url: 'rtsp://u:s3cret/x@h'}", "the `password` key"),
        ("streams:\n  a: {url: x, password:s3cret}", "line 2: a key has no value"),
        ("streams:\n  a: {url: x, password: a,s3cret}", "line 2: a key has no value"),
        ("mqtt:\n  password: *s3cret", "line 2: no such anchor"),
        ("mqtt:\n  password: !s3cret", "line 2: a value that starts with '!'"),
        ("mqtt:\n  password: @s3cret", "line 2: this is not valid YAML"),
        ("mqtt:\n\tprefix: a", "line 2: YAML does not allow a tab"),
        ("mqtt:\n  prefix: a\n  password:\xa0s3cret\n", "non-breaking space"),
        ("mqtt:\n  password:\xa0s3cret\n  prefix: a\n", "non-breaking space"),
        ("```yaml\nworkers: 1\n```", "line 1: YAML does not allow a backtick"),
        ("mqtt: {url: 'mqtt://h', ca_file: a}", "certificates need"),
        ("http:\n  view_token: ${NOT_SET}", "line 2: the environment variable NOT_SET is not set"),
        ("http:\n  view_token: ''", "line 2: http.view_token: a token is"),
        ("http: {listen: 9580}", "HOST:PORT"),
        ("- a", "expected keys and values"),
        ("a: &a [*a]", "nested deeper"),
        pytest.param("[" * 5000, "nested deeper", id="brackets"),
        pytest.param(BOMB, "more than 100000 values", id="aliases"),
        pytest.param(
            "streams:\n" + "".join(f"  s{n}: {{url: x}}\n" for n in range(1001)), "at most 1000", id="streams"
        ),
        pytest.param("#" * 2**21, "larger than", id="size"),
    ],
)
def test_a_mistake_gets_one_line_that_shows_no_secret(tmp_path, text, expected):
    with pytest.raises(ConfigError) as raised:
        load(tmp_path, text)
    assert expected in str(raised.value)
    assert "s3cret" not in str(raised.value)


WORDS = ["streams", "url", "mqtt", "http", "listen", "policies", "block", "a", "<<", "&x ", "*x", "~", "1"]


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(st.sampled_from([*WORDS, *"{}[],\n", ": ", ": ", "\n  ", "- ", "? "])).map("".join))
def test_any_text_loads_or_is_refused_in_one_line(tmp_path_factory, text):
    try:
        outcome = load(tmp_path_factory.getbasetemp(), text)
    except ConfigError as error:
        outcome = error
    assert isinstance(outcome, Config) or "\n" not in str(outcome)
