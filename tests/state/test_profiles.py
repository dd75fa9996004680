from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from filterd.config import Config
from filterd.core.captions import caption
from filterd.core.errors import ConfigError
from filterd.state.profile_records import KEPT_DAYS
from filterd.state.profiles import ProfileStates

BEDTIME = {"from": "20:30", "to": "07:00", "allow_only": []}
CARTOON = {"tv": "cartoon"}


class Home:
    """Ana's profile, in Berlin, by a clock that starts at 16:00 on a Monday."""

    def __init__(self, state_dir, **policy):
        policies = {"children": {"timezone": "Europe/Berlin", **policy}}
        self.config = Config(state_dir=state_dir, policies=policies, profiles={"ana": {"policy": "children"}})
        self.now, self.told = datetime(2027, 1, 4, 15, tzinfo=UTC), []
        self.restart()

    def restart(self):
        self.profiles = ProfileStates(self.config, self.told.append, lambda: self.now)

    def passes(self, minutes, screens=None):
        for _ in range(minutes):
            self.profiles.count({"ana": screens} if screens else {}, 60)
            self.now += timedelta(minutes=1)
        self.profiles.count({}, 0)
        return self.profiles.refusal("ana")

    @property
    def state(self):
        return self.profiles.latest["ana"]


def test_the_allowance_runs_out_survives_a_restart_and_returns_at_local_midnight(tmp_path):
    home = Home(tmp_path, allowance_min=30)
    assert (home.passes(29, CARTOON), home.state.left_s) == (None, 60)
    assert (home.passes(5, CARTOON), home.state.watched_s) == ("time_up", 1800)
    home.restart()
    assert home.passes(8 * 60 - 35) == "time_up"
    assert (home.passes(1), home.state.left_s) == (None, 1800)


def test_screens_at_once_count_once_and_a_slate_not_at_all(tmp_path):
    home = Home(tmp_path)
    home.passes(10, {"tv": "cartoon", "phone": "news", "tablet": None})
    home.passes(10, {"tv": None})
    (day,) = home.profiles.record("ana").days.values()
    assert day.genres == {"cartoon": 300, "news": 300}


def test_more_time_is_as_long_as_was_given_even_after_the_allowance_has_shrunk(tmp_path):
    Home(tmp_path).passes(60, CARTOON)
    home = Home(tmp_path, allowance_min=10)
    home.profiles.give_time("ana", 900)
    assert (home.passes(14, CARTOON), home.passes(1, CARTOON)) == (None, "time_up")


def test_a_curfew_says_when_it_ends_and_more_time_lifts_it_for_a_while(tmp_path):
    home = Home(tmp_path, rules=[BEDTIME])
    assert home.passes(269) is None
    assert (caption(home.passes(1)), home.state.state) == ("Not now: back at 7:00", "curfew")
    home.profiles.give_time("ana", 600)
    assert (home.passes(9), home.passes(1)) == (None, "curfew:at 7:00")


def test_curfews_that_adjoin_end_together(tmp_path):
    home = Home(tmp_path, rules=[BEDTIME, {"days": ["tue", "wed"], "allow_only": []}])
    assert caption(home.passes(300)) == "Not now: back on Thursday at 7:00"


def test_a_pause_outlasts_a_restart_and_ends_at_its_time(tmp_path):
    home = Home(tmp_path)
    home.profiles.pause("ana", True, 600)
    home.restart()
    assert (home.passes(9, CARTOON), home.state.watched_s) == ("paused", 0)
    assert home.passes(1) is None


def test_a_profile_that_is_not_known_may_watch_nothing(tmp_path):
    home = Home(tmp_path)
    home.passes(1, CARTOON)
    home.profiles.reconfigure(Config(state_dir=tmp_path))
    assert home.profiles.refusal("ana")
    assert "ana" not in (tmp_path / "profiles.json").read_text()


def test_old_days_are_dropped(tmp_path):
    home = Home(tmp_path)
    for _ in range(2 * KEPT_DAYS):
        home.now += timedelta(days=1)
        home.passes(1, CARTOON)
    assert len(home.profiles.record("ana").days) == KEPT_DAYS


def test_a_damaged_file_lifts_no_pause(tmp_path):
    (tmp_path / "profiles.json").write_text("{")
    with pytest.raises(ConfigError, match=r"profiles\.json cannot be read"):
        Home(tmp_path)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(
    st.lists(
        st.tuples(st.sampled_from(["watch", "more", "pause", "restart"]), st.integers(1, 20)), max_size=12
    )
)
def test_nobody_watches_for_longer_than_they_were_given(tmp_path_factory, steps):
    home, given_s = Home(tmp_path_factory.mktemp("home"), allowance_min=15), 900
    for step, minutes in steps:
        if step == "watch":
            home.passes(minutes, CARTOON)
        elif step == "more":
            home.profiles.give_time("ana", 60 * minutes)
            given_s += 60 * minutes
        elif step == "pause":
            home.profiles.pause("ana", True, 60 * minutes)
        else:
            home.restart()
        assert home.state.watched_s + home.state.left_s == given_s
