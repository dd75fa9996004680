"""Each file of the corpus's `formats` through `scan` and `censor`, against what the ffmpeg command shows.

    python -m benchmarks.accuracy.formats CORPUS

A difference is the mean, in levels of 255, between a picture and ffmpeg's upright rendering of that frame.
"""

import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from filterd.core.picture import Image
from filterd.ingest.source import read_pictures

WIDTH, HEIGHT = 96, 54
MOST_DIFFERENCE = 6


def filterd(*arguments: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run([sys.executable, "-m", "filterd", *arguments], capture_output=True, text=True)


def played(path: Path) -> Image:
    scale = ["-vf", f"scale={WIDTH}:{HEIGHT}:flags=area", "-fps_mode", "passthrough", "-pix_fmt", "rgb24"]
    command = ["ffmpeg", "-v", "quiet", "-i", str(path), *scale, "-f", "rawvideo", "-"]
    pixels = subprocess.run(command, capture_output=True, check=True).stdout
    return np.frombuffer(pixels, np.uint8).reshape(-1, HEIGHT, WIDTH, 3)


def difference(pictures: Image, reference: Image) -> float:
    """That of the worst frame."""
    if len(pictures) != len(reference):
        return np.inf
    return float(np.abs(pictures.astype(int) - reference).mean(axis=(1, 2, 3)).max())


def row(path: Path, out: Path) -> tuple[list[str], bool]:
    """Also whether it passes: refused by both commands, or allowed and passed on whole."""
    summary = json.loads(filterd("scan", path, "--json").stdout.splitlines()[-1])
    censored = filterd("censor", path, out)
    if error := summary.get("error"):
        return [f"refused: {error}"], censored.returncode == 2 and error in censored.stderr
    if censored.returncode:
        return [summary["verdict"], censored.stderr.strip()], False
    reference, copy = played(path), played(out)
    judged = np.array([picture.rgb(WIDTH, HEIGHT) for picture in read_pictures(path)])
    differences = [difference(pictures, reference) for pictures in (judged, copy)]
    counts = [str(len(pictures)) for pictures in (reference, judged, copy)]
    passes = summary["verdict"] == "allow" and max(differences) < MOST_DIFFERENCE
    return [summary["verdict"], *counts, *(f"{each:.1f}" for each in differences)], passes


def main(corpus: Path) -> None:
    print("| File | `scan` | Frames played | Judged | Censored | Difference: judged | Censored |")
    failed = []
    with TemporaryDirectory() as folder:
        for entry in sorted((corpus / "formats").iterdir()):
            path = next(entry.glob("*.m3u8")) if entry.is_dir() else entry
            cells, passes = row(path, Path(folder) / "out.mp4")
            print(f"| {entry.name} | {' | '.join(cells)} |", flush=True)
            failed += [] if passes else [entry.name]
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
