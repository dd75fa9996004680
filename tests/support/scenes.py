"""Generated scenes of one moving figure, and rough sketches made from the words that describe them."""

from dataclasses import dataclass

import cv2
import numpy as np

from filterd.search.sketch import Sketch

_TURN = np.linspace(0, 2 * np.pi, 20, endpoint=False)
SHAPES = {
    "disc": np.exp(1j * _TURN),
    "star": np.exp(1j * (_TURN[::2] - np.pi / 2)) * np.resize([1.3, 0.55], 10),
    "triangle": 1.3 * np.exp(1j * (np.arange(3) * 2 * np.pi / 3 - np.pi / 2)),
    "wide": np.array([-1.5 - 0.6j, 1.5 - 0.6j, 1.5 + 0.6j, -1.5 + 0.6j]),
    "tall": np.array([-0.6 - 1.5j, 0.6 - 1.5j, 0.6 + 1.5j, -0.6 + 1.5j]),
}
PATHS = {
    "right": [(0.15, 0.6), (0.85, 0.6)],
    "left": [(0.85, 0.6), (0.15, 0.6)],
    "rise": [(0.2, 0.8), (0.8, 0.2)],
    "fall": [(0.5, 0.15), (0.5, 0.85)],
    "hop": [(0.15, 0.75), (0.5, 0.25), (0.85, 0.75)],
}
BACKGROUNDS = {
    "horizon": [(0, 0.4), (1, 0.4)],
    "hill": [(0, 0.9), (0.5, 0.35), (1, 0.9)],
    "tower": [(0.7, 1), (0.7, 0.15), (0.85, 0.15), (0.85, 1)],
}
TONES = (0.08, 0.35, 0.95)
_RADIUS = 0.13  # of the height


@dataclass(frozen=True)
class Scene:
    """The camera pans by `pan` of the picture's width, and `path` is then the figure's way on screen."""

    shape: str = "disc"
    path: str = "right"
    background: str = "horizon"
    tone: float = 0.08
    spots: int = 0
    pan: float = 0.0

    def frames(self, count=45, width=320, height=180):
        size, way = np.array([width, height]), np.array(PATHS[self.path])
        grain = cv2.GaussianBlur(np.random.default_rng(0).normal(0, 45, (height, 2 * width)), (0, 0), 2.5)
        for share in np.linspace(0, 1, count):
            shift = self.pan * (share - 0.5) * width
            ground = np.array([*BACKGROUNDS[self.background], (2, 1), (-1, 1)]) * size - (shift, 0)
            ground[-2:, 0] = ground[[-3, 0], 0]
            frame = np.full((height, width, 3), (140, 180, 230), np.uint8)
            cv2.fillPoly(frame, [ground.astype(np.int32)], (80, 160, 90))
            left = round(width / 2 + shift)
            frame = np.clip(frame + grain[:, left : left + width, None], 0, 255).astype(np.uint8)
            x, y = (np.interp(share * (len(way) - 1), range(len(way)), axis) for axis in (way * size).T)
            figure = complex(x, y) + SHAPES[self.shape] * _RADIUS * height
            cv2.fillPoly(frame, [_points(figure).astype(np.int32)], [round(255 * self.tone)] * 3)
            for turn in np.arange(self.spots) * 2 * np.pi / max(self.spots, 1):
                spot = _points(complex(x, y) + 0.5 * _RADIUS * height * np.exp([1j * turn]))[0]
                cv2.circle(frame, spot.astype(int).tolist(), height // 36, (10, 10, 10), -1)
            yield frame

    def sketch(self, seed=0):
        """Without texture. Strokes are moved, stretched and shaky; the figure is anywhere on its way."""
        random = np.random.default_rng(seed)

        def rough(points, shake=0.015):
            middle = np.mean(points, axis=0)
            moved = middle + random.normal(0, 0.04, 2) + (points - middle) * random.uniform(0.75, 1.25, 2)
            return np.clip(moved + random.normal(0, shake, moved.shape), 0, 1).tolist()

        start, after = np.array(PATHS[self.path][:2])
        place = start + random.uniform() * (after - start)
        figure = rough(place + _points(SHAPES[self.shape]) * _RADIUS * (9 / 16, 1), 0.006)
        return Sketch(
            object=[[*figure, figure[0]]],
            movement=[rough(PATHS[self.path])],
            background=[rough(BACKGROUNDS[self.background])],
        )

    def film(self):
        """As the recorder hands it over."""
        return np.array([cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in self.frames(15, 160, 90)])


def _points(numbers):
    return np.column_stack([numbers.real, numbers.imag])
