"""How WebRTC peers misbehave, and what must follow."""

import time

from tests.faults.trials import Trial, setter
from tests.support.publisher import Publisher


def publish(trial):
    trial.source.publish(f"{trial.daemon.url}/whip/{trial.name}?token=publish")


def loses_packets(trial):
    trial.becomes("clean")
    trial.source.loss = 0.1
    while trial.source.lost_packets < 5:
        trial.judges()


def blacks_out(trial):
    trial.becomes("clean")
    setter(trial.source, loss=1, shows_face=True)()
    trial.recovers("no pictures|offline", setter(trial.source, loss=0))


def vanishes(trial):
    """Its session is kept, because a publisher whose network returns seldom connects again."""
    trial.becomes("clean")
    trial.source.frozen, frozen_s = True, time.monotonic()
    trial.says("offline: the publisher")
    trial.notes.append(f"offline after {time.monotonic() - frozen_s:.1f} s")
    trial.recovers("offline", setter(trial.source, frozen=False))


def grows_too_large(trial):
    def publish_again():
        setter(trial.source, too_large=False, wants_key=True)()
        publish(trial)

    trial.becomes("clean")
    trial.source.too_large = True
    trial.recovers("larger than the limit", publish_again)


def publishing(script, **fields):
    def run(trial):
        with Publisher(**fields) as publisher:
            trial.start(publisher, url="whip:")
            publish(trial)
            script(trial)

    return run


def scripts():
    return {
        "webrtc-loss-h264": publishing(loses_packets),
        "webrtc-loss-vp8": publishing(loses_packets, codec="VP8"),
        "webrtc-blackout": publishing(blacks_out),
        "webrtc-keys-of-200-packets": publishing(Trial.judges, key_packets=200),
        "webrtc-keys-of-550-packets": publishing(Trial.judges, key_packets=550),
        "webrtc-sound": publishing(Trial.judges, sounds=2),
        "webrtc-vanishes": publishing(vanishes),
        "webrtc-too-large-h264": publishing(grows_too_large),
        "webrtc-too-large-vp8": publishing(grows_too_large, codec="VP8"),
    }
