import numpy as np
import pytest

from filterd.analysis.utterances import LONGEST_S, UtteranceCutter
from filterd.inference.whisper import RATE
from tests.support.speech import pause, toned


def cut(sound, pieces=97):
    cutter = UtteranceCutter(0)
    return [*(each for part in np.array_split(sound, pieces) for each in cutter.add(part)), *cutter.finish()]


def test_silence_and_steady_noise_are_left_out():
    assert cut(pause(20)) == []
    noise = np.random.default_rng(0).normal(0, 0.05, 30 * RATE).astype(np.float32)
    assert [each.start_s for each in cut(noise)] == [0]  # until the floor is known


@pytest.mark.parametrize("seed", range(10))
def test_every_word_is_whole_in_an_utterance_that_answers_for_it(seed):
    rng = np.random.default_rng(seed)
    words = rng.choice(["darn", "-"], 60, p=[share := rng.uniform(0.2, 1), 1 - share])
    sound = toned(" ".join(words)) * 0.1
    utterances = cut(
        sound + rng.normal(0, 0.002 * (seed % 2), len(sound)).astype(np.float32), rng.integers(1, 900)
    )
    assert all(each.end_s - each.start_s <= LONGEST_S + 0.021 for each in utterances)
    for start_s in np.flatnonzero(words == "darn") / 2:
        assert any(
            each.start_s <= start_s < each.cut_s and start_s + 0.4 <= each.end_s for each in utterances
        )
