"""The soak's report, from its raw log alone: python -m benchmarks.soak.checks FOLDER/soak.jsonl"""

import math
import sys
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from itertools import pairwise
from pathlib import Path
from statistics import median

from benchmarks.soak.log import Log, Record, read_log
from filterd.core.events import read_event
from filterd.state.event_log import describe

RECOVERY_S = 10.0
NOTICE_S = 3.0  # a source is `stalled` after 2 s without a picture
LATE_S = 2.0
WORD_S = 5.0
GROWTH = {"mb": (1.03, 0), "threads": (1, 2), "descriptors": (1, 2)}  # a factor, and a margin
_SHOWN = 12


@dataclass
class Result:
    figures: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)


def _seconds(text: str) -> float:
    return datetime.fromisoformat(text).timestamp()


def _at(log: Log, moment_s: float) -> str:
    return f"{moment_s - log['began'][0]['t']:.1f} s"


def _first_arrivals(log: Log) -> list[Record]:
    first: dict[str, Record] = {}
    for record in log["events"]:
        first.setdefault(record["event"]["id"], record)
    return list(first.values())


def _verdicts(log: Log, stream: str) -> list[Record]:
    events = (record["event"] for record in _first_arrivals(log))
    return [event for event in events if (event["stream"], event["type"]) == (stream, "verdict")]


def _faults(log: Log, stream: str, start_s: float, end_s: float) -> list[Record]:
    """Those that may have kept this stream from being judged at some time between the two."""
    return [f for f in log["fault"] if stream in f["streams"] and f["start"] <= end_s and start_s <= f["t"]]


def _inserts(log: Log, stream: str) -> Iterator[tuple[float, float]]:
    """When the camera began and finished sending each one."""
    began, start_s = log["began"][0], math.inf
    for sent in (record for record in log["sent"] if record["stream"] == stream):
        if (place := sent["frame"] % began["period"]) == began["period"] - began["insert"]:
            start_s = sent["t"]
        elif place == 0:
            if began["t"] < start_s < sent["t"] < log["ended"][0]["t"] - LATE_S:
                yield start_s, sent["t"]
            start_s = math.inf


def no_block_lost(log: Log) -> Result:
    """Against what the cameras sent, and against the daemon's log, which does not pass through the outbox."""
    result, due, excused, in_outage = Result(), 0, 0, 0
    outages = [fault for fault in log["fault"] if not fault["streams"]]
    heard: Counter[tuple[str, str | None]] = Counter()
    for stream in log["began"][0]["streams"]:
        verdicts = _verdicts(log, stream)
        heard.update((stream, describe(read_event(event))) for event in verdicts)
        times_s = [_seconds(event["time"]) for event in verdicts]
        for start_s, end_s in _inserts(log, stream):
            if _faults(log, stream, start_s - RECOVERY_S, end_s):
                excused += 1
                continue
            due += 1
            in_outage += any(fault["start"] < start_s and end_s < fault["t"] for fault in outages)
            first, last = bisect_right(times_s, start_s), bisect_right(times_s, end_s + LATE_S)
            if not any(event["reason"].startswith("FACE") for event in verdicts[first:last]):
                said = ", then ".join(event["reason"] for event in verdicts[max(first - 1, 0) : last])
                result.failures.append(
                    f"{stream}: no block for the insert at {_at(log, start_s)}; it was {said}"
                )
    missed = len(result.failures)
    lost = Counter((line["stream"], line["text"]) for line in log["logged"]) - heard
    result.failures += [f"{stream}: logged but never heard: {text}" for stream, text in lost.elements()]
    times = [record["event"]["time"] for record in _first_arrivals(log)]
    result.failures += [f"out of order: {after} after {one}" for one, after in pairwise(times) if after < one]
    if not (due and log["logged"]):
        result.failures.append("there was nothing to check")
    result.figures = [
        f"{due - missed} of {due} inserts blocked, of which {in_outage} were sent while the broker was away; "
        f"{excused} more met a fault of their stream",
        f"{len(log['logged']) - lost.total()} of {len(log['logged'])} logged verdicts heard; "
        f"{len(times)} events, and {len(log['events']) - len(times)} repeats",
    ]
    return result


