import pytest

from filterd.config import Config
from filterd.config.edits import EditedConfig, Edits, load_edited, save_edits
from filterd.core.errors import ConfigError

TV = {"url": "http://provider.example/tv.m3u", "username": "me", "password": "hunter2"}


def edited(*changes, **file):
    edits = Edits()
    for change in changes:
        edits = edits.changed(*change)
    return EditedConfig.of(Config(**file), edits)


def test_an_edit_changes_only_its_keys_of_the_files_entry():
    file = {"policies": {"children": {"block": ["revealing"], "unjudged": "allow"}}}
    settings = edited(("policies", "children", {"allowance_min": 30}), **file)
    policy = settings.config.policies["children"]
    assert (policy.block, policy.unjudged, policy.allowance_min) == (("revealing",), "allow", 30)
    assert settings.file.policies["children"].allowance_min is None


def test_a_new_address_is_not_sent_the_files_login():
    settings = edited(("playlists", "tv", {"url": "http://other.example/a.m3u"}), playlists={"tv": TV})
    assert "hunter2" not in settings.config.playlists["tv"].with_login
    assert (
        "hunter2"
        in edited(("playlists", "tv", {"max_active": 3}), playlists={"tv": TV})
        .config.playlists["tv"]
        .with_login
    )


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        (("playlists", "tv", {"url": "/etc/passwd"}), "must start with http"),
        (("playlists", "tv", {"url": "file:///etc/passwd"}), "url"),
        (("playlists", "tv", {"url": TV["url"], "guide": "guide.xml"}), "guide: it cannot be set here"),
        (("profiles", "../admin", {}), "a profile's name"),
        (("profiles", "ana", {"token": "1"}), "token: it cannot be set here"),
        (("profiles", "ana", {"policy": "lax"}), "no policy 'lax'"),
        (("policies", " x", {}), "a policy's name"),
        (("policies", "x", {"allowance_min": -1}), "allowance_min"),
        (("topics", "x", {}), "describe"),
    ],
)
def test_a_bad_entry_is_left_out_with_its_cause(change, problem):
    settings = edited(change)
    assert problem in settings.problems[change[:2]]
    assert change[1] not in getattr(settings.config, change[0])


def test_a_profile_whose_policy_has_left_the_file_does_not_fall_back_on_a_laxer_one():
    settings = edited(("profiles", "ana", {"policy": "children"}), profiles={"ana": {}})
    assert not settings.config.profiles


def test_edits_are_private_and_a_damaged_file_stops_the_start(tmp_path):
    file = Config(state_dir=tmp_path)
    save_edits(tmp_path, Edits().changed("profiles", "Zoë", {"groups": ["Kids"]}))
    assert load_edited(file).config.profiles["Zoë"].groups == ("Kids",)
    assert (tmp_path / "edits.json").stat().st_mode & 0o777 == 0o600
    (tmp_path / "edits.json").write_text('{"format": 2}')
    with pytest.raises(ConfigError, match=r"edits\.json cannot be read"):
        load_edited(file)
