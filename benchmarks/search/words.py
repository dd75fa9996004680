"""The search by words: python -m benchmarks.search.words CORPUS

It gives the precision at 5 over the classes of `clips`, each asked for by its name, and the time that the
daemon's API and the command take at 100,000 shots. Nothing in this search is trained on the corpus.
"""

import json
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from filterd.archive.recorder import AllowedShot
from filterd.archive.store import ArchiveStore
from filterd.features.genre.stretch import SCENE
from filterd.features.search.likeness import packed
from filterd.inference.own_siglip import OwnSigLip
from filterd.search.ranking import ShotSearch
from filterd.training.genre_examples import read_clips, read_examples
from tests.support.daemon import Filterd
from tests.support.servers import wait_for

_LARGE = 100_000
_SAME = {"dog": {"walking_with_dog"}}
_IN_OTHER_LANGUAGES = {
    "surfing": ("du surf", "Surfen", "サーフィン"),
    "dog": ("un chien", "ein Hund", "犬"),
    "tennis": ("un match de tennis", "ein Tennisspiel", "テニス"),
    "car": ("une voiture", "ein Auto", "車"),
    "drumming": ("un batteur", "Schlagzeug spielen", "ドラム演奏"),
    "skydiving": ("un saut en parachute", "Fallschirmspringen", "スカイダイビング"),
}


def shots_of(corpus):
    """Yields each clip with each of its shots, whose vector is the sum of its stretches'."""
    examples = read_examples(read_clips(corpus))
    for number, clip in enumerate(examples.clips):
        rows = examples.originals(number)
        for shot in np.split(rows, np.flatnonzero(examples.spans[rows, 2])[1:]):
            if (vector := np.nansum(examples.features[SCENE][shot], axis=0)).any():
                yield clip, AllowedShot(0, 1, "other", ("other",), 1, b"", scene=packed(vector))


def precision(store, shots):
    by_path, sources, siglip = {str(clip.path): clip for clip, _ in shots}, defaultdict(set), OwnSigLip(None)
    for clip, shot in shots:
        sources[clip.columns["class"]].add(clip.group)
        store.add_shot(str(clip.path), 0, shot)

    def at_five(name, words):
        found = ShotSearch().described(store, siglip.encode_text(words), 100)["shots"]
        by_source = {}
        for clip in (by_path[shot["stream"]] for shot in found):
            by_source.setdefault(clip.group, clip.columns["class"])
        return np.mean([each in {name, *_SAME.get(name, ())} for each in list(by_source.values())[:5]])

    scores = {n: at_five(n, n.replace("_", " ")) for n in sorted(sources) if len(sources[n]) >= 5}
    print(f"Precision at 5 over {len(scores)} classes: {np.mean(list(scores.values())):.3f}")
    print("  under 1:", ", ".join(f"{name} {score:.1f}" for name, score in scores.items() if score < 1))
    print(f"  six classes in English: {np.mean([scores[name] for name in _IN_OTHER_LANGUAGES]):.3f}")
    for place, language in enumerate(("French", "German", "Japanese")):
        mean = np.mean([at_five(name, words[place]) for name, words in _IN_OTHER_LANGUAGES.items()])
        print(f"  those in {language}: {mean:.3f}")


def speed(folder):
    def ask(words):
        began_s = time.monotonic()
        status, text = daemon.get("/v1/search/text?token=admin", "POST", json.dumps({"text": words}).encode())
        assert (status, json.loads(text)["compared"]) == (200, _LARGE)
        return time.monotonic() - began_s

    with Filterd(folder, {}, models={"scenes": True}) as daemon:
        wait_for(lambda: "SigLIP is ready" in daemon.output)
        first_s, *later_s = map(
            ask, ["a start", *(each for words in _IN_OTHER_LANGUAGES.values() for each in words)]
        )
    print(
        f"API: the first answer {first_s:.1f} s; "
        f"then median {np.median(later_s):.2f} s, slowest {max(later_s):.2f} s"
    )
    began_s = time.monotonic()
    command = [sys.executable, "-m", "filterd", "search", "--text", "a dog", "-c", daemon.config]
    subprocess.run(command, check=True, capture_output=True)
    print(f"The command: {time.monotonic() - began_s:.1f} s")


def main(corpus):
    shots = list(shots_of(corpus))
    with TemporaryDirectory() as folder:
        with closing(ArchiveStore(Path(folder, "state"))) as store, store.writing():
            precision(store, shots)
            store.db.execute("DELETE FROM shots")
            for number in range(_LARGE):
                store.add_shot("large", time.time(), shots[number % len(shots)][1])
        speed(Path(folder))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