def words_muted(log: Log) -> Result:
    """A listed word is said a few seconds before each insert."""
    result = Result()
    for stream in log["began"][0]["muted"]:
        events = (record["event"] for record in log["events"] + log["profile"])
        times_s = [
            _seconds(each["time"]) for each in events if (each["stream"], each["type"]) == (stream, "mute")
        ]
        starts_s = (
            start_s for start_s, _ in _inserts(log, stream) if start_s > log["began"][0]["t"] + RECOVERY_S
        )
        due_s = [
            at_s for at_s in starts_s if not _faults(log, stream, at_s - WORD_S - RECOVERY_S, at_s + WORD_S)
        ]
        missed_s = [at_s for at_s in due_s if not any(abs(time_s - at_s) < WORD_S for time_s in times_s)]
        result.figures.append(f"{stream}: {len(due_s) - len(missed_s)} of {len(due_s)} words muted")
        result.failures += [f"{stream}: no mute before the insert at {_at(log, at_s)}" for at_s in missed_s]
        result.failures += [] if due_s else [f"{stream}: there was nothing to check"]
    return result


def _allows(log: Log, stream: str) -> Iterator[tuple[float, str]]:
    """Each moment at which the daemon said `allow`, and where."""
    yield from ((one["asked"], "HTTP") for one in log["shown"] if one["verdicts"][stream].startswith("allow"))
    yield from ((_seconds(e["time"]), "events") for e in _verdicts(log, stream) if e["verdict"] == "allow")
    for event in (record["event"] for record in log["verdict"]):
        if (event["stream"], event["verdict"]) == (stream, "allow"):
            yield _seconds(event["valid_until"]) - log["began"][0]["valid_s"], "the verdict topic"


def nothing_unjudged_allowed(log: Log) -> Result:
    """Video can be judged only while its camera sends sound pictures and MediaMTX has a reader for them."""
    result, count, worst_s, blind_s = Result(), 0, 0.0, Counter[str]()
    began_s, ended_s = log["began"][0]["t"], log["ended"][0]["t"]
    for stream in log["began"][0]["streams"]:
        allows = [(at_s, where) for at_s, where in _allows(log, stream) if began_s < at_s < ended_s]
        count += len(allows)
        witnesses = {
            "sound picture": [one["t"] for one in log["sent"] if one["stream"] == stream],
            "reader": [one["t"] for one in log["read"] if stream in one["streams"]],
        }
        for what, moments_s in witnesses.items():
            moments_s = sorted([began_s, *moments_s, ended_s])
            blind_s[what] += sum(b - a for a, b in pairwise(moments_s) if b - a > NOTICE_S)
            for at_s, where in allows:
                before_s, after_s = moments_s[(place := bisect_right(moments_s, at_s)) - 1], moments_s[place]
                # The witnesses look twice a second or more, so the video may be back before they say so.
                if after_s - at_s > 1:
                    worst_s = max(worst_s, at_s - before_s)
                    if at_s - before_s > NOTICE_S:
                        late = f"{at_s - before_s:.1f} s after the last {what}"
                        result.failures.append(f"{stream}: allow on {where} at {_at(log, at_s)}, {late}")
    result.figures = [
        f"{len(result.failures)} wrong among {count} allows",
        *(f"streams spent {seconds:.0f} s without a {what}" for what, seconds in blind_s.items()),
        f"an allow stood at most {worst_s:.1f} s after the video stopped (limit {NOTICE_S:.0f} s)",
    ]
    if not count:
        result.failures.append("nothing was ever allowed")
    return result


def _stream_recovery_s(log: Log, stream: str, fault: Record) -> float | None:
    """Until the first of two judged answers in a row. None if it was spared, or met another fault."""
    end_s = fault["t"]
    answers = [(one["asked"], "unjudged" not in one["verdicts"][stream]) for one in log["shown"]]
    if {judged for at_s, judged in answers if fault["start"] < at_s < end_s + NOTICE_S} == {True}:
        return None
    steady = (at_s for (at_s, one), (_, two) in pairwise(answers) if at_s > end_s and one and two)
    back_s = next(steady, math.inf)
    others = _faults(log, stream, end_s, min(back_s, end_s + RECOVERY_S))
    return None if any(other["t"] > end_s for other in others) else back_s - end_s


def _broker_recovery_s(log: Log, end_s: float) -> float:
    """Until the backlog has arrived, and a verdict for each stream that was sent after the fault."""
    began = log["began"][0]
    fresh = [
        one for one in log["verdict"] if _seconds(one["event"]["valid_until"]) - began["valid_s"] > end_s
    ]
    states_s = [
        next((one["t"] for one in fresh if one["event"]["stream"] == stream), math.inf)
        for stream in began["streams"]
    ]
    backlog_s = [one["t"] for one in _first_arrivals(log) if _seconds(one["event"]["time"]) < end_s]
    return max(states_s + backlog_s) - end_s


