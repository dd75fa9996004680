"""A new kind of evidence, all in this file. It answers late, as a large model in another process would."""

from collections import deque

import pytest

from filterd.analysis.evidence import Evidence, EvidenceKind
from filterd.analysis.observations import Finding, Observation, Rank
from filterd.engine import Engine, EngineSettings
from filterd.gate.gate import Gate
from filterd.gate.items import VIDEO, CoveredPicture, MediaPacket
from filterd.gate.plan import OutputFormat
from filterd.ingest.address import Address
from filterd.ingest.source import Source
from filterd.offline.censor import gated_items
from tests.support.numbered import Clip

ANSWER_S = 3.0
SPIDER = Finding(Rank.DETECTOR, "spider", 0.9, model="slow")
NO_ANSWER = Finding(Rank.UNJUDGED, model="slow")


class SlowEvidence(Evidence):
    """Asks about each whole second. `answers` has the findings, by the second that they are about."""

    def __init__(self, answers):
        self._answers, self._asked = answers, deque()

    def step(self, frame):
        if not self._asked or frame.position_s >= self._asked[-1] + 1:
            self._asked.append(int(frame.position_s))
        return self._answered(frame.position_s - ANSWER_S)

    def finish(self, end_s):
        return self._answered(end_s)

    def decided_until(self, interest):
        return self._asked[0]

    def _answered(self, until_s):
        observations = []
        while self._asked and self._asked[0] <= until_s:
            if finding := self._answers.get(second := self._asked.popleft()):
                observations += (Observation(each, finding, second, second + 1) for each in self.interests)
        return observations


def gate_output(path, block, answers):
    """Each picture's reason for being covered, and the shortest time for which one was held."""
    engine = Engine(EngineSettings(policies={"p": {"block": block}}))
    engine.models.kinds.append(
        EvidenceKind("slow", {"spider": None}, ANSWER_S, lambda _: SlowEvidence(answers))
    )
    analyzer, reasons, held_s = engine.analyzer("p"), {}, []
    with Source(Address.of(Clip(240, size=(160, 96), b_frames=0).write(path))) as source:
        for item in gated_items(source.chunks(), analyzer, Gate(source, analyzer.judge, OutputFormat())):
            if isinstance(item, CoveredPicture) or (isinstance(item, MediaPacket) and item.track == VIDEO):
                reasons[round(item.position_s * 30)] = getattr(item, "reason", None)
                held_s += [source.end_s - item.position_s] * (item.position_s < 4)
    return reasons, min(held_s), analyzer.judge.policy.delay_s


@pytest.mark.parametrize(("answer", "reason"), [(SPIDER, "spider"), (NO_ANSWER, "unjudged")])
def test_it_holds_video_back_and_its_late_answer_covers_the_right_frames(answer, reason, tmp_path):
    reasons, held_s, delay_s = gate_output(tmp_path / "in.ts", ["explicit", "spider"], {2: answer})
    assert {number: why for number, why in reasons.items() if why} == dict.fromkeys(range(60, 90), reason)
    assert len(reasons) == 240
    assert held_s >= ANSWER_S - 1
    assert delay_s == ANSWER_S


def test_it_holds_nothing_for_a_policy_that_does_not_name_it(tmp_path):
    reasons, held_s, delay_s = gate_output(tmp_path / "in.ts", ["explicit"], {2: SPIDER})
    assert not any(reasons.values())
    assert held_s < 1
    assert delay_s < ANSWER_S
