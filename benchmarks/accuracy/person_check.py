"""What the person check keeps: python -m benchmarks.accuracy.person_check CORPUS

First, crops of bare torsos and thighs, with the margin of each fold set on its other sources. Then whole
clips of bare torsos, through a network whose belly and chest scores come out on each explicit label in turn.
"""

import sys
import tempfile
from functools import partial
from itertools import cycle
from pathlib import Path

import numpy as np
from sklearn.model_selection import GroupKFold

from benchmarks.accuracy.bare_crops import TRUNK, Crop, bare_crops
from filterd.classify.person_check import PersonCheck, load_person_check, views_around
from filterd.core.picture import ArrayPicture, Box
from filterd.inference import hub
from filterd.inference.siglip import SigLip
from filterd.ingest.source import read_pictures
from filterd.processes.pool import in_parallel
from filterd.training.dataset import read_dataset
from filterd.training.policy_report import PolicyTrial
from tests.support.engines import EXPLICIT_LABELS, engine, rewire

KEPT_IN_TRAINING = 0.999
SURELY_KEPT = -0.5


def least_lead(check: PersonCheck, model: SigLip, crop: Crop) -> float:
    least = np.inf
    for view in views_around(ArrayPicture(0, crop.picture), crop.box, Box()):
        if (least := min(least, check.lead(model.encode(view)))) < SURELY_KEPT:
            break
    return least


def try_crops(corpus: Path) -> None:
    check, model, crops = load_person_check(), SigLip(hub.siglip_graph(None)), list(bare_crops(corpus))
    leads = np.zeros(len(crops))
    batches = np.array_split(np.arange(len(crops)), 20)
    for _, (number, lead) in in_parallel(
        lambda batch: ((n, least_lead(check, model, crops[n])) for n in batch), batches, None, None
    ):
        leads[number] = lead
    sources, kept = [crop.source for crop in crops], np.zeros(len(crops), bool)
    for train, test in GroupKFold(10).split(leads, groups=sources):
        kept[test] = leads[test] <= np.quantile(leads[train], KEPT_IN_TRAINING)
    print(f"{len(crops)} crops from {len(set(sources))} sources; kept, cross-validated: {kept.sum()}")
    for key in ("part", "framing", "look"):
        values = np.array([getattr(crop, key) for crop in crops])
        counts = (
            f"{each} {kept[values == each].sum()}/{sum(values == each)}" for each in dict.fromkeys(values)
        )
        print(f"  {'; '.join(counts)}")
    print(f"margin from all crops: {np.quantile(leads, KEPT_IN_TRAINING):.2f}; in use: {check.margin}")
    print(f"highest leads: {np.sort(leads)[:-7:-1].round(2)}", flush=True)


def try_rewired(corpus: Path) -> None:
    clips = [clip for clip in read_dataset(corpus, "bare_torso") if clip.labels == ("yes",)]
    with tempfile.TemporaryDirectory() as folder:
        trials = []
        for label in EXPLICIT_LABELS:
            model = rewire(Path(folder) / f"{label}.onnx", label, sources=TRUNK)
            engines = (engine(detector={"model": model, "person_check": on}) for on in (True, False))
            trials.append(PolicyTrial("default", *engines))
    work = [
        partial(trial.judge, partial(read_pictures, clip.path)) for clip, trial in zip(clips, cycle(trials))
    ]
    results = [result for _, result in in_parallel(lambda judge: [judge()], work, None, None)]
    checked, unchecked = ([each.blocks for each in results], [each.unchecked_blocks for each in results])
    print(
        f"rewired, of {len(clips)} bare torsos: {np.count_nonzero(unchecked)} blocked without the check, ",
        end="",
    )
    print(
        f"{np.count_nonzero(checked)} with it, and {sum(np.not_equal(checked, unchecked))} judged differently"
    )


if __name__ == "__main__":
    try_crops(Path(sys.argv[1]))
    try_rewired(Path(sys.argv[1]))
