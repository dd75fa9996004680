"""Several policies on one stream: side by side, and one after another."""

import random
from functools import cache
from itertools import pairwise

import pytest
from onnxruntime import InferenceSession

from filterd.core.events import Verdict
from filterd.engine import Engine, EngineSettings
from filterd.ingest.address import Address
from filterd.ingest.source import Source
from tests.support.engines import FACE_LABELS, NOON, run
from tests.support.footage import pictures, with_faces, write_video

POLICIES = {
    "faces": {"block": FACE_LABELS},
    "wary": {"block": [*FACE_LABELS, "explicit"], "sensitivity": "high"},
    "nothing": {"block": [], "rules": [{"allow_only": []}]},
}


@cache
def engine():
    return Engine(EngineSettings(policies=POLICIES))


@pytest.fixture
def nudenet_runs(monkeypatch):
    """The pixels of each run of NudeNet's body, by whichever session."""
    runs, real = [], InferenceSession.run

    def noting(session, outputs, inputs):
        runs.extend(pixels.tobytes() for name, pixels in inputs.items() if name == "images")
        return real(session, outputs, inputs)

    monkeypatch.setattr(InferenceSession, "run", noting)
    return runs


def said(events):
    return [(e.verdict, e.policy) for e in events if isinstance(e, Verdict)]


def test_two_policies_cost_one_decode_and_one_detector_run_for_each_look(tmp_path, nudenet_runs):
    def judged(*policies):
        analyzer, events, decoded = engine().analyzer(policies[0]), [], 0
        for name in policies[1:]:
            analyzer.add_judge(engine().policy(name))
        nudenet_runs.clear()
        with Source(Address.of(path)) as source:
            for chunk in source.chunks():
                events += analyzer.feed_chunk(chunk, NOON)
                decoded += len(chunk.pictures)
        events += analyzer.finish()
        assert (decoded, len(nudenet_runs)) == (180, analyzer.context.looks + analyzer.context.closer_looks)
        return [(e.policy, e.verdict, e.since) for e in events if isinstance(e, Verdict)], len(nudenet_runs)

    path = write_video(tmp_path / "in.mp4", with_faces(6, [(2, 3)]))
    (faces, face_looks), (default, default_looks) = judged("faces"), judged("default")
    both, looks = judged("default", "faces")
    assert sorted(both) == sorted(faces + default)
    assert [verdict for _, verdict, _ in faces] == ["allow", "block", "allow"]
    assert looks <= max(face_looks, default_looks) + 2 < face_looks + default_looks


def test_strict_runs_nudenet_once_on_a_picture_that_is_both_looked_at_and_described(nudenet_runs):
    analyzer = engine().analyzer("strict")
    run(analyzer, pictures(with_faces(2, [])))
    assert len(nudenet_runs) == len(set(nudenet_runs)) >= analyzer.context.looks


def test_compiling_policies_loads_no_model(monkeypatch):
    models = engine().models
    monkeypatch.setattr(InferenceSession, "__init__", None)
    changed = Engine(EngineSettings(policies={"new": {"block": ["revealing", "genre:news"]}}), models)
    assert said(run(changed.analyzer("new"), pictures(with_faces(0.2, []))))


def changing(first, changes, faces, seconds=6, held_s=0.0):
    """`changes` has the policy that takes over at each of some frames."""
    analyzer, events, judged = engine().analyzer(first), [], []
    for number, picture in enumerate(pictures(with_faces(seconds, faces))):
        if number in changes:
            analyzer.judge.change_policy(engine().policy(changes[number]), held_s)
        events += analyzer.feed(picture, NOON)
        judged.append((analyzer.judge.judged_until, analyzer.judge.reason_at(picture.position_s)))
    return analyzer.judge, [e for e in (*events, *analyzer.finish()) if isinstance(e, Verdict)], judged


@pytest.mark.parametrize(
    ("first", "second"), [("default", "faces"), ("faces", "strict"), ("strict", "default")]
)
def test_a_change_on_clean_video_leaves_no_gap(first, second):
    judge, verdicts, _ = changing(first, {60: second}, [], seconds=8, held_s=2)
    assert [(v.verdict, v.policy, v.since) for v in verdicts] == [("allow", first, 0), ("allow", second, 2)]
    assert not any(judge.reason_at(number / 30) for number in range(240))
    assert not judge.retracted
    assert judge.interests == set(engine().policy(second).interests)


def test_a_stricter_policy_also_covers_the_video_that_is_still_held():
    judge, verdicts, _ = changing("default", {90: "faces"}, [(0, 6)], held_s=2)
    assert said(verdicts)[:2] == [("allow", "default"), ("block", "faces")]
    assert verdicts[1].since == pytest.approx(1, abs=0.1)
    assert [bool(judge.reason_at(t)) for t in (0.5, 1.2, 5.9)] == [False, True, True]
    assert judge.retracted


def test_a_milder_policy_frees_only_what_comes_after_it():
    judge, verdicts, _ = changing("faces", {90: "default"}, [(0, 6)], held_s=2)
    assert (said(verdicts)[-1], verdicts[-1].since) == (("allow", "default"), 3)
    assert [bool(judge.reason_at(number / 30)) for number in range(180)] == [True] * 90 + [False] * 90


@pytest.mark.parametrize("second", ["wary", "faces"])
def test_a_block_goes_on_through_a_change_without_a_frame_between(second):
    _, verdicts, judged = changing("faces", {70: second}, [(0, 6)])
    assert all(reason for _, reason in judged[3:])
    assert {v.verdict for v in verdicts} == {"block"}
    assert verdicts[-1].policy == second


@pytest.mark.parametrize("seed", range(5))
def test_under_any_changes_each_frame_is_covered_if_its_policy_forbids_it(seed):
    dice, names = random.Random(seed), ["default", "faces", "wary", "nothing"]
    changes = {number: dice.choice(names) for number in sorted(dice.sample(range(1, 170), 6))}
    start = dice.randrange(100)
    judge, verdicts, judged = changing("default", changes, [(start / 30, (start + 60) / 30)])
    assert all(earlier <= later for (earlier, _), (later, _) in pairwise(judged))
    policy = "default"
    for number in range(180):
        policy, reason = changes.get(number, policy), judge.reason_at(number / 30)
        assert reason != "unjudged"
        if policy == "nothing" or (policy != "default" and start <= number < start + 60):
            assert reason
        standing = [verdict.verdict for verdict in verdicts if verdict.since <= number / 30][-1:]
        assert (standing == ["block"]) == bool(reason)
    assert verdicts[-1].policy == policy
