import asyncio
from types import SimpleNamespace

import pytest

from filterd.core.errors import ConfigError
from filterd.core.events import Status, Verdict
from filterd.state.override_records import LatchRule
from filterd.state.overrides import Overrides
from tests.support.states import MeteredStates

LIVE = Status("live")


class Daemon:
    def __init__(self, state_dir, *latch):
        self.states, self.actions = MeteredStates(), []
        self.states.add("tv", "default", "block")
        self.overrides = Overrides(state_dir, self.states, lambda name: None)
        self.states.bus.subscribe(self.overrides)
        self.states.bus.subscribe(
            SimpleNamespace(publish=lambda each: self.actions.append(each.message.get("action")))
        )
        self.overrides.add("tv", LatchRule(*latch))

    async def judge(self, *reasons, score=None):
        for reason in reasons:
            verdict = Verdict("allow" if reason == "clean" else "block", reason, "default", 0, 0, score)
            self.states.update("tv", LIVE, events=[verdict])
            await asyncio.sleep(0)
        return self.verdict

    @property
    def verdict(self):
        return "{verdict} {reason}".format(**self.states.streams["tv"].latest["verdict"].message)


async def test_an_override_stands_for_its_time_and_is_announced(tmp_path):
    daemon = Daemon(tmp_path)
    daemon.overrides.set("tv", "allow", 0.05)
    assert daemon.verdict == "block unjudged"
    daemon.states.update("tv", LIVE, events=[Verdict("block", "explicit", "default", 0, 0)])
    assert daemon.verdict == "allow override"
    await asyncio.sleep(0.1)
    assert daemon.verdict == "block explicit"
    assert list(filter(None, daemon.actions)) == ["allow", "end"]


async def test_a_restart_keeps_an_override_unless_its_time_is_up(tmp_path):
    Daemon(tmp_path).overrides.set("tv", "block")
    daemon = Daemon(tmp_path)
    assert await daemon.judge("clean") == "block override"
    daemon.overrides.set("tv", "allow", 1e-6)
    assert await Daemon(tmp_path).judge("explicit") == "block override"
    daemon.overrides.set("tv", None)
    daemon.overrides.set("tv", "allow", 1e-6)
    assert await Daemon(tmp_path).judge("explicit") == "block explicit"


@pytest.mark.parametrize(
    ("block_s", "then"), [(None, "block override"), (60, "block override"), (0.01, "allow clean")]
)
async def test_a_block_returns_after_an_allow_unless_its_own_time_is_up(tmp_path, block_s, then):
    daemon = Daemon(tmp_path)
    daemon.overrides.set("tv", "block", block_s)
    until = daemon.overrides.describe("tv")["until"]
    daemon.overrides.set("tv", "allow", 60)
    daemon.overrides.set("tv", "allow", 0.2)
    assert await daemon.judge("clean") == "allow override"
    await asyncio.sleep(0.3)
    assert daemon.verdict == then
    assert daemon.overrides.describe("tv")["until"] == (until if "block" in then else None)


@pytest.mark.parametrize(("under", "then"), [(None, "block explicit"), ("block", "block override")])
async def test_an_allow_ends_with_its_stream(tmp_path, under, then):
    daemon = Daemon(tmp_path)
    daemon.overrides.set("tv", under)
    daemon.overrides.set("tv", "allow", 60)
    daemon.overrides.forget("tv")
    assert await Daemon(tmp_path).judge("explicit") == then


async def test_an_allow_holds_only_for_the_source_and_policy_that_it_was_given_for(tmp_path):
    daemon = Daemon(tmp_path)
    daemon.overrides.set("tv", "allow", 60)
    daemon.overrides.add("tv", LatchRule(3))
    assert await daemon.judge("explicit") == "allow override"
    daemon.overrides.add("tv", LatchRule(3), "another source or policy")
    assert daemon.verdict == "block explicit"


