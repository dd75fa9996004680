import numpy as np
import pytest

from filterd.analysis.speech import listed_spans
from filterd.classify.word_lists import entries_of, word_list
from filterd.inference.own_whisper import load_whisper
from filterd.inference.whisper import RATE, SpokenWord, Transcript
from filterd.inference.whisper.alignment import first_steps
from tests.support.speech import pause, spoken

PROFANITY = entries_of(["list:profanity"])


@pytest.fixture(scope="module")
def whisper():
    return load_whisper("base", None)


def heard(whisper, sound, entries=PROFANITY):
    transcript = whisper.recognise(sound.astype(np.float32), "en", word_list(entries).spellings)
    return transcript, list(listed_spans(entries, transcript))


@pytest.mark.parametrize("gain", [1, 0.01])
def test_a_short_utterance_is_transcribed_whole_and_once(whisper, gain):
    transcript, spans = heard(whisper, gain * np.append(spoken("what the hell was that noise"), pause(0.3)))
    assert " ".join(word.text for word in transcript.words).lower()[:-1] == "what the hell was that noise"
    assert [entry for entry, _, _ in spans] == ["hell"]


def test_no_listed_word_is_heard_in_music_or_within_a_harmless_one(whisper):
    times = np.arange(RATE // 4) / RATE
    notes = (
        sum(np.sin(2 * np.pi * hertz * n * times) / n for n in range(1, 9)) * np.exp(-4 * times)
        for hertz in (110, 165, 147, 220) * 4
    )
    assert not heard(whisper, 0.05 * np.concatenate(list(notes)))[1]
    assert not heard(whisper, np.append(spoken("hello class, pass me the shell"), pause(0.3)))[1]


def test_a_listed_word_that_whisper_spells_otherwise_is_spotted_in_a_list_of_any_length(whisper):
    before, word, after = map(spoken, ("he put the", "flour", "on the table"))
    sound, others = np.concatenate([before, word, after]), tuple(f"word{number}" for number in range(1900))
    written = []
    for spelling in ("flour", "flower"):
        transcript, [(entry, start_s, end_s)] = heard(whisper, sound, (*others, spelling))
        written.append(spelling in str(transcript.words).lower())
        assert entry == spelling
        assert 0 <= len(before) / RATE - start_s < 0.4
        assert 0 <= end_s - (len(before) + len(word)) / RATE < 0.6
    assert not all(written)


def test_a_rival_counts_once_and_only_if_it_is_listed_itself():
    words = [
        SpokenWord(text, number, number + 1) for number, text in enumerate(["darn", "the", "barn", "door"])
    ]
    rivals = [("darned", 0, 1), ("darn it all", 1, 2), ("darns", 2, 3), ("darn", 2, 4), ("floor", 3, 4)]
    spans = listed_spans(("darn",), Transcript(words, [SpokenWord(*each) for each in rivals]))
    assert [(entry, round(start_s)) for entry, start_s, _ in spans] == [("darn", 0), ("darn", 2)]


@pytest.mark.parametrize("seed", range(20))
def test_tokens_begin_where_the_attention_moves_to_them(seed):
    rng = np.random.default_rng(seed)
    lengths = rng.integers(3, 15, rng.integers(2, 12))
    owners = np.repeat(np.arange(len(lengths)), lengths)
    sought = (owners == np.arange(len(lengths))[:, None])[:, None]
    attention = sought + 0.02 * rng.random((len(lengths), 4, len(owners)))
    assert list(first_steps(attention)) == [0, *np.cumsum(lengths[:-1])]
