import random

import pytest

from filterd.core.events import Media, Override, Status, StreamEvent, Verdict
from filterd.notify.digest import BLOCK_GAPS_S, Digest
from filterd.notify.news import NewsFinder
from tests.support.states import MeteredStates

LIVE = Status("live")


class Household:
    def __init__(self):
        self.now_s, self.messages, self.states, self.digest = 0, [], MeteredStates(), Digest()
        self.news = NewsFinder(self.states, self.digest, lambda: self.now_s)
        self.states.bus.subscribe(self.news)
        self.states.add("tv", "default", "block")
        self.judge("clean")

    def judge(self, *reasons):
        for reason in reasons:
            verdict = Verdict(
                "allow" if reason == "clean" else "block", reason, "default", self.now_s, self.now_s
            )
            self.states.update("tv", LIVE, events=[verdict])

    def wait(self, seconds):
        for _ in range(seconds):
            self.now_s += 1
            self.news.check_streams(1)
            self.messages += filter(None, [self.digest.take(self.now_s)])
        return self.messages


@pytest.mark.parametrize("seed", range(3))
def test_a_film_with_fifty_blocks_is_a_few_messages_that_count_them_all(seed):
    home, rng = Household(), random.Random(seed)
    for number in range(50):
        home.judge("explicit", "unjudged", "explicit", "clean")
        home.wait(rng.randint(5, 280))
        assert number or home.messages == [["tv: blocked. Nudity was seen"]]
    lines = [line for message in home.wait(3600) for line in message]
    assert len(home.messages) <= 6
    assert sum(int(line.partition("(")[2].split()[0]) if "(" in line else 1 for line in lines) == 50


def test_a_latch_does_not_wait_behind_the_blocks_and_routine_is_no_news():
    home = Household()
    home.judge("genre:commercial", "clean")
    assert home.wait(60) == []
    home.judge("explicit", "clean")
    home.wait(30)
    home.states.publish("tv", Override("latch"))
    assert home.wait(5)[1:] == [["tv: Blocked too often: an adult must unlock it"]]


def test_an_outage_is_told_once_and_so_is_its_end_but_not_an_idle_stream():
    home = Household()
    home.states.update("tv", Status("idle"))
    assert home.wait(100) == []
    home.states.update("tv", Status("offline", "s3cret"))
    assert home.wait(25) == []
    home.wait(600)
    home.judge("clean")
    [[down], [back]] = home.wait(60)
    assert (down.startswith("tv is not being checked"), "s3cret" in down) == (True, False)
    assert back == "tv is being checked again"


def test_a_flood_stays_small_and_a_strangers_name_stays_text():
    home = Household()
    for number in range(5000):
        block = Media("block", "explicit", "p", "10.0.0.1", f"@everyone <b>\n{number}", "a.example")
        home.news.publish_proxy_block(StreamEvent("proxy", block))
        home.digest.add(str(number), "news", BLOCK_GAPS_S, 0)
    [lines] = home.wait(10)
    assert len(lines) < 3100
    assert lines[0] == "Proxy, _everyone__b__0 on a.example: blocked. Nudity was seen"