async def test_a_file_without_the_later_fields_opens_whole(tmp_path):
    record = '{"blocks":1,"verdict":"allow","until":"2999-01-01T00:00:00Z","policy":null,"instead_of":null}'
    (tmp_path / "overrides.json").write_text(f'{{"format":1,"streams":{{"tv":{record}}}}}')
    daemon = Daemon(tmp_path)
    daemon.overrides.add("tv", LatchRule(), "any")
    assert (await daemon.judge("clean"), daemon.overrides.describe("tv")["blocks"]) == ("allow override", 1)


async def test_the_latch_counts_real_blocks_across_restarts_until_it_is_cleared(tmp_path):
    assert (
        await Daemon(tmp_path, 2).judge("unjudged", "clean", "explicit", "unjudged", "explicit", "clean")
        == "allow clean"
    )
    daemon = Daemon(tmp_path, 2)
    assert await daemon.judge("clean", "explicit", "clean") == "block latched"
    assert "latch" in daemon.actions
    daemon = Daemon(tmp_path, 2)
    assert await daemon.judge("clean") == "block latched"
    daemon.overrides.set("tv", "allow", 60)
    assert daemon.verdict == "allow override"
    daemon.overrides.set("tv", None)
    assert daemon.verdict == "block latched"
    daemon.overrides.unlatch("tv")
    assert await daemon.judge("explicit", "clean") == "allow clean"


async def test_blocks_stop_counting_after_the_window_but_a_latch_stays(tmp_path):
    daemon = Daemon(tmp_path, 2, 0, 0.005)
    await daemon.judge("explicit", "clean")
    await asyncio.sleep(0.35)
    assert await daemon.judge("explicit", "clean") == "allow clean"
    await daemon.judge("explicit", "clean")
    await asyncio.sleep(0.35)
    assert await Daemon(tmp_path, 2, 0, 0.005).judge("clean") == "block latched"


async def test_a_block_counts_once_its_score_has_risen_far_enough(tmp_path):
    daemon = Daemon(tmp_path, 1, 0.75)
    assert await daemon.judge("explicit", "clean", "explicit", score=0.6) == "block explicit"
    assert await daemon.judge("explicit", score=0.8) == "block latched"


async def test_a_latch_of_format_1_stays_while_its_stream_is_away(tmp_path):
    (tmp_path / "overrides.json").write_text('{"format":1,"streams":{"away":{"blocks":2}}}')
    Daemon(tmp_path).overrides.set("tv", "block")
    overrides = Daemon(tmp_path).overrides
    overrides.absent_latch = LatchRule(2, 0.75, 1e-9)
    assert (overrides.absent, overrides.is_surely_latched("away")) == (["away"], True)
    overrides.unlatch("away")
    assert Daemon(tmp_path).overrides.absent == []


async def test_no_allow_sets_a_ban_aside(tmp_path):
    Daemon(tmp_path).overrides.ban("tv", True)
    daemon = Daemon(tmp_path)
    daemon.overrides.set("tv", "allow", 60)
    assert await daemon.judge("clean") == "block override"
    daemon.overrides.ban("tv", False)
    assert daemon.verdict == "allow override"


def test_a_damaged_file_lifts_no_latch_in_silence(tmp_path):
    (tmp_path / "overrides.json").write_text("{")
    with pytest.raises(ConfigError, match="delete it"):
        Daemon(tmp_path)


@pytest.mark.parametrize(
    ("configured", "choices", "expected"),
    [("default", ["strict"], "strict"), ("faces", ["strict"], "faces"), ("default", [], "default")],
)
def test_a_chosen_policy_survives_a_restart_until_the_configuration_changes(
    tmp_path, configured, choices, expected
):
    overrides = Daemon(tmp_path).overrides
    assert overrides.policy_of("tv", "default", ["strict"]) == "default"
    overrides.choose("tv", "strict")
    assert Daemon(tmp_path).overrides.policy_of("tv", configured, choices) == expected
    lapsed = expected != "strict"
    assert (Daemon(tmp_path).overrides.policy_of("tv", "default", ["strict"]) == "default") == lapsed
