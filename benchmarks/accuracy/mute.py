"""How many listed words `censor` silences, and how many others are still heard.

python -m benchmarks.accuracy.mute CORPUS [CONDITION...] [--size SIZE]

Each TIMIT speaker's sentences are joined into a film. In each round, its list is five of its words of four
letters or more, and fifteen that it does not have. Every other speaker was used to set the cutting, the
spotting and the margins, and is left out.
"""

import argparse
import csv
import random
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import cycle
from pathlib import Path

import numpy as np

from benchmarks.voices import said_in_parts
from filterd.analysis.speech import listed_spans
from filterd.classify.word_lists import WordList, entries_of
from filterd.engine import Engine, EngineSettings
from filterd.engine.models import Models
from filterd.inference.own_whisper import OwnWhisper
from filterd.inference.whisper import LONGEST_S, RATE, Size, Sound
from filterd.ingest.address import Address
from filterd.ingest.source import Source
from filterd.offline.censor import censor
from tests.support.speech import pause, read_sound, silent_share, spoken, write_talk

ROUNDS, SAID, LISTED, COMMONEST = 4, 5, 20, 20
CONDITIONS = ("clean", "music", "noise", "subtitles", "whole file", "flite", "piper", "harmless")
PROFANITY = ("list:profanity",)
VOICES = ("slt", "rms", "awb", "kal16")
SENTENCES = (
    ("I told him that", "was not what we came here for"),
    ("what did you say you", "get out of my house"),
)
PIPER_VOICE = "en_GB-cori-high"
PIPER_SENTENCES = (
    ("well", "that was the last bus."),
    ("only a", "would say that to her."),
    ("nobody here wants your", "so go home."),
    ("I cannot believe that", "can you?"),
)
LOOK_ALIKES = """ship sheet duck luck fork beach pitch batch class pass grass hill shell hello crab crop peace
kiss deck thick count clock cook pushy bigger hoard mustard tip spin bank brick slot flag cone shot buck witch
Scunthorpe"""
Span = tuple[str, float, float]


@dataclass(frozen=True)
class Talk:
    """Sound with the spans of its words and sentences, and the list to mute by."""

    sound: Sound
    words: list[Span]
    sentences: list[Span]
    listed: tuple[str, ...] = ()


def rows_of(corpus: Path) -> list[dict[str, str]]:
    return list(csv.DictReader((corpus / "speech/manifest.csv").read_text().splitlines()))


def held_out(rows: list[dict[str, str]]) -> list[dict[str, str]]:
    speakers = sorted({row["source_group"] for row in rows})[1::2]
    return [row for row in rows if row["source_group"] in speakers]


def talks(corpus: Path) -> Iterator[Talk]:
    rows, rng, films = [row for row in rows_of(corpus) if row["words"]], random.Random(2), []
    for speaker in sorted({row["source_group"] for row in held_out(rows)}):
        sound, words, sentences = pause(0.5), [], []
        for row in (row for row in rows if row["source_group"] == speaker):
            at_s, timed = (
                len(sound) / RATE,
                csv.DictReader((corpus / "speech" / row["words"]).read_text().splitlines()),
            )
            own = [(each["word"], at_s + float(each["start"]), at_s + float(each["end"])) for each in timed]
            sound = np.concatenate(
                [sound, read_sound(corpus / "speech" / row["file"]), pause(rng.uniform(0, 0.5))]
            )
            words, sentences = words + own, [*sentences, (row["transcript"], own[0][1], own[-1][2])]
        films.append(Talk(np.append(sound, pause(0.5)), words, sentences))
    for film in films * ROUNDS:
        own, every = (
            sorted({w for each in some for w, _, _ in each.words if len(w) >= 4}) for some in ([film], films)
        )
        listed = rng.sample(own, SAID) + rng.sample(
            [word for word in every if word not in own], LISTED - SAID
        )
        yield replace(film, listed=tuple(rng.sample(listed, LISTED)))


def joined(sentences: Iterable[Iterable[tuple[str, Sound]]]) -> Talk:
    """Joins sentences, to be muted by the shipped list. Each of their parts counts as one word."""
    sound, words = pause(0.5), []
    for sentence in sentences:
        for text, part in sentence:
            words.append((text, len(sound) / RATE, (len(sound) + len(part)) / RATE))
            sound = np.append(sound, part)
        sound = np.append(sound, pause(0.6))
    return Talk(sound, words, [], PROFANITY)


def within(sentences: Iterable[tuple[str, str]], words: Iterable[str]) -> list[tuple[str, str, str]]:
    return [(before, word, after) for word, (before, after) in zip(words, cycle(sentences))]


def swearing() -> Iterator[Talk]:
    """Flite's voices, with entries of the shipped list spliced into sentences."""
    entries = entries_of(PROFANITY)
    for number, voice in enumerate(VOICES):
        chosen = entries[:COMMONEST] + entries[COMMONEST + number :: len(VOICES)]
        yield joined([(text, spoken(text, voice)) for text in each] for each in within(SENTENCES, chosen))


