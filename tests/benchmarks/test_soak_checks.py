"""Each of the soak's checks passes on the log of a sound daemon, and fails on one with its defect."""

from collections import defaultdict
from datetime import UTC, datetime

import pytest

from benchmarks.soak import checks
from filterd.core.events import Mute, StreamEvent, Verdict, format_time, read_event
from filterd.state.event_log import describe


def reason_at(t):
    if 22 <= t < 33:
        return "unjudged"
    return "FACE_MALE" if t % 10 >= 7.5 else "clean"


def word(reason):
    return "allow" if reason == "clean" else "block"


@pytest.fixture
def log():
    """The camera is dead from 20 s to 30 s, and the broker from 60 s to 80 s."""
    log = defaultdict(list)
    log["began"] = [
        {"t": 0, "seed": 1, "streams": ["s0"], "muted": ["s0"], "valid_s": 15, "period": 20, "insert": 6}
    ]
    log["ended"] = [{"t": 100}]
    log["fault"] = [
        {"name": "source killed", "streams": ["s0"], "start": 20, "t": 30},
        {"name": "broker killed", "streams": [], "start": 60, "t": 80},
    ]
    for frame in range(200):
        t, reason = frame / 2, reason_at(frame / 2)
        if not 20 < t < 30:
            log["sent"].append({"t": t, "stream": "s0", "frame": frame})
        log["read"].append({"t": t, "streams": ["s0"]})
        log["shown"].append({"t": t, "asked": t, "verdicts": {"s0": f"{word(reason)} {reason}"}})
        if reason != reason_at(t - 0.5):
            event = StreamEvent(
                "s0", Verdict(word(reason), reason, "p", t, t), datetime.fromtimestamp(t, UTC)
            ).message
            log["events"].append({"t": 82 if 60 < t < 82 else t, "event": event})
            log["logged"].append({"stream": "s0", "text": describe(read_event(event))})
        if not 60 < t < 82:
            valid_until = format_time(datetime.fromtimestamp(t + 15, UTC))
            log["verdict"].append({"t": t, "event": event | {"valid_until": valid_until}})
        if t % 10 == 5:
            mute = StreamEvent("s0", Mute("darn", t, t, "p", "ana"), datetime.fromtimestamp(t, UTC))
            log["profile"].append({"t": t, "event": mute.message})
        for pid, role in enumerate(("supervisor", "worker")):
            sizes = {"mb": 100, "threads": 9, "descriptors": 20, "cpu_s": t / 10}
            log["process"].append({"t": t, "pid": pid, "role": role, **sizes})
    return log


def failures(log):
    return "\n".join(failure for check in checks.CHECKS.values() for failure in check(log).failures)


def between(records, start, end):
    return [record for record in records if start <= record["t"] <= end]


def test_a_sound_run_passes(log, capsys):
    assert checks.report(log)
    assert "6 of 6 inserts blocked, of which 1 were sent while the broker was away" in capsys.readouterr().out


def test_a_backlog_that_is_lost(log):
    log["events"] = [record for record in log["events"] if record["t"] != 82]
    assert "no block for the insert at 67.0 s" in failures(log)
    assert "never heard: block (FACE_MALE) from 67.50 s" in failures(log)
    assert not checks.report(log)


def test_events_out_of_order(log):
    log["events"].append(log["events"].pop(0))
    assert "out of order" in failures(log)


def test_an_allow_that_stands_without_a_camera(log):
    between(log["shown"], 24, 24)[0]["verdicts"]["s0"] = "allow clean"
    between(log["verdict"], 25, 25)[0]["event"]["verdict"] = "allow"
    assert "allow on HTTP at 24.0 s, 4.0 s after the last sound picture" in failures(log)
    assert "allow on the verdict topic at 25.0 s" in failures(log)


def test_an_allow_that_stands_without_a_reader(log):
    for record in between(log["read"], 50, 58):
        record["streams"] = []
    assert "after the last reader" in failures(log)


def test_a_slow_recovery(log):
    for record in between(log["shown"], 30, 41):
        record["verdicts"]["s0"] = "block unjudged"
    log["verdict"] = between(log["verdict"], 0, 60) + between(log["verdict"], 92, 100)
    assert failures(log) == "source killed, over at 30.0 s: 11.5 s\nbroker killed, over at 80.0 s: 12.0 s"


@pytest.mark.parametrize("size", ["mb", "threads", "descriptors"])
def test_a_leak(log, size):
    for record in log["process"][1::2]:
        record[size] += record["t"] / 10
    assert failures(log).startswith(f"the worker grew: {size.replace('mb', 'MB')}")


def test_a_word_that_is_not_muted(log):
    log["profile"].remove(*between(log["profile"], 55, 55))
    assert failures(log) == "s0: no mute before the insert at 57.0 s"


def test_processes_that_pile_up(log):
    log["process"] += [record | {"pid": 9} for record in between(log["process"], 70, 100)[1::2]]
    assert failures(log) == "the daemon grew: MB 200 to 300 in all"


def test_workers_that_die_young_show_nothing(log):
    for record in log["process"][1::2]:
        record["pid"] = 10 + record["t"] // 30
    assert failures(log) == "no worker lived long enough"
