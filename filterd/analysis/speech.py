"""Speech as evidence: Whisper hears each utterance, and the listed words in it become observations.

What else was said is dropped here, at once.
"""

import math
from collections import Counter, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Set
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from filterd.analysis.evidence import Evidence, EvidenceKind, StreamContext
from filterd.analysis.observations import Finding, Interest, Observation, Rank
from filterd.analysis.sampler import Frame
from filterd.analysis.utterances import Utterance, UtteranceCutter
from filterd.classify.word_lists import WordList, word_list
from filterd.inference.requests import Priority, Requests, result_of
from filterd.inference.whisper import MOST_SPELLINGS, RATE, Recogniser, Sound, SpokenWord, Transcript

SPEECH = "speech"
DELAY_S = 7.0
_BEFORE_S, _LEAST_AFTER_S, _MOST_AFTER_S, _OF_THE_NEXT = 0.08, 0.22, 0.5, 0.85
_DECIDED_WITHIN_S = 6.6  # of the start of an utterance or a cue
_LAST_ANSWER_S = 2.0
_LEAST_DELAY_S = 1.0
_IN_STEP_S = 0.08
_FILLED_GAP_S = 0.5
_STOPPED_S = 2.0
_ASTRAY_S = 30.0
_CUE_SLACK_S = 0.3
_LONGEST_CUE_S = 15.0
_MOST_WAITING = 1000
_FAILED = Finding(Rank.UNJUDGED, model=SPEECH)


@dataclass(slots=True)
class SoundRun:
    """An unbroken run of one track. Its sound before `decided_s` has been reported on.

    Once it has `ended`, no more of it will be.
    """

    cutter: UtteranceCutter
    decided_s: float = -math.inf
    ended: bool = False
    is_fed: bool = True
    asked: deque[tuple[Utterance, Future[Transcript]]] = field(default_factory=deque)


class Hearing(NamedTuple):
    """The receipt for a piece of sound: the run that it has joined, and for whom it is listened to."""

    run: SoundRun
    interests: Set[Interest]


class _Cue(NamedTuple):
    """A subtitle that has listed words, with the number of each."""

    interest: Interest
    start_s: float
    end_s: float
    entries: Counter[str]


class SpeechEvidence(Evidence):
    """Observes the words of each interest, in sound and in subtitles. Without any, it is given neither.

    An utterance that gets no answer in time is unjudged.
    """

    def __init__(self, requests: Requests[Recogniser], language: str, context: StreamContext) -> None:
        self._requests, self._language, self._context = requests, language, context
        self._fed: dict[Hashable, SoundRun] = {}
        self._runs: list[SoundRun] = []
        self._cues: list[_Cue] = []
        self._found: list[Observation] = []
        self._recent: deque[Observation] = deque(maxlen=_MOST_WAITING)
        self._served: tuple[object, frozenset[Interest]] = (), frozenset()
        self._position_s = -math.inf

    def hear(self, track: Hashable, position_s: float, sound: Sound) -> Hearing | None:
        """Takes a track's next sound. Returns None if it will not be listened to."""
        if (
            position_s < self._position_s - _ASTRAY_S
            or max(len(self._found), len(self._runs)) > _MOST_WAITING
        ):
            return None
        run = self._fed.get(track)
        gap_s = position_s - run.cutter.end_s if run else math.inf
        if run is None or not -_IN_STEP_S < gap_s < _FILLED_GAP_S:
            self._stop_feeding(track)
            self._runs.append(run := SoundRun(UtteranceCutter(position_s)))
            self._fed[track] = run
        elif gap_s > _IN_STEP_S:
            sound = np.concatenate([np.zeros(round(gap_s * RATE), np.float32), sound])
        self._ask(run, run.cutter.add(sound))
        self._take_answers(run, max(position_s, self._position_s))
        if self._served[0] is not self.interests:
            self._served = self.interests, frozenset(self.interests)
        return Hearing(run, self._served[1])

    def read(self, start_s: float, end_s: float, text: str) -> None:
        """Takes a subtitle."""
        end_s = min(end_s, start_s + _LONGEST_CUE_S)
        for interest in self.interests:
            entries = Counter(match.entry for match in word_list(interest.words).find(text))
            if entries and len(self._cues) < _MOST_WAITING:
                self._cues.append(_Cue(interest, start_s - _CUE_SLACK_S, end_s + _CUE_SLACK_S, entries))

    def step(self, frame: Frame) -> list[Observation]:
        self._position_s = frame.position_s
        if not self.interests:
            for run in self._runs:
                run.ended = True
            self._fed, self._runs, self._cues, self._found = {}, [], [], []
            return []
        for track in [
            each for each, run in self._fed.items() if run.cutter.end_s < frame.position_s - _STOPPED_S
        ]:
            self._stop_feeding(track)
        return self._report(frame.position_s)

    def finish(self, end_s: float) -> list[Observation]:
        for track in list(self._fed):
            self._stop_feeding(track)
        if self._context.has_ended:
            wait([answer for run in self._runs for _, answer in run.asked], _LAST_ANSWER_S)
        return self._report(math.inf)

    def decided_until(self, interest: Interest) -> float:
        open_s = chain((run.decided_s for run in self._runs), (cue.start_s for cue in self._cues))
        return min([self._position_s - _LEAST_DELAY_S, *open_s])

    def _stop_feeding(self, track: Hashable) -> None:
        if run := self._fed.pop(track, None):
            self._ask(run, run.cutter.finish())
            run.is_fed = False

    def _ask(self, run: SoundRun, utterances: Iterable[Utterance]) -> None:
        for utterance in utterances:
            listed = chain.from_iterable(word_list(each.words).spellings for each in self.interests)
            spellings = tuple(dict.fromkeys(listed))[:MOST_SPELLINGS]
            left_s = utterance.start_s + _DECIDED_WITHIN_S - max(utterance.end_s, self._position_s)
            job = partial(_recognise, utterance.sound, self._language, spellings, left_s)
            run.asked.append((utterance, self._requests.submit(job, Priority.RULE)))

    def _take_answers(self, run: SoundRun, position_s: float) -> None:
        while run.asked and (
            run.asked[0][1].done() or position_s > run.asked[0][0].start_s + _DECIDED_WITHIN_S
        ):
            utterance, answer = run.asked.popleft()
            if (transcript := result_of(answer)) is None:
                self._found += (
                    Observation(each, _FAILED, utterance.start_s, utterance.end_s) for each in self.interests
                )
            else:
                for observation in (
                    found for each in self.interests for found in _listed(each, utterance, transcript)
                ):
                    self._note(observation)

    def _note(self, new: Observation) -> None:
        """Keeps an observation, unless another track or the utterance before has said all of it."""
        same = (
            each for each in self._recent if each.finding == new.finding and each.interest == new.interest
        )
        if not any(each.start_s <= new.start_s and new.end_s <= each.end_s for each in same):
            self._found.append(new)
            self._recent.append(new)

    def _report(self, position_s: float) -> list[Observation]:
        heard_s = position_s - _LEAST_DELAY_S
        for run in self._runs:
            self._take_answers(run, position_s)
            next_s = run.asked[0][0].start_s if run.asked else run.cutter.start_s if run.is_fed else math.inf
            run.decided_s, run.ended = next_s - _BEFORE_S, next_s == math.inf
            heard_s = min(heard_s, run.decided_s)
        self._runs = [run for run in self._runs if not run.ended]
        cues, self._cues = self._cues, []
        for cue in cues:
            if heard_s < cue.end_s and position_s <= cue.start_s + _DECIDED_WITHIN_S:
                self._cues.append(cue)
            else:
                self._mute_what_was_missed(cue)
        found, self._found = self._found, []
        return found

    def _mute_what_was_missed(self, cue: _Cue) -> None:
        """Mutes all of a cue if it has a listed word more often than that was heard while it was shown."""
        within = (each for each in self._recent if cue.start_s < each.end_s and each.start_s < cue.end_s)
        heard = Counter(
            each.finding.label
            for each in within
            if each.interest == cue.interest and each.finding.model == SPEECH
        )
        for entry in (entry for entry, count in cue.entries.items() if count > heard[entry]):
            self._note(Observation(cue.interest, Finding(Rank.SPEECH, entry), cue.start_s, cue.end_s))


