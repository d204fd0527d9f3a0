"""A fly's brain in ellipsoids and tubes. z runs backwards and y down; its right side is at low x."""

from collections.abc import Sequence
from functools import cache
from itertools import pairwise

import numpy as np

from ..model import Grid, LabelField, Provenance, Source, Stack
from ..model.ready_lists import classic
from ..numerics.filters import smooth

_GRID = Grid((58, 104, 210), (3.0, 3.0, 3.0))
Point = Sequence[float]


class _Shapes:
    """Masks around the brain's centre, in micrometres. All are mirrored about the midline."""

    def __init__(self) -> None:
        axes = [
            ((np.arange(n) - (n - 1) / 2) * size).astype(np.float32)
            for n, size in zip(_GRID.shape, _GRID.spacing, strict=True)
        ]
        z, y, self.x = np.ix_(*axes)
        self.place = z, y, np.abs(self.x)

    def radius(self, centre: Point, radii: Point) -> np.ndarray:
        return np.sqrt(sum(((at - c) / r) ** 2 for at, c, r in zip(self.place, centre, radii, strict=True)))

    def ball(self, centre: Point, radii: Point) -> np.ndarray:
        return self.radius(centre, radii) < 1

    def tube(self, radius: float, *path: Point) -> np.ndarray:
        mask = np.zeros(_GRID.shape, bool)
        for start, end in pairwise(path):
            offsets, heading = (
                [at - s for at, s in zip(self.place, start, strict=True)],
                np.subtract(end, start).tolist(),
            )
            along = np.clip(
                sum(o * h for o, h in zip(offsets, heading, strict=True)) / sum(h * h for h in heading), 0, 1
            )
            mask |= sum((o - along * h) ** 2 for o, h in zip(offsets, heading, strict=True)) < radius**2
        return mask


@cache
def standard_brain() -> tuple[Stack, LabelField]:
    """A synthetic template with the 18 classic neuropils."""
    shapes, neuropils = _Shapes(), classic()
    noise = np.random.default_rng(0).standard_normal((2, *_GRID.shape))
    fine, broad = (
        part / part.std()
        for part in (smooth(n + n[..., ::-1], s) for n, s in zip(noise, (1.3, 3), strict=True))
    )
    stain = np.where(_central_brain(shapes), 0.42 + 0.07 * broad + 0.05 * fine, 0) * np.where(
        np.abs(broad) < 0.1, 0.5, 1
    )
    labels = np.zeros(_GRID.shape, np.uint8)
    for name, (mask, brightness) in _neuropils(shapes, fine).items():
        stain[(smooth(mask, 1.0) > 0.12) & (labels == 0)] *= 0.25  # the glia around it
        stain[mask] = (brightness + 0.04 * fine)[mask]
        if neuropils.find(name):
            labels[mask] = neuropils[name].value
        else:
            labels[mask & (shapes.x < 0)] = neuropils[f"{name}_r"].value
            labels[mask & (shapes.x > 0)] = neuropils[f"{name}_l"].value
    image = np.clip(230 * smooth(stain, 0.6), 0, 255).astype(np.uint8)
    image.flags.writeable = labels.flags.writeable = False  # all callers share them
    provenance = {neuropil.value: Provenance(Source.AUTOMATIC) for neuropil in neuropils}
    name = "The synthetic standard brain"
    return Stack(image, _GRID, name), LabelField(labels, _GRID, neuropils, provenance, name)


def _central_brain(shapes: _Shapes) -> np.ndarray:
    ball = shapes.ball
    mass = (
        ball((0, -62, 52), (58, 58, 62)) | ball((4, -8, 98), (52, 66, 52)) | ball((18, 10, 40), (52, 70, 62))
    )
    mass |= ball((12, 88, 0), (46, 42, 72))
    return mass & ~shapes.tube(15, (-80, 30, 0), (80, 42, 0)) & ~ball((0, -122, 0), (90, 50, 7))


def _neuropils(shapes: _Shapes, texture: np.ndarray) -> dict[str, tuple[np.ndarray, np.ndarray | float]]:
    """Each neuropil's mask and brightness. Later ones lie over earlier ones."""
    ball, tube = shapes.ball, shapes.tube
    eye = shapes.radius((14, 22, 208), (64, 104, 82))
    medulla = (eye < 1) & ~ball((26, 22, 178), (60, 84, 70))
    mushroom_body = ball((46, -78, 66), (17, 21, 25)) | tube(8, (40, -70, 66), (-6, -42, 62), (-34, -30, 56))
    mushroom_body |= tube(10, (-34, -30, 56), (-38, -64, 54), (-30, -102, 44)) | tube(
        11, (-36, -28, 54), (-42, -34, 15)
    )
    fan = shapes.radius((14, -22, 0), (20, 44, 46))
    return {
        "medulla": (medulla, 0.62 + 0.14 * np.cos(34 * eye)),
        "lobula": (ball((14, 22, 196), (25, 62, 34)), 0.7 + 0.08 * np.cos(shapes.place[2] / 2.5)),
        "lobula_plate": (ball((56, 22, 196), (11, 60, 35)), 0.66),
        "lateral_horn": (ball((24, -66, 114), (24, 25, 23)), 0.62),
        "mushroom_body": (mushroom_body, 0.9),
        "fan_shaped_body": ((fan < 1) & (shapes.place[1] < -26), 0.72 + 0.12 * np.cos(16 * fan)),
        "ellipsoid_body": (ball((-16, -28, 0), (11, 23, 25)) & ~ball((-16, -26, 0), (40, 7, 7)), 0.88),
        "noduli": (ball((6, -6, 11), (9, 9, 8)), 0.85),
        "protocerebral_bridge": (tube(6, (50, -62, 3), (54, -62, 22), (58, -48, 36), (58, -32, 42)), 0.8),
        "antennal_nerve": (tube(10, (-54, 56, 62), (-66, 84, 84)), 0.35),
        "antennal_lobe": (ball((-48, 22, 40), (29, 35, 32)), 0.5 + 0.25 * np.minimum(np.abs(texture), 1.2)),
    }
