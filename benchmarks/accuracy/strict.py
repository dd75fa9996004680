"""How the `strict` policy does on bare torsos and on clothed clips, cross-validated by source video.

A clip is blocked if the engine's detector evidence blocks it, or any of its episodes is blocked by a model
that saw nothing of its source, for its threshold either. The folds are dealt several times.
"""

import argparse
import hashlib
from collections import Counter
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

import numpy as np

import filterd
from filterd.classify.model_files import Arrays
from filterd.core.events import Verdict
from filterd.engine import Engine, EngineSettings
from filterd.inference.detector import EXPLICIT, NUDENET_LABELS, REVEALING
from filterd.ingest.source import read_pictures
from filterd.policy.settings import PolicySettings
from filterd.training.episode_data import COPIES
from filterd.training.episode_fit import TrainingOptions, fold_models
from filterd.training.episode_report import Evaluation
from filterd.training.episode_set import read_episodes, read_labelled
from filterd.training.extract import extract

_COPIES = ("original", "grey", "dim")
_FOLDS = 10


@cache
def detector_engine() -> Engine:
    """`strict` by its labels, on which the shipped episode model cannot block: it has seen these clips."""
    labels = [label for label, category in NUDENET_LABELS.items() if category == REVEALING]
    policies = {"detector": PolicySettings(block=(EXPLICIT, *labels))}
    return Engine(EngineSettings(policies=policies))


def detector_blocks(path: Path, copy: str) -> bool:
    def blocks(events: list) -> bool:
        return any(isinstance(event, Verdict) and event.verdict == "block" for event in events)

    analyzer, now = detector_engine().analyzer("detector"), datetime.now(UTC)
    fed = (analyzer.feed(COPIES[copy](picture), now) for picture in read_pictures(path))
    return any(map(blocks, fed)) or blocks(analyzer.finish())


def measure(path: Path) -> Arrays:
    return {copy: np.array(detector_blocks(path, copy)) for copy in _COPIES}


def engine_version() -> str:
    """Kept results must not outlive the code that gave them."""
    root = Path(filterd.__file__).parent
    packages = ("analysis", "classify", "engine", "features", "inference", "policy")
    files = sorted(path for name in packages for path in (root / name).rglob("*.py"))
    return hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()


def tally(blocked: np.ndarray) -> str:
    """`blocked` has a row for each deal of the folds."""
    counts = blocked.sum(axis=1)
    spread = f", {counts.min()} to {counts.max()}" if np.ptp(counts) else ""
    return f"{counts.mean():.3g} ({blocked.mean():.1%}{spread})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--cache", type=Path)
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--deals", type=int, default=3)
    args = parser.parse_args()
    episodes = read_episodes(read_labelled(args.corpus), cache=args.cache, jobs=args.jobs)
    detector_engine()  # loaded once, for all the forked processes
    looked = extract(episodes.clips, measure, f"strict {engine_version()}", args.cache, args.jobs).arrays
    recipe = TrainingOptions("fold", REVEALING)
    deals = [
        Evaluation.of(episodes, fold_models(episodes, recipe, _FOLDS, seed)) for seed in range(args.deals)
    ]
    kinds, bare = np.array([clip.columns["class"] for clip in episodes.clips]), episodes.to_block
    groups = {"bare": bare, "bare, not boxing": bare & (kinds != "boxing"), "clothed": ~bare}
    print("| Copy | Blocked by |", " | ".join(f"{rows.sum()} {name}" for name, rows in groups.items()), "|")
    print("|---|---|---|---|---|")
    wrong = {}
    for copy in _COPIES:
        detector = np.array([[arrays[copy] for arrays in looked]])
        model = np.array([deal.blocked_clips(list(COPIES).index(copy)) for deal in deals])
        for name, blocked in {"detector": detector, "episodes": model, "`strict`": detector | model}.items():
            print(
                f"| {copy} | {name} |", " | ".join(tally(blocked[:, rows]) for rows in groups.values()), "|"
            )
        wrong[copy] = (detector | model)[0] != bare
    for name, rows in {"Missed": bare, "Wrongly blocked": ~bare}.items():
        print(f"{name} in the first deal:", dict(Counter(kinds[rows & wrong["original"]].tolist())))


if __name__ == "__main__":
    main()