def _recognise(
    sound: Sound, language: str, spellings: tuple[str, ...], within_s: float, recogniser: Recogniser
) -> Transcript:
    return recogniser.recognise(sound, language, spellings, within_s)


def listed_spans(entries: tuple[str, ...], transcript: Transcript) -> Iterator[tuple[str, float, float]]:
    """Yields each entry that was or may have been said, with the span that is to be silent for it.

    Whisper often gives a word's tail to the next one, so the span reaches well into that.
    """
    for entry, start_s, end_s in _said(word_list(entries), transcript):
        next_s = next((word.end_s for word in transcript.words if word.end_s > end_s), end_s) - end_s
        yield (
            entry,
            start_s - _BEFORE_S,
            end_s + min(max(_OF_THE_NEXT * next_s, _LEAST_AFTER_S), _MOST_AFTER_S),
        )


def _said(listed: WordList, transcript: Transcript) -> list[SpokenWord]:
    """Returns the entries among the words, and those among the rivals that begin where no other does."""
    words, rivals = transcript
    of_character = [word for word in words for _ in f"{word.text} "]
    said = [
        SpokenWord(entry, of_character[start].start_s, of_character[end - 1].end_s)
        for entry, start, end in listed.find(" ".join(word.text for word in words))
    ]
    for text, start_s, end_s in rivals:
        if not any(each.start_s == start_s or each.start_s < start_s < each.end_s for each in said):
            said += (
                SpokenWord(entry, start_s, end_s)
                for entry, *span in listed.find(text)
                if span == [0, len(text)]
            )
    return sorted(said, key=lambda word: word.start_s)


def _listed(interest: Interest, utterance: Utterance, transcript: Transcript) -> Iterator[Observation]:
    for entry, start_s, end_s in listed_spans(interest.words, transcript):
        if utterance.start_s + start_s + _BEFORE_S < utterance.cut_s:
            finding = Finding(Rank.SPEECH, entry, model=SPEECH)
            yield Observation(interest, finding, utterance.start_s + start_s, utterance.start_s + end_s)


def speech_kind(
    requests: Requests[Recogniser], language: str, require: Callable[[str], object]
) -> EvidenceKind:
    """Returns the kind of evidence for speech. It has no labels, since each interest brings its own words."""
    return EvidenceKind(SPEECH, {}, DELAY_S, partial(SpeechEvidence, requests, language), require)
