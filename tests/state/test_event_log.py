import logging

from filterd.core.events import StreamEvent, Verdict
from filterd.state.event_log import EventLog


def test_the_log_gives_the_position_that_the_published_event_has(caplog):
    published = StreamEvent("tv", Verdict("allow", "clean", "default", 980.63504, 981.2))
    logger = logging.getLogger("filterd.state.event_log")
    with caplog.at_level(logging.INFO, logger.name):
        EventLog().publish(published)
    assert caplog.messages == [f"tv: allow (clean) from {published.message['since']:.2f} s"]
    assert "980.63" in caplog.text
