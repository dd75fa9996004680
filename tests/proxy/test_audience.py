import pytest

from filterd.config import load_config
from filterd.core.errors import ConfigError
from filterd.proxy.audience import lies_within, policy_for
from filterd.proxy.exchange import Client
from tests.support.school import EXAMPLE


def settings(tmp_path, text):
    (path := tmp_path / "filterd.yaml").write_text(f"proxy:\n  {text}\n")
    return load_config(path).proxy


@pytest.mark.parametrize(
    ("client", "policy"),
    [
        (Client("10.20.1.1", "ada", frozenset({"STAFF"})), "staff"),
        (Client("::ffff:10.20.1.1"), "default"),
        (Client("10.21.1.1", "staff"), "strict"),
        (Client(""), "strict"),
    ],
)
def test_the_example_gives_each_client_the_first_policy_that_fits(monkeypatch, client, policy):
    monkeypatch.setenv("PROXY_TOKEN", "secret")
    assert policy_for(load_config(EXAMPLE / "filterd.yaml"), client) == (policy, None)


def test_a_bypass_covers_subdomains_and_no_lookalikes(tmp_path):
    proxy = settings(tmp_path, "bypass_hosts: ['*.TV.example']")
    hosts = ["tv.example", "cdn.tv.example", "mtv.example", "tv.example.org"]
    assert [lies_within(host, proxy.bypass_hosts) for host in hosts] == [True, True, False, False]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("policy: strikt", "did you mean 'strict'"),
        ("clients: [{policy: strikt, users: [ada]}]", "did you mean 'strict'"),
        ("clients: [{policy: strict}]", "name `users`"),
        ("clients: [{profile: ada, users: [ada]}]", "no profile 'ada'"),
        ("clients: [{users: [ada]}]", "either `policy` or `profile`"),
        ("bypass_hosts: ['https://tv.example/']", "name alone"),
    ],
)
def test_mistakes_are_refused_with_their_line(tmp_path, text, complaint):
    with pytest.raises(ConfigError, match=f"2.*{complaint}"):
        settings(tmp_path, text)
