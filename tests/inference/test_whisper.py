import numpy as np

from filterd.analysis.speech import HINTED, listed_spans
from filterd.classify.word_lists import entries_of
from filterd.inference.own_whisper import OwnWhisper
from filterd.inference.whisper import RATE
from tests.support.speech import pause, spoken


def test_a_hinted_word_is_heard_where_it_is_said_and_not_in_music():
    whisper, entries = OwnWhisper("base", None), entries_of(["list:profanity"])
    times = np.arange(RATE // 4) / RATE
    notes = (
        sum(np.sin(2 * np.pi * hertz * n * times) / n for n in range(1, 9)) * np.exp(-4 * times)
        for hertz in (110, 165, 147, 220) * 4
    )
    sounds = np.append(spoken("what the hell was that noise"), pause(0.3)), 0.05 * np.concatenate(list(notes))
    words = (
        whisper.recognise(each.astype(np.float32), "en", ", ".join(entries[:HINTED]), 0) for each in sounds
    )
    assert [[entry for entry, _, _ in listed_spans(entries, each)] for each in words] == [["hell"], []]
