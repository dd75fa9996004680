"""Muting, from a file's sound to what a viewer hears. Tones stand for words."""

import av
import pytest

from filterd.core.events import Mute, Verdict
from filterd.gate.nal import without_captions
from filterd.ingest.address import Address
from filterd.ingest.source import Source
from filterd.offline.censor import censor
from tests.support.engines import NOON
from tests.support.gating import broadcast, gated
from tests.support.numbered import numbers, watch
from tests.support.siglip import HeldRequests
from tests.support.speech import TonesAreWords, engine_hearing, read_sound, silent_share, toned, write_talk

TEXT = "darn - hello class - darn - hello hello hello shut up - hello - - shut hello - darn"
MUTES = {"mute": ["darn", "shut up"]}
LEFT = "- - hello class - - - hello hello hello - - - hello - - shut hello - -"


def heard(file, text=TEXT, track=0):
    """The text, with a dash for each word that is silent all through, and a ? for one that is mostly."""
    sound = read_sound(file, track)
    shares = (silent_share(sound, number / 2, number / 2 + 0.4) for number in range(len(text.split())))
    return " ".join(
        "-" if share == 1 or word == "-" else word if share <= 0.6 else "?"
        for word, share in zip(text.split(), shares, strict=True)
    )


def censored(path, out, recogniser=None, policy=MUTES):
    with Source(Address.of(path)) as source:
        return censor(source, engine_hearing(recogniser or TonesAreWords(), p=policy).analyzer("p"), out)


def events_of(path, analyzer, between=lambda _: None):
    events = []
    with Source(Address.of(path)) as source:
        for chunk in source.chunks():
            events += analyzer.feed_chunk(chunk, NOON)
            between(chunk.position_s)
    return [*events, *analyzer.finish()]


@pytest.fixture(scope="module")
def talk(tmp_path_factory):
    return write_talk(
        tmp_path_factory.mktemp("talk") / "talk.mkv",
        toned(TEXT),
        toned("hello " * 20),
        options=["-ar", 48000],
    )


@pytest.mark.parametrize(
    ("codec", "suffix"), [("aac", ".mp4"), ("ac3", ".mkv"), ("libopus", ".ts"), ("wmav2", ".mkv")]
)
def test_just_the_words_are_silent_and_the_picture_goes_on(tmp_path, codec, suffix):
    path = write_talk(tmp_path / "in.mkv", toned(TEXT), options=["-c:a", codec, "-ar", 48000])
    report = censored(path, out := tmp_path / f"out{suffix}")
    assert heard(out) == LEFT
    assert [mute.word for mute in report.muted] == ["darn", "darn", "shut up", "darn"]
    assert numbers(watch(out)) == list(range(50))


def test_the_first_sound_stays_where_a_second_key_frame_comes_before_the_first_picture(tmp_path):
    censored(
        write_talk(tmp_path / "in.mkv", toned(text := "hello - hello hello"), fps=2), tmp_path / "out.mkv"
    )
    assert heard(tmp_path / "out.mkv", text) == text


def test_live_a_track_that_is_not_listened_to_is_silent(talk):
    analyzer = engine_hearing(TonesAreWords(), p=MUTES).analyzer("p")
    analyzer.listener.most_tracks = 1
    assert analyzer.judge.policy.delay_s == 7
    stream = broadcast(gated(talk, analyzer, delay_s=7))
    assert heard(stream) == LEFT
    stream.seek(0)
    assert silent_share(read_sound(stream, 1), 0, 9) == 1


def test_sound_that_is_stored_behind_its_pictures_waits_to_be_heard(talk):
    def lagging(chunks):
        yield from sorted(
            chunks, key=lambda chunk: (chunk.packet is None, chunk.position_s + 3 * (not chunk.is_video))
        )

    stream = broadcast(gated(talk, engine_hearing(TonesAreWords(), p=MUTES).analyzer("p"), tamper=lagging))
    words = heard(stream).split()
    assert ([words[number] for number in (0, 5, 11, 19)], "hello" in words) == (["-"] * 4, True)


def test_a_policy_that_does_not_mute_costs_nothing_and_loses_nothing(talk, tmp_path):
    censored(talk, tmp_path / "out.mkv", recogniser := TonesAreWords(), {})
    assert (heard(tmp_path / "out.mkv"), recogniser.asked) == (TEXT, [])


