"""Learning again after each stroke, without computing again what has not changed."""

from functools import lru_cache

import numpy as np

from ... import progress
from ...errors import VibError
from ...model import LabelField, Neuropils, Stack
from ..results import verdict
from .classifier import Classifier, fit
from .features import Features

MOST_CLASSES = 255
_MOST_SAMPLES = 3000  # of all classes; the pixels of a stroke are much alike


class Learner:
    def __init__(self, stack: Stack) -> None:
        self.stack = stack
        self._kind = Features(stack)
        self._features = lru_cache(1)(self._kind.of_slice)
        self._samples: dict[int, tuple[bytes, np.ndarray]] = {}

    def learn(self, scribbles: LabelField, method: str = "logistic") -> Classifier:
        """Unpainted voxels count for no class, so the background needs strokes of its own."""
        data = scribbles.fitted_to(self.stack.grid, self.stack.name).data
        painted = [
            self._painted(z, data[z])
            for z in progress.each([z for z, plane in enumerate(data) if plane.any()])
        ]
        if not painted:
            raise VibError(f"{scribbles.name} has no scribbles. Paint a few strokes for each class.")
        values, samples = (np.concatenate(part) for part in zip(*painted, strict=True))
        present, known = np.unique(values).tolist(), scribbles.neuropils
        if not 2 <= len(present) <= MOST_CLASSES:
            raise VibError(
                f"{scribbles.name} has strokes of one class only. Paint a second, such as the background."
                if len(present) == 1
                else f"{scribbles.name} has over {MOST_CLASSES} classes. Merge some."
            )
        kept = _thinned(values)
        classes = Neuropils(filter(None, map(known.including(present).with_value, present)))
        return fit(samples[kept], values[kept], classes, method, self._kind)

    def preview(self, classifier: Classifier, z: int) -> np.ndarray:
        return classifier.values[verdict(classifier.scores(self._features(z)))[0]]

    def _painted(self, z: int, plane: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        places = np.flatnonzero(plane)
        places = places[_thinned(plane.flat[places])]
        known = self._samples.get(z)
        if known is None or known[0] != places.tobytes():
            features = self._features(z)
            known = self._samples[z] = places.tobytes(), features.reshape(len(features), -1)[:, places].T
        return plane.flat[places], known[1]


def learn(stack: Stack, scribbles: LabelField, method: str = "logistic") -> Classifier:
    """`method` is `logistic`, `least-squares` or `svm`, which is quadratic."""
    return Learner(stack).learn(scribbles, method)


def _thinned(values: np.ndarray) -> np.ndarray:
    rng, members = np.random.default_rng(0), [np.flatnonzero(values == one) for one in np.unique(values)]
    most = max(_MOST_SAMPLES // len(members), 100)
    return np.sort(np.concatenate([rng.permutation(own)[:most] for own in members]))
