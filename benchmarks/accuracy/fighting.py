"""Whether fighting can be a topic: python -m benchmarks.accuracy.fighting CORPUS

A logistic regression learns from the fights in ice hockey, against their look-alikes and a third of
`everyday`. It is scored on those by cross-validation, at the threshold that 1% of `everyday` passes, and then
on the fights outside ice hockey, boxing included.
"""

import sys
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedGroupKFold

from benchmarks.topic_looks import examined
from filterd.features.skin.episode import STRUCTURE_VALUES
from filterd.training.dataset import Clip
from filterd.training.episode_data import measure
from filterd.training.extract import extract


def main(corpus: Path) -> None:
    samples = examined(corpus / "topics")
    hockey = [each for each in samples if each.row["dataset"] == "Hockey Fights"]
    elsewhere = [each for each in samples if each.row["topic"] in ("fighting", "combat_sport")]
    elsewhere = [each for each in elsewhere if each.row["dataset"] != "Hockey Fights"]
    elsewhere += [each for each in examined(corpus) if each.row["class"] == "boxing"]
    known = hockey + examined(corpus / "everyday")[::3]
    clips = [Clip(each.path, (), "") for each in known + elsewhere]
    episodes = extract(clips, partial(measure, embed=False, models_dir=None), "fighting 1").arrays
    motion = np.array([each["skin"][each["copy"] == 0, STRUCTURE_VALUES:].mean(axis=0) for each in episodes])
    scenes = np.array([each.vectors.mean(axis=0) for each in known + elsewhere])
    motion, scenes = (
        (x - x.mean(axis=0)) / (x.std(axis=0) + 1e-9) / np.sqrt(x.shape[1]) for x in (motion, scenes)
    )
    fights = np.array([each.row.get("topic") == "fighting" for each in known])
    groups = [each.row["source_group"] for each in known]
    print("| Features | Fights in hockey | Hockey without fights | Fights elsewhere |\n|---|---|---|---|")
    for name, rows in {
        "SigLIP": scenes,
        "Volume and rhythm": motion,
        "Both": np.hstack([scenes, motion]),
    }.items():
        scores, outside = np.zeros(len(known)), []
        for fit, test in StratifiedGroupKFold(5).split(fights, fights, groups):
            model = LogisticRegression(class_weight="balanced").fit(rows[fit], fights[fit])
            scores[test] = model.decision_function(rows[test])
            outside.append(model.decision_function(rows[len(known) :]))
        in_hockey, fought = scores[: len(hockey)], fights[: len(hockey)]
        threshold = np.percentile(scores[len(hockey) :], 99)
        parts = in_hockey[fought], in_hockey[~fought], np.mean(outside, axis=0)
        print(f"| {name} |", " | ".join(f"{(part > threshold).sum()} of {len(part)}" for part in parts), "|")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