@pytest.mark.parametrize("unjudged", ["block", "allow"])
def test_speech_without_an_answer_is_unjudged(talk, tmp_path, unjudged):
    recogniser, policy = TonesAreWords(), MUTES | {"unjudged": unjudged}
    recogniser.works = False
    censored(talk, out := tmp_path / "out.mkv", recogniser, policy)
    assert heard(out) == (TEXT if unjudged == "allow" else " ".join("-" * 20))
    assert (numbers(watch(out)) == []) == (unjudged == "block")
    events = events_of(
        talk,
        engine_hearing(recogniser, p=policy).analyzer("p"),
        lambda at_s: vars(recogniser).update(works=at_s > 5),
    )
    assert [(each.verdict, each.reason) for each in events if isinstance(each, Verdict)] == [
        (unjudged, "unjudged"),
        ("allow", "clean"),
    ]


def test_no_video_waits_longer_than_the_delay_for_a_late_answer(talk):
    analyzer = engine_hearing(HeldRequests(TonesAreWords()), p=MUTES).analyzer("p")
    lags_s = []
    events_of(talk, analyzer, lambda at_s: lags_s.append(at_s - analyzer.judge.judged_until))
    assert 6 < max(lags_s) <= 7.1  # the sound runs a little ahead of the last picture
    assert analyzer.judge.reason_at(1) == "unjudged"


def test_each_judge_mutes_its_own_words_from_one_hearing(talk):
    engine = engine_hearing(recogniser := TonesAreWords(), p=MUTES, q={"mute": ["class"]})
    analyzer = engine.analyzer("p")
    analyzer.listener.most_tracks = 1
    analyzer.add_judge(engine.policy("q"), "ana")
    mutes = [(each.profile, each.word) for each in events_of(talk, analyzer) if isinstance(each, Mute)]
    assert sorted(mutes, key=str) == [("ana", "class"), *[(None, "darn")] * 3, (None, "shut up")]
    [spellings] = set(recogniser.asked)
    assert ({"class", "classes", "darn", "shut up"} < set(spellings), len(recogniser.asked) < 6) == (
        True,
        True,
    )


def test_after_a_change_of_policy_no_sound_passes_that_was_not_listened_to(talk):
    engine = engine_hearing(TonesAreWords(), p={}, q=MUTES)
    analyzer = engine.analyzer("p")

    def changing(chunks):
        for chunk in sorted(
            chunks, key=lambda each: (each.packet is None, each.position_s - (not each.is_video))
        ):
            if chunk.is_video and chunk.position_s >= 2 and analyzer.judge.policy.name == "p":
                analyzer.judge.change_policy(engine.policy("q"))
            yield chunk

    words = heard(broadcast(gated(talk, analyzer, tamper=changing))).split()
    assert (words[0], words[4:]) == ("darn", LEFT.split()[4:])


@pytest.mark.parametrize(("codec", "suffix"), [("srt", ".mkv"), ("ass", ".mkv"), ("srt", ".mp4")])
def test_cues_are_masked_and_mute_what_was_missed(tmp_path, codec, suffix):
    text = "hello - darn hello - - - hello - - - hello shut up - hello"
    cues = [(0.9, 2, "<i>Da</i>rn, hello"), (3.5, 4, "<b>Hello</b> class"), (5.5, 7.4, "Hello, shut\nup!")]
    path = write_talk(tmp_path / "in.mkv", toned(text), cues=cues, options=["-c:s", codec, "-ar", 48000])
    censored(path, out := tmp_path / f"out{suffix}", TonesAreWords(deaf=["darn"]))
    assert heard(out, text) == "hello - - - - - - hello - - - hello - - - hello"
    with av.open(out) as container:
        first, second, third = (bytes(each) for each in container.demux(subtitles=0) if each.size > 2)
    assert (b"****, hello" in first, b" class" in second, b"Hello, ****" in third, b"**!" in third) == (
        True,
    ) * 4
    assert (b"b>" in second or b"\\b1" in second) == (suffix == ".mkv")


def test_closed_captions_are_dropped_and_other_notes_stay():
    start, other, picture = b"\0\0\0\1", b"\x06\x05\x02ab\x80", b"\x65\x88"
    captions = b"\x06\x04\x0a\xb5\x00\x31GA94\x03\x41\x80"
    assert without_captions("h264", start.join([b"", captions, other, picture])) == start.join(
        [b"", other, picture]
    )
