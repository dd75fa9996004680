"""Harmless clips that the default policy blocks.

python -m benchmarks.accuracy.false_blocks CORPUS [--sets FOLDER...] [--sensitivity S] [--enlarged]

No clip is explicit, so every block is false. `--enlarged` scales each clip up to 720 rows, so that it gets
the closer looks of high definition. `--peer` runs the nudenet package alone instead, at 5 looks a second,
blocking when 2 of 3 looks score above 0.4.
"""

import argparse
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from av.video.reformatter import VideoReformatter

from filterd.core.picture import Picture
from filterd.engine import Engine, EngineSettings
from filterd.inference import hub
from filterd.inference.detector import EXPLICIT, NUDENET_LABELS
from filterd.ingest.pictures import PictureMaker
from filterd.ingest.source import read_pictures
from filterd.processes.pool import in_parallel
from filterd.training.policy_report import ClipResult, PolicyTrial


def enlarged(path: Path) -> Iterator[Picture]:
    maker, scaler = PictureMaker(), VideoReformatter()
    for picture in read_pictures(path):
        frame = scaler.reformat(
            picture.frame,
            2 * round(360 * picture.aspect),
            720,
            "yuv420p",
            threads=1,
            src_colorspace="ITU601",
            dst_colorspace="ITU709",
        )
        yield maker.make(frame, picture.position_s)


def peer_result(path: Path) -> ClipResult:
    from benchmarks.speed.peers import one_thread_nudenet

    peer, pictures = one_thread_nudenet(), list(read_pictures(path))
    fifths = {int(picture.position_s * 5 + 1e-3): picture for picture in reversed(pictures)}
    found = (peer.detect(fifths[n].frame.to_ndarray(format="bgr24")) for n in sorted(fifths))
    flags = [
        any(NUDENET_LABELS[hit["class"]] == EXPLICIT and hit["score"] > 0.4 for hit in hits) for hits in found
    ]
    blocked = [sum(flags[max(0, n - 2) : n + 1]) >= 2 for n in range(len(flags))]
    blocks = sum(now and not before for before, now in zip([False, *blocked], blocked, strict=False))
    return ClipResult(pictures[-1].position_s + pictures[-1].duration_s, blocks, blocks)


def show(title: str, blocks: dict[str, int], hours: float) -> None:
    blocked = [name for name, count in sorted(blocks.items()) if count]
    print(f"  {title}: {len(blocked)} clips, {sum(blocks.values()) / hours:.1f} blocks an hour")
    print(f"    {' '.join(blocked)}", flush=True)


def main(options: argparse.Namespace) -> None:
    hub.siglip_graph(None)
    settings = (
        {"sensitivity": options.sensitivity, "detector": {"person_check": on}} for on in (True, False)
    )
    trial = PolicyTrial("default", *(Engine(EngineSettings.model_validate(each)) for each in settings))
    read = enlarged if options.enlarged else read_pictures

    def judge(path: Path) -> list[ClipResult]:
        return [peer_result(path) if options.peer else trial.judge(partial(read, path))]

    for name in options.sets:
        paths = sorted((options.corpus / name).rglob("*.mp4"))
        names = [str(path.relative_to(options.corpus / name).with_suffix("")) for path in paths]
        results = {names[number]: result for number, result in in_parallel(judge, paths, None, None)}
        hours = sum(result.seconds for result in results.values()) / 3600
        print(f"{name}: {len(results)} clips, {60 * hours:.0f} minutes")
        if not options.peer:
            show("with the person check", {name: each.blocks for name, each in results.items()}, hours)
        show("without", {name: each.unchecked_blocks for name, each in results.items()}, hours)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--sets", nargs="+", default=["everyday", "clips", "topics"])
    parser.add_argument("--sensitivity", default="normal")
    parser.add_argument("--enlarged", action="store_true")
    parser.add_argument("--peer", action="store_true")
    main(parser.parse_args())
