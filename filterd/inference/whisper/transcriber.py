"""Transcribes an utterance with Whisper, in this process."""

import math
from itertools import pairwise

import numpy as np

from filterd.inference.whisper import RATE, Floats, Sound, SpokenWord, Transcript
from filterd.inference.whisper.alignment import first_steps
from filterd.inference.whisper.network import STEP_S, Branch, Network
from filterd.inference.whisper.spotting import Spotted, WordSpotter
from filterd.inference.whisper.vocabulary import Vocabulary

_LEAST_TOKENS, _TOKENS_PER_S = 8, 10  # on damaged sound it can repeat itself up to that limit
_MOST_SPOTTED_TOKENS = 8
_NO_SPEECH = 0.5


class Transcriber:
    """Takes the likeliest token at each step, and spots listed words beside it. Threads may share it."""

    def __init__(self, network: Network, vocabulary: Vocabulary) -> None:
        self._network, self._vocabulary = network, vocabulary

    def recognise(self, sound: Sound, language: str, spellings: tuple[str, ...]) -> Transcript:
        spotter = WordSpotter(self._vocabulary, spellings)
        tokens, attention = self._decode(sound, language, spotter)
        starts_s = (STEP_S * first_steps(attention)).tolist()
        firsts = [n for n, token in enumerate(tokens) if not n or self._vocabulary.begins_word[token]]
        words = [
            SpokenWord(self._vocabulary.text_of(tokens[first:end]), starts_s[first], starts_s[end])
            for first, end in pairwise([*firsts, len(tokens)])
        ]
        rivals = [
            SpokenWord(each.text, starts_s[each.first], starts_s[_token_after(each, attention)])
            for each in sorted(spotter.spotted, key=lambda each: -each.score)
        ]
        return Transcript(words, rivals)

    def _decode(self, sound: Sound, language: str, spotter: WordSpotter) -> tuple[list[int], Floats]:
        """Returns the transcript's tokens, and the attention with which each and then its end were sought."""
        decoder, vocabulary = self._network.decoder_for(sound), self._vocabulary
        prompt = [Branch(token, tuple(range(n))) for n, token in enumerate(vocabulary.prompt(language))]
        opening, *_, prediction = decoder.predict(prompt)
        # In music it makes words up, and any other word is nearly as likely.
        is_speech = opening.log_probs[vocabulary.no_speech] < math.log(_NO_SPEECH)
        slots = tuple(range(len(prompt)))
        tokens: list[int] = []
        attention = [prediction.attention]
        for number in range(_LEAST_TOKENS + round(_TOKENS_PER_S * len(sound) / RATE)):
            written = Branch(int((prediction.log_probs + vocabulary.barred).argmax()), slots)
            if written.token == vocabulary.end:
                break
            if is_speech:
                spotter.begin(number, prediction.log_probs, written)
            slots = (*slots, decoder.slots)
            prediction, *beside = decoder.predict([written, *spotter.branches])
            spotter.advance(beside, slots[-1] + 1)
            tokens.append(written.token)
            attention.append(prediction.attention)
        while spotter.branches:
            first_slot = decoder.slots
            spotter.advance(decoder.predict(spotter.branches), first_slot)
        return tokens, np.array(attention)


def _token_after(spotted: Spotted, attention: Floats) -> int:
    """Returns the number of the transcript's token that is sought where the word after the spotted one is."""
    later = attention[spotted.first + 1 :][:_MOST_SPOTTED_TOKENS]
    return spotted.first + 1 + int(np.sqrt(later * spotted.attention).sum(axis=(1, 2)).argmax())
