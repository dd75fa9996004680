from types import SimpleNamespace

import pytest

from filterd.core.errors import SourceError
from filterd.ingest.demuxer import DemuxedPacket
from filterd.ingest.integrity import health as module
from filterd.ingest.integrity.health import ConnectionHealth


def packet(pts, mark):
    return SimpleNamespace(pts=pts, is_keyframe=mark in "KX", is_corrupt=mark == "u")


@pytest.mark.parametrize(
    ("marks", "believed"),
    [
        ("K.x.x.K.x.", "++++++++++"),
        ("Kxxx..K.", "+++---++"),
        ("K.X..K.", "++---++"),
        ("K.g.K.", "++--++"),
        ("K.u.K.", "++--++"),
    ],
    ids=["light damage", "repeated damage", "a damaged key", "a gap", "a lost datagram"],
)
def test_what_is_built_on_damage_is_not_believed(marks, believed):
    health, found = ConnectionHealth(5, over_udp=True), ""
    for pts, mark in enumerate(marks):
        health.packet(packet(pts, mark))
        found += "-+"[health.believes(SimpleNamespace(pts=pts, is_corrupt=mark in "xX"), mark == "g")]
    assert found == believed


@pytest.mark.parametrize(
    ("pictures", "decoding", "gives_up_s"), [(0, True, 152), (10, True, 17), (10, False, 20)]
)
def test_it_gives_up_late_before_the_first_picture_and_soon_after(
    monkeypatch, pictures, decoding, gives_up_s
):
    clock = SimpleNamespace(now_s=0)
    monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: clock.now_s))
    health = ConnectionHealth(5, over_udp=False)

    def read():
        for each, *_ in health.watch(
            DemuxedPacket(packet(pts, "."), None, None, True) for pts in range(1000)
        ):
            if decoding:
                health.packet(each)
            if each.pts < pictures:
                health.believes(each, after_gap=False)
            clock.now_s += 1

    with pytest.raises(SourceError):
        read()
    assert clock.now_s == gives_up_s
