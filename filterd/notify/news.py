"""Finds what an adult should hear of among the daemon's events, and puts it into words."""

import re
import time
from collections.abc import Callable

from filterd.analysis.genres import PREFIX
from filterd.core.captions import caption
from filterd.core.events import (
    CURFEW,
    NOT_CONTENT,
    PAUSED,
    TIME_UP,
    UNJUDGED,
    Event,
    Media,
    Override,
    Profile,
    StreamEvent,
    Verdict,
)
from filterd.notify.digest import ALARM_GAPS_S, BLOCK_GAPS_S, Digest
from filterd.state.streams import StreamStates

DOWN_AFTER_S = 30.0
_RECOVERY = 3  # a second that is judged makes up for so many that were not
_LONGEST_NAME = 80
_STATUS_WORDS = {"offline": "its source or its worker has failed", "connecting": "it cannot connect"}


class NewsFinder:
    """The listener that fills a digest with blocks for content, latches, and streams that go unjudged.

    Blocks by genre or by the hour are a household's routine, and no news.
    """

    def __init__(
        self, states: StreamStates, digest: Digest, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._states, self._digest, self._clock = states, digest, clock
        self._in_block: set[tuple[str, str | None]] = set()
        self._unjudged_s: dict[str, float] = {}
        self._down: set[str] = set()

    def publish(self, published: StreamEvent[Event]) -> None:
        if isinstance(event := published.event, Verdict):
            self._take_verdict(published.stream, event)
        elif event == Override("latch"):
            self._alarm(f"latch {published.stream}", f"{published.stream}: {caption('latched')}")

    def publish_for_profile(self, profile: str, published: StreamEvent[Event]) -> None:
        if isinstance(event := published.event, Verdict):
            self._take_verdict(published.stream, event)
        elif isinstance(event, Profile):
            self._in_block = {
                each for each in self._in_block if each[1] != profile or each[0] in event.watching
            }

    def publish_proxy_block(self, published: StreamEvent[Media]) -> None:
        if _is_news((block := published.event).reason):
            who, host = _plain(block.user or block.client), _plain(block.host)
            line = f"Proxy, {who} on {host}: {_words(block.reason, bool(block.monitored))}"
            self._digest.add("the proxy", line, BLOCK_GAPS_S, self._clock())

    def forget(self, stream: str) -> None:
        self._in_block = {each for each in self._in_block if each[0] != stream}
        self._unjudged_s.pop(stream, None)
        self._down.discard(stream)

    def forget_profile(self, profile: str) -> None:
        self._in_block = {each for each in self._in_block if each[1] != profile}

    def check_streams(self, passed_s: float) -> None:
        """Notes which streams have gone unjudged for most of the latest time, and which are judged again."""
        for name, state in self._states.streams.items():
            status = state.status.status
            if status in ("idle", "ended"):
                self._unjudged_s.pop(name, None)
                continue
            unjudged = state.unforced is None or state.unforced.reason == UNJUDGED
            seconds = self._unjudged_s.get(name, 0) + passed_s * (1 if unjudged else -_RECOVERY)
            self._unjudged_s[name] = min(max(seconds, 0), DOWN_AFTER_S)
            if seconds >= DOWN_AFTER_S and name not in self._down:
                self._down.add(name)
                effect = (
                    "passes unchecked" if state.unjudged == "allow" or state.monitored else "shows nothing"
                )
                cause = _STATUS_WORDS.get(status, "its video is interrupted, or the machine is overloaded")
                self._alarm(f"down {name}", f"{name} is not being checked, and {effect}: {cause}")
            elif seconds <= 0 and name in self._down:
                self._down.remove(name)
                self._alarm(f"down {name}", f"{name} is being checked again")

    def _take_verdict(self, stream: str, verdict: Verdict) -> None:
        key = stream, verdict.profile
        if verdict.reason in NOT_CONTENT:
            return  # a block that this interrupts is told of once
        if not (verdict.blocks_content and _is_news(verdict.reason)):
            self._in_block.discard(key)
        elif key not in self._in_block:
            self._in_block.add(key)
            monitored = not verdict.profile and self._states.streams[stream].monitored
            where = f"{stream}, for {verdict.profile}" if verdict.profile else stream
            self._digest.add(
                f"block {stream}",
                f"{where}: {_words(verdict.reason, monitored)}",
                BLOCK_GAPS_S,
                self._clock(),
            )

    def _alarm(self, subject: str, line: str) -> None:
        self._digest.add(subject, line, ALARM_GAPS_S, self._clock())


def _is_news(reason: str) -> bool:
    return reason not in (*NOT_CONTENT, PAUSED, TIME_UP, CURFEW) and not reason.startswith(PREFIX)


def _words(reason: str, monitored: bool) -> str:
    return f"{'would have been blocked' if monitored else 'blocked'}. {caption(reason)}"


def _plain(name: str) -> str:
    """Returns a stranger's name without what chat services take for markup or mentions."""
    return re.sub(r"[^\w.:-]", "_", name[:_LONGEST_NAME])