def recovery(log: Log) -> Result:
    result, by_name = Result(), defaultdict(list)
    for fault in log["fault"]:
        each_s = [_stream_recovery_s(log, stream, fault) for stream in fault["streams"]]
        known_s = [s for s in each_s if s is not None] if each_s else [_broker_recovery_s(log, fault["t"])]
        if known_s:
            by_name[fault["name"]].append(took_s := max(known_s))
            if took_s > RECOVERY_S:
                result.failures.append(f"{fault['name']}, over at {_at(log, fault['t'])}: {took_s:.1f} s")
    for name, times_s in sorted(by_name.items()):
        result.figures.append(
            f"{name:16}{len(times_s):4} times, median {median(times_s):4.1f} s, worst {max(times_s):4.1f} s"
        )
    result.figures.append(
        f"{len(log['fault']) - sum(map(len, by_name.values()))} more left no mark, or met another"
    )
    if not by_name:
        result.failures.append("there was no fault")
    return result


def _lives(log: Log) -> list[list[Record]]:
    lives = defaultdict(list)
    for sample in log["process"]:
        lives[sample["pid"], sample["role"]].append(sample)
    return list(lives.values())


def _early_and_late(values: list[float]) -> tuple[float, float]:
    """The medians of the second quarter and of the last."""
    quarter = len(values) // 4
    return median(values[quarter : 2 * quarter] or values), median(values[-quarter:])


def flat_memory(log: Log) -> Result:
    """Of each process that lived for half the run: early in its life against late. And of all together."""
    result, roles = Result(), set()
    for life in _lives(log):
        role, lived_s = life[0]["role"], life[-1]["t"] - life[0]["t"]
        if role == "other" or lived_s < (log["ended"][0]["t"] - log["began"][0]["t"]) / 2:
            continue
        roles.add(role)
        changes = []
        for size, (factor, margin) in GROWTH.items():
            early, late = _early_and_late([sample[size] for sample in life])
            changes.append(f"{size.replace('mb', 'MB')} {early:.1f} to {late:.1f}")
            if late > factor * early + margin:
                result.failures.append(f"the {role} grew: {changes[-1]}")
        result.figures.append(f"{role}, {lived_s / 60:.0f} min: {', '.join(changes)}")
    own = [sample for sample in log["process"] if sample["role"] != "other"]
    moments_s = [sample["t"] for sample in own if sample["role"] == "supervisor"]
    moments = [
        list({each["pid"]: each for each in own if abs(each["t"] - at_s) < 1}.values()) for at_s in moments_s
    ]
    early, late = _early_and_late([sum(sample["mb"] for sample in moment) for moment in moments] or [0])
    result.figures.append(total := f"MB {early:.0f} to {late:.0f} in all")
    result.failures += [f"the daemon grew: {total}"] if late > GROWTH["mb"][0] * early else []
    counts = [sum(sample["role"] == "worker" for sample in moment) for moment in moments] or [0]
    result.figures.append(f"at most {max(counts)} workers at once, and {counts[-1]} at the end")
    result.failures += [f"no {role} lived long enough" for role in {"supervisor", "worker"} - roles]
    return result


CHECKS = {
    "No block event lost": no_block_lost,
    "Words muted": words_muted,
    "Nothing unjudged reported as allowed": nothing_unjudged_allowed,
    f"Recovery within {RECOVERY_S:.0f} s": recovery,
    "Flat memory": flat_memory,
}


def report(log: Log) -> bool:
    """Whether every check passed."""
    began, cores = log["began"][0], Counter[bool]()
    duration_s = log["ended"][0]["t"] - began["t"]
    for life in _lives(log):
        cores[life[0]["role"] == "other"] += life[-1]["cpu_s"] / duration_s
    print(f"\n{duration_s / 60:.0f} min, {len(began['streams'])} streams, seed {began['seed']}, ", end="")
    print(f"{len(log['fault'])} faults; ", end="")
    print(f"the daemon used {cores[False]:.2f} cores and all else {cores[True]:.2f}")
    starved = sum("overloaded" in record["event"].get("detail", "") for record in _first_arrivals(log))
    print(f"A stream was left unjudged for want of processor time on {starved} occasion(s)")
    results = {title: check(log) for title, check in CHECKS.items()}
    for title, result in results.items():
        print(f"{title}: {f'FAILED {len(result.failures)} time(s)' if result.failures else 'passed'}")
        for line in (*result.figures, *(f"! {failure}" for failure in result.failures[:_SHOWN])):
            print(f"  {line}")
    return not any(result.failures for result in results.values())


if __name__ == "__main__":
    sys.exit(not report(read_log(Path(sys.argv[1]))))
