import os

import pytest

from filterd.config import StreamSettings, load_config
from filterd.config.edits import load_edited
from filterd.core.errors import FilterdError
from filterd.daemon.config_check import checked_config

TV = "streams: {tv: {url: 'whip:', delay_s: 2.5}}\n"
BROKEN = "policies: {typo: {block: [explicid]}}\n"


@pytest.fixture
def try_reload(tmp_path):
    def attempt(old_text, new_text, added=None):
        (path := tmp_path / "config.yaml").write_text(old_text)
        old = load_config(path)
        path.write_text(new_text)
        in_force = {stream.policy for stream in (old.streams | (added or {})).values()}
        return checked_config(path, dict(os.environ), load_edited(old), added or {}, in_force).config

    return attempt


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("streams: {tv: [", "config.yaml"),
        (TV + "strems: {}", "2.*unknown key 'strems'"),
        (TV + "workers: 255", "workers needs a restart"),
        (TV + BROKEN, "explicid"),
        (TV + "detector: {model: absent.onnx}", "absent.onnx"),
        (TV + "models: {dir: absent}", "models.dir"),
        (TV.replace("2.5", "1"), "streams.tv: delay_s is 1"),
    ],
)
def test_a_bad_configuration_is_refused_with_its_cause(try_reload, text, cause):
    with pytest.raises(FilterdError, match=cause):
        try_reload(TV, text)


def test_a_policy_may_not_outgrow_the_delay_of_a_stream_added_by_api(try_reload):
    added = {"guest": StreamSettings(url="whip:", delay_s=2.5)}
    with pytest.raises(FilterdError, match=r"guest: delay_s is 2\.5"):
        try_reload("", "policies: {default: {block: [revealing]}}", added)


def test_an_old_fault_holds_up_only_the_changes_that_touch_it(try_reload):
    assert list(try_reload(BROKEN, BROKEN + TV).streams) == ["tv"]
    with pytest.raises(FilterdError, match="explicid"):
        try_reload(BROKEN, BROKEN + "streams: {tv: {url: 'whip:', policy: typo}}")
