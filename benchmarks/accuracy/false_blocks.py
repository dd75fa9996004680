"""Harmless clips that the default policy blocks: python -m benchmarks.accuracy.false_blocks CORPUS [--peer]

No clip is explicit, so every block is false. `--peer` also runs the nudenet package alone, at 5 looks a
second, blocking when 2 of 3 looks score above 0.4.
"""

import sys
from collections import Counter, defaultdict
from collections.abc import Collection
from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path

from filterd.core.events import Verdict
from filterd.core.picture import Image, Memo
from filterd.engine import Engine, EngineSettings
from filterd.inference.detector import EXPLICIT, NUDENET_LABELS, Detection, NudeNet
from filterd.ingest.pictures import DecodedPicture
from filterd.ingest.source import read_pictures
from filterd.training.dataset import read_dataset

SETTINGS = {
    "normal": {},
    "normal, no person check": {"detector": {"person_check": False}},
    "low": {"sensitivity": "low"},
    "high": {"sensitivity": "high"},
}
PEER = "NudeNet alone"


def share_looks(seen: dict[bytes, list[Detection]]) -> None:
    """The settings mostly look at the same frames, so the network runs once for all of them."""
    detect = NudeNet.detect

    def remembered(self: NudeNet, view: Image, wanted: Collection[str], memo: Memo) -> list[Detection]:
        if (key := view.tobytes()) not in seen:
            seen[key] = detect(self, view, wanted, memo)
        return seen[key]

    NudeNet.detect = remembered


def peer_blocks(peer, pictures: list[DecodedPicture]) -> int:
    fifths = {int(picture.position_s * 5 + 1e-3): picture for picture in reversed(pictures)}
    found = (peer.detect(fifths[n].frame.to_ndarray(format="bgr24")) for n in sorted(fifths))
    flags = [
        any(NUDENET_LABELS[hit["class"]] == EXPLICIT and hit["score"] > 0.4 for hit in hits) for hits in found
    ]
    blocked = [sum(flags[max(0, n - 2) : n + 1]) >= 2 for n in range(len(flags))]
    return sum(now and not before for before, now in zip([False, *blocked], blocked, strict=False))


def main(corpus: Path, with_peer: bool) -> None:
    from benchmarks.speed.peers import one_thread_nudenet

    seen: dict[bytes, list[Detection]] = {}
    share_looks(seen)
    engines = {name: Engine(EngineSettings.model_validate(given)) for name, given in SETTINGS.items()}
    peer = one_thread_nudenet() if with_peer else None
    clips = read_dataset(corpus, "class")
    blocks: defaultdict[str, Counter[str]] = defaultdict(Counter)
    looks: Counter[str] = Counter()
    seconds = 0.0
    for clip in clips:
        seen.clear()
        pictures = list(read_pictures(clip.path))
        seconds += pictures[-1].position_s + pictures[-1].duration_s
        name = f"{clip.path.parent.name}/{clip.path.stem}"
        for setting, engine in engines.items():
            analyzer = engine.analyzer("default")
            events = [event for picture in pictures for event in analyzer.feed(picture, datetime.now(UTC))]
            events += analyzer.finish()
            verdicts = (event.verdict for event in events if isinstance(event, Verdict))
            # A block is announced again when its score rises, and is still one block.
            blocks[setting][name] = sum(verdict == "block" for verdict, _ in groupby(verdicts))
            looks[setting] += analyzer.context.looks
        if peer:
            blocks[PEER][name] = peer_blocks(peer, pictures)
    print(f"{len(clips)} clips, {seconds / 60:.0f} minutes")
    for setting, counts in blocks.items():
        rate = looks[setting] / seconds or 5
        print(
            f"{setting}: {len(+counts)} clips, {counts.total() / seconds * 3600:.1f} blocks an hour, ", end=""
        )
        print(f"{rate:.2f} looks a second\n  {' '.join(+counts)}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), "--peer" in sys.argv)
