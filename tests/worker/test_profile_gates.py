import threading
import time
from functools import partial
from io import BytesIO

import pytest

from filterd.config import StreamSettings
from filterd.core.events import Status
from filterd.delivery.channel import Viewing
from filterd.gate.gate import ALLOW
from filterd.ingest.address import Address
from filterd.ingest.source import Source
from filterd.worker.inbox import Arrival
from filterd.worker.messages import GateControl, GateOutput, ProfileViewing, StartStream
from filterd.worker.stream_loop import StreamLoop
from tests.support.engines import faces_engine
from tests.support.gating import broadcast
from tests.support.numbered import Clip, listen, numbers, watch

CLIP = Clip(210, (range(40, 43), range(90, 150)), gop=15)
ANA, BEN, CY = (
    ProfileViewing(name, Viewing(number), policy)
    for number, (name, policy) in enumerate({"ana": "faces", "ben": "default", "cy": "faces"}.items(), 1)
)


def outputs(path, controls, policy="default", **settings):
    """The transport stream of each viewing. `controls` has the gate control that comes with some frames."""
    replies, control, engine = [], GateControl(), faces_engine()
    start = StartStream(0, StreamSettings(url="whip:", **settings), 0)
    compile_policy = partial(engine.policy, curfews=False)
    stream = StreamLoop(start, engine.analyzer(policy), replies.append, lambda: control, None, compile_policy)
    (loop := threading.Thread(target=stream.run)).start()
    with Source(Address.of(path)) as source:
        frames = 0
        for packet in source.packets():
            control = controls.get(frames, control)
            is_video, is_key = not packet or packet.is_video, bool(packet and packet.packet.is_keyframe)
            stream.inbox.put(Arrival(source, packet, 0, time.monotonic(), is_video, is_video and is_key))
            stream.inbox.settle(None)
            frames += is_video
        stream.inbox.settle(Status("ended"))
        stream.stopping = True
        loop.join()
    sent = [reply for reply in replies if isinstance(reply, GateOutput)]
    return {
        number: broadcast(item for each in sent if each.viewing == number for item in each.items).read()
        for number in {each.viewing for each in sent}
    }


def frames_in(output):
    return numbers(watch(BytesIO(output)))


@pytest.fixture(scope="module")
def film(tmp_path_factory):
    return CLIP.write(tmp_path_factory.mktemp("profiles") / "in.ts")


def test_each_profile_gets_what_it_would_get_alone_with_its_sound(tmp_path):
    path = Clip(150, (range(60, 90),), gop=15, audio=("mp2",)).write(tmp_path / "in.ts")
    together = outputs(path, {0: GateControl(profiles=(ANA, BEN, CY))})
    for profile in (ANA, BEN):
        (alone,) = outputs(path, {0: GateControl(Viewing(0))}, profile.policy).values()
        shared = together[profile.viewing.number]
        assert watch(BytesIO(shared)) == watch(BytesIO(alone))
        assert listen(BytesIO(shared)) == listen(BytesIO(alone))
    assert together[1] == together[3]
    assert frames_in(together[2]) == list(range(150))
    assert not set(frames_in(together[1])) & set(range(60, 90))


@pytest.mark.parametrize("before", [(BEN,), (ANA,)], ids=["nobody looked for it", "it was blocked already"])
def test_a_profile_that_joins_during_a_scene_sees_none_of_it(film, before):
    got = outputs(film, {0: GateControl(profiles=before), 104: GateControl(profiles=(*before, CY))})
    assert not set(frames_in(got[3])) & CLIP.inserted
    assert 200 in frames_in(got[3])


def test_a_profile_gets_nothing_that_its_stream_blocks(film):
    (got,) = outputs(film, {0: GateControl(profiles=(BEN,))}, "faces").values()
    assert not set(frames_in(got)) & CLIP.inserted


@pytest.mark.parametrize(("override", "mode"), [(ALLOW, "hold"), (None, "monitor")])
def test_what_lifts_a_streams_policy_leaves_a_profiles_own(film, override, mode):
    got = outputs(film, {0: GateControl(None, override, (ANA, BEN))}, "faces", mode=mode)
    assert not set(frames_in(got[1])) & CLIP.inserted
    assert frames_in(got[2]) == list(range(210))


def test_a_paused_profile_gets_nothing_even_under_an_allow(film):
    paused = ProfileViewing("ben", Viewing(2), "default", refusal="paused")
    got = outputs(film, {0: GateControl(None, ALLOW, (ANA, paused))})
    assert (frames_in(got[2]), 0 in frames_in(got[1])) == ([], True)


def test_a_profile_whose_policy_cannot_be_carried_out_gets_nothing(film, caplog):
    assert not outputs(film, {0: GateControl(profiles=(ProfileViewing("di", Viewing(4), "absent"),))})
    assert "the profile di gets no video" in caplog.text


def test_a_change_of_a_profiles_policy_leaves_no_gap_and_covers_what_was_held(film):
    stricter = ProfileViewing("ben", Viewing(2), "faces")
    (got,) = outputs(film, {0: GateControl(profiles=(BEN,)), 130: GateControl(profiles=(stricter,))}).values()
    assert frames_in(got)[:55] == list(range(55))
    assert not set(frames_in(got)) & set(range(90, 150))
