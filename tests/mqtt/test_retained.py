from unittest.mock import patch

from hypothesis import given, settings
from hypothesis import strategies as st

from filterd.mqtt import retained

STEPS = st.tuples(st.sampled_from(["set", "set", "clear", "resend", "take"]), st.sampled_from("ab"))


@settings(derandomize=True, deadline=None)
@given(st.lists(STEPS, max_size=30))
def test_the_broker_ends_with_the_present_and_never_goes_back(steps):
    mirror, broker, newest = retained.RetainedTopics(), {}, {"a": -1, "b": -1}

    def deliver(count):
        for topic, message in mirror.take(count):
            broker[topic] = message
            if message:
                assert message["number"] >= newest[topic]
                newest[topic] = message["number"]

    mirror.connect()
    with patch.object(retained, "MAX_CHANGES", 3):
        for number, (step, topic) in enumerate(steps):
            match step:
                case "set":
                    mirror.set(topic, {"number": number})
                case "clear":
                    mirror.clear(topic)
                case "resend":
                    mirror.resend([topic])
                case "take":
                    deliver(1)
    deliver(3 + 2)
    assert not mirror.behind
    assert {topic: message for topic, message in broker.items() if message} == mirror.content