def music(samples: int) -> Sound:
    """Plucked chords with overtones, and a drum."""
    rng, beat, times = np.random.default_rng(0), RATE // 4, np.arange(RATE // 4) / RATE
    beats = []
    for _ in range(samples // beat + 1):
        pitches = 110 * 2 ** (rng.choice([0, 3, 5, 7, 10, 12, 15, 17, 19, 24], 3) / 12)
        chord = sum(np.sin(2 * np.pi * pitch * n * times) / n for pitch in pitches for n in range(1, 9))
        beats.append(chord * np.exp(-4 * times) + 2 * rng.normal(size=beat) * np.exp(-40 * times))
    return np.concatenate(beats)[:samples].astype(np.float32)


def pink_noise(samples: int) -> Sound:
    white = np.fft.rfft(np.random.default_rng(0).normal(size=samples))
    return np.fft.irfft(white / np.sqrt(np.maximum(np.fft.rfftfreq(samples, 1 / RATE), 50)), samples).astype(
        np.float32
    )


def under(talk: Talk, other: Sound) -> Sound:
    """Adds sound that is 10 dB weaker than the words."""
    speech = np.concatenate(
        [talk.sound[round(start * RATE) : round(end * RATE)] for _, start, end in talk.words]
    )
    return talk.sound + other * (speech.std() / other.std() / 10**0.5)


@cache
def models(size: Size = "base") -> Models:
    settings = EngineSettings.model_validate({"models": {"scenes": False, "speech": size}})
    return Models(settings.detector, settings.models)


def censored(sound: Sound, listed: tuple[str, ...], cues: list[Span], size: Size) -> tuple[Sound, int]:
    """Returns the sound that is left, and the number of mutes."""
    engine = Engine(EngineSettings.model_validate({"policies": {"p": {"mute": listed}}}), models(size))
    with tempfile.TemporaryDirectory() as folder:
        path, out = Path(folder, "in.mkv"), Path(folder, "out.mkv")
        write_talk(
            path, sound, cues=[(start, end, text) for text, start, end in cues], options=["-ar", 48000], fps=2
        )
        with Source(Address.of(path)) as source:
            report = censor(source, engine.analyzer("p", genres=False), out)
        return read_sound(out), len(report.muted)


def by_whole_file(talk: Talk, whisper: OwnWhisper) -> Sound:
    """Whisper on 30 s at a time, as it was trained, with the same spotting and margins."""
    sound, step = talk.sound.copy(), round(LONGEST_S * RATE)
    for first in range(0, len(sound), step):
        transcript = whisper.recognise(
            talk.sound[first : first + step], "en", WordList(talk.listed).spellings, 0
        )
        for _, start_s, end_s in listed_spans(talk.listed, transcript):
            sound[max(first + round(start_s * RATE), 0) : first + round(end_s * RATE)] = 0
    return sound


def score(words: list[Span], listed: tuple[str, ...], sound: Sound) -> Counter[str]:
    entries, counts = entries_of(listed), Counter[str]()
    for text, start_s, end_s in words:
        share = silent_share(sound, start_s, end_s)
        if any(WordList(entries).find(text)):
            counts.update({"listed": 1, "silent": share == 1})
            counts.update({"later": 1, "later, silent": share == 1} if text in entries[COMMONEST:] else {})
        else:
            counts.update({"others": 1, "heard": share < 0.5, "untouched": share == 0})
    return counts


def show(name: str, counts: Counter[str]) -> None:
    pairs = ("silent", "listed"), ("later, silent", "later"), ("heard", "others"), ("untouched", "others")
    figures = (f"{part} {counts[part]} of {counts[whole]}" for part, whole in pairs if counts[whole])
    print(f"{name:12}", "; ".join(figures), flush=True)


def whole_sentences(size: Size) -> None:
    """One of Piper's voices says each entry within a sentence, and then harmless words that are like them."""
    for name, words in (("piper", entries_of(PROFANITY)), ("look-alikes", LOOK_ALIKES.split())):
        sentences = within(PIPER_SENTENCES, words)
        talk = joined(zip(each, said_in_parts(each, PIPER_VOICE), strict=True) for each in sentences)
        show(name, score(talk.words[1::3], PROFANITY, censored(talk.sound, PROFANITY, [], size)[0]))


def harmless(corpus: Path, size: Size) -> None:
    """Read books and music hold no swearing, so each mute is false."""
    rows = [row for row in rows_of(corpus) if not row["words"]]
    read = np.concatenate([read_sound(corpus / "speech" / row["file"]) for row in held_out(rows)])
    for name, sound in (("read speech", read), ("music", 0.05 * music(120 * RATE))):
        _, mutes = censored(sound, PROFANITY, [], size)
        print(f"{mutes} mute(s) in {len(sound) / RATE / 60:.0f} minutes of {name}")


def main(corpus: Path, conditions: list[str], size: Size) -> None:
    whisper = OwnWhisper(size, None)
    for condition in conditions or CONDITIONS:
        if condition in ("harmless", "piper"):
            harmless(corpus, size) if condition == "harmless" else whole_sentences(size)
            continue
        counts = Counter[str]()
        for talk in swearing() if condition == "flite" else talks(corpus):
            other = {"music": music, "noise": pink_noise}.get(condition)
            sound = under(talk, other(len(talk.sound))) if other else talk.sound
            if condition == "whole file":
                left = by_whole_file(talk, whisper)
            else:
                left, _ = censored(
                    sound, talk.listed, talk.sentences if condition == "subtitles" else [], size
                )
            counts += score(talk.words, talk.listed, left)
        show(condition, counts)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("conditions", nargs="*", choices=CONDITIONS)
    parser.add_argument("--size", default="base")
    main(**vars(parser.parse_args()))
