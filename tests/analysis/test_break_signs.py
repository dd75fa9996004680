import numpy as np
import pytest

from filterd.analysis.break_signs import BreakSignFinder
from filterd.analysis.channel_logo import ChannelLogo
from filterd.analysis.sampler import Frame, Sampler
from filterd.analysis.stretches import StretchSamples
from filterd.core.cues import BreakCue
from filterd.core.events import Verdict
from filterd.core.picture import resize
from filterd.features.sample import Sample
from filterd.ingest.address import Address
from filterd.ingest.recent_sound import RecentSound
from filterd.ingest.source import Source
from filterd.offline.scan import scan_media
from tests.support.engines import engine
from tests.support.footage import pictures, scenery, with_faces, write_video
from tests.support.genre_footage import scene
from tests.support.scte35 import splice_insert, with_sections
from tests.support.television import with_logo, write_channel


def stretch(start_s, end_s):
    return StretchSamples(start_s, end_s, True, (Sample(start_s, scene(0)),), ())


def shown(frames, every_s=3.6):
    logo = ChannelLogo()
    return [logo.is_shown(Sample(every_s * n, resize(frame, 160, 90))) for n, frame in enumerate(frames)]


def test_a_logo_is_learnt_missed_and_at_last_forgotten():
    frames = [scene(seed, 320, 180) for seed in range(210)]
    answers = shown([*map(with_logo, frames[:40]), *frames[40:50], with_logo(frames[50]), *frames[51:]])
    assert (set(answers[:23]), set(answers[35:40]), set(answers[40:50])) == ({None}, {True}, {False})
    assert (answers[50], answers[100], set(answers[-5:])) == (True, False, {None})


def test_an_adverts_own_logo_is_not_learnt():
    assert set(shown([with_logo(scene(seed, 320, 180)) for seed in range(60)], every_s=1)) == {None}


def test_neither_a_still_background_nor_a_black_border_or_line_is_a_logo():
    assert set(shown([scene(1)] * 30 + [scene(2)] * 5)) == {None}
    boxed = [np.pad(scene(seed, 128, 66), ((12, 12), (16, 16), (0, 0))) for seed in range(40)]
    assert set(shown([*boxed, scene(40)])) == {None}
    lined = [scene(seed).copy() for seed in range(40)]
    for frame in lined:
        frame[:3, -40:] = 0
    assert set(shown(lined)) == {None}


@pytest.mark.parametrize(
    ("gap_s", "silent", "expected"),
    [
        (15, True, (True, True)),
        (15, None, (True, True)),
        (12, True, (True, False)),
        (15, False, (False, False)),
    ],
)
def test_black_frames_part_spots_unless_the_sound_goes_on(gap_s, silent, expected):
    finder, sampler = BreakSignFinder(), Sampler()
    finder.falls_silent = lambda *_: silent
    frames = (scene(0) * (number not in (10, 11, 10 + 5 * gap_s, 11 + 5 * gap_s)) for number in range(100))
    for picture in pictures(frames, 5):
        finder.step(sampler.sample(Frame(picture)))
    assert not finder.of(stretch(0, 2)).separated
    assert not finder.of(stretch(2.4, 6)).after_spot
    signs = finder.of(stretch(2.4 + gap_s, 5 + gap_s))
    assert (signs.separated, signs.after_spot) == expected


@pytest.mark.parametrize("codec", ["aac", "mp2"])
def test_silence_is_heard_where_it_is(codec, tmp_path):
    frames = ((scenery(0), not 20 <= number < 23) for number in range(40))
    sound = RecentSound()
    with Source(Address.of(write_channel(tmp_path / "tv.ts", frames, 10, codec))) as source:
        for chunk in source.chunks():
            sound.add(chunk)
    assert [sound.falls_silent(at_s, at_s + 0.5) for at_s in (1, 1.9, 3, 9)] == [False, True, False, None]


def test_a_break_lasts_while_any_series_of_cues_says_so_and_never_for_ever():
    finder = BreakSignFinder()
    finder.cues += [
        BreakCue(60, 10, 0x22),
        BreakCue(15, 10, 0x30),
        BreakCue(0, 25, 0x30),
        BreakCue(0, 50, 0x22),
    ]
    finder.cues.append(BreakCue(1e6, 100))
    cued = [finder.of(stretch(at_s, at_s + 1)).cued for at_s in (5, 15, 30, 55, 200, 800)]
    assert cued == [False, True, True, False, True, False]


def test_no_ads_blocks_a_cued_break_whatever_it_shows(tmp_path):
    path = write_video(tmp_path / "tv.ts", with_faces(22, [], fps=5), fps=5)
    path.write_bytes(with_sections(path.read_bytes(), {36: splice_insert(None, duration_s=7.2)}))
    made = engine("p", policies={"p": {"block": ["genre:commercial"]}})
    events = scan_media(Address.of(path), lambda: made.analyzer("p"))
    verdicts = [(each.reason, round(each.since, 1)) for each in events if isinstance(each, Verdict)]
    assert verdicts == [("clean", 0), ("genre:commercial", 7.2), ("clean", 14.4)]
