import pickle

import pytest

from filterd.config import Config
from filterd.config.changes import changed_keys, redefined_policies, refuse_fixed_keys
from filterd.core.errors import ConfigError

POLICIES = {
    "evening": {"timezone": "Europe/London", "rules": [{"days": "sun-thu", "block": ["news"]}]},
    "wary": {"sensitivity": "high"},
}


def config(**settings):
    """As it comes back from another process."""
    return pickle.loads(pickle.dumps(Config(**{"policies": POLICIES, **settings})))


def test_stating_a_default_is_no_change():
    old = config(streams={"tv": {"url": "whip:"}})
    new = config(streams={"tv": {"url": "whip:", "priority": 0}}, mqtt={"prefix": "filterd"})
    assert (list(changed_keys(old, new)), redefined_policies(old, new)) == ([], set())


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"policies": POLICIES | {"wary": {"sensitivity": "low"}}}, {"wary"}),
        ({"policies": POLICIES | {"default": {"sensitivity": "normal"}}}, set()),
        ({"policies": {"wary": POLICIES["wary"], "new": {}}}, {"evening", "new"}),
        ({"sensitivity": "low"}, {"default", "strict", "evening"}),
        ({"detector": {"person_check": False}}, {"default", "strict", "evening", "wary"}),
    ],
)
def test_a_policy_is_redefined_if_it_would_judge_differently(change, expected):
    refuse_fixed_keys(config(), config(**change))
    assert redefined_policies(config(), config(**change)) == expected


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"http": {"listen": "127.0.0.1:1", "view_token": "new"}}, "http.listen"),
        ({"mqtt": {"url": "mqtt://me:secret@broker"}, "state_dir": "elsewhere"}, "mqtt.url, state_dir"),
        ({"proxy": {"token": "secret", "policy": "strict"}}, "proxy.token"),
        ({"proxy": None}, "proxy"),
        ({"archive": {"days": 1}}, "archive.days"),
    ],
)
def test_a_key_that_cannot_change_while_running_is_named(change, named):
    with pytest.raises(ConfigError, match=f"^a change of {named} needs a restart$"):
        refuse_fixed_keys(config(proxy={}), config(**{"proxy": {}, **change}))
