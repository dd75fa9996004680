"""How cameras misbehave, and what must follow."""

import random
import string
import time
from fractions import Fraction
from functools import partial
from urllib.parse import quote

from filterd.worker.stream_loop import MAX_LAG_S
from tests.faults.trials import Trial, setter
from tests.support.camera import FPS, Camera, payloads_of, too_large_key
from tests.support.servers import wait_for

USER, PASSWORD = "me@home", f"s3cret {string.punctuation}%41é"
QUERY = "?channel=1&token=s3cret%2B@/="
NEVER = 10**6


def silent(trial):
    trial.recovers("offline", setter(trial.source, sends=True))


def freezes(trial):
    trial.becomes("clean")
    trial.source.sends = False
    trial.notes.append(f"stalled after {trial.says('stalled'):.1f} s")
    trial.recovers("offline", setter(trial.source, sends=True))


def gone(trial, seconds):
    trial.becomes("clean")
    trial.source.unplug()
    trial.recovers("refused", trial.source.plug_in, seconds)


def rare_keys(trial, seconds):
    """Waiting for a key frame is no reason to hang up: the next connection might miss it too."""
    pattern = "waiting for a key frame|overloaded"
    trial.says(pattern)
    sessions = trial.source.sessions
    trial.recovers(pattern, setter(trial.source, key_every=FPS), seconds)
    assert trial.source.sessions == sessions


def changes(trial, field, values):
    trial.becomes("clean")
    for value in values:
        setattr(trial.source, field, value)
        trial.judges()


def jumps(trial, jumps_s):
    trial.becomes("clean")
    for jump_s in jumps_s:
        trial.source.clock_s += jump_s
        trial.judges()


def changes_codec(trial, codec):
    """The session goes on, so its description has become wrong."""
    trial.becomes("clean")
    setter(trial.source, codec=codec, shows_face=True)()
    trial.recovers("damaged|no pictures|offline", lambda: None)


def damages(trial, spoil, status="damaged|offline"):
    trial.becomes("clean")
    trial.source.spoil = spoil
    trial.recovers(status, setter(trial.source, spoil=None), 2)


def noise(payloads, _is_key):
    rng = random.Random(len(payloads[-1]))
    return [payload[:2] + rng.randbytes(len(payload)) for payload in payloads]


def torn_keys(payloads, is_key):
    return [*payloads[:-4], None, None, None, payloads[-1]] if is_key else payloads


def lost_keys(payloads, is_key):
    return [None] * len(payloads) if is_key else payloads


def huge_keys(_payloads, is_key):
    return payloads_of("H264", too_large_key("H264")) if is_key else []


def loses_the_cut(trial):
    """The face comes in one picture, which is lost whole. Those after it decode well, to the old scene."""
    camera = trial.source
    trial.becomes("clean")

    def lose_next(payloads, _is_key):
        if camera.shows_face:
            camera.spoil = None
            return [None] * len(payloads)
        camera.shows_face, camera.key_every = True, NEVER
        return payloads

    camera.spoil = lose_next
    wait_for(lambda: camera.spoil is None)
    time.sleep(MAX_LAG_S)  # a busy worker may still be judging the scenery
    trial.recovers("damaged|overloaded|offline|waiting", setter(camera, key_every=FPS), 1)


def refuses(trial):
    trial.recovers("refused the user name or password", setter(trial.source, login=()))


def filming(script, settings=None, userinfo="", **fields):
    def run(trial):
        with Camera(**fields) as camera:
            trial.start(camera, url=camera.url.replace("//", f"//{userinfo}"), **settings or {})
            script(trial)

    return run


def scripts(full):
    login = {"username": USER, "password": PASSWORD}
    digest = {"login": ("Digest", USER, PASSWORD), "query": QUERY}
    userinfo = f"{quote(USER)}:{quote(PASSWORD, safe='')}@"
    return {
        "rare-keys": filming(partial(rare_keys, seconds=60 if full else 7), key_every=NEVER),
        "freezes": filming(freezes),
        "freezes-udp": filming(freezes, {"transport": "udp"}, transport="UDP"),
        "gone": filming(partial(gone, seconds=180 if full else 3)),
        "silent": filming(silent, sends=False),
        "codec-to-h264": filming(partial(changes_codec, codec="H264"), codec="H265"),
        "codec-to-h265": filming(partial(changes_codec, codec="H265")),
        "damage-noise": filming(partial(damages, spoil=noise)),
        "damage-torn-keys": filming(partial(damages, spoil=torn_keys)),
        "damage-lost-keys": filming(partial(damages, spoil=lost_keys)),
        "damage-h265-udp": filming(partial(damages, spoil=torn_keys), codec="H265", transport="UDP"),
        "damage-lost-cut": filming(loses_the_cut, transport="UDP"),
        "too-large": filming(partial(damages, spoil=huge_keys, status="larger than the limit")),
        "clock-jumps": filming(partial(jumps, jumps_s=[5, -3600])),
        "clock-slips": filming(partial(jumps, jumps_s=[-0.9, 3600])),
        "clock-speed": filming(partial(changes, field="clock_speed", values=[3, 0])),
        "clock-in-ms": filming(Trial.judges, clock_speed=1 / 90),
        "size": filming(partial(changes, field="size", values=[(480, 270), (256, 144)])),
        "login-wrong": filming(refuses, login | {"password": "s3cret"}, **digest),
        "login-digest": filming(Trial.judges, login, **digest),
        "login-in-url": filming(Trial.judges, userinfo=userinfo, login=("Basic", USER, PASSWORD)),
        "rate-too-low": filming(Trial.judges, stated_fps=Fraction(1, 5)),
        "rate-too-high": filming(Trial.judges, stated_fps=Fraction(240)),
    }
