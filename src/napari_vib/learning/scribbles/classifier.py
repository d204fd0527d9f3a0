"""A trained classifier. It is plain numbers, and is saved as JSON."""

import json
import warnings
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import VibError
from ...io.files import PathLike, read_json, reading, write_text
from ...model import Neuropil, Neuropils, Stack
from ...numerics.interpolation import add_scaled
from ...numerics.jit import in_slabs, kernel
from ..results import Prediction, slice_by_slice, stored_classes
from .features import Features

FORMAT = 1
METHODS = ("logistic", "least-squares", "svm")
_PIECE = 512  # pixels, whose features fit into the processor's cache
_SURE = 4  # turns the scores of ±1 that the other methods aim at into log-odds
_MOST_SQUARED = 6  # principal components whose products count too, except in least squares


@dataclass(frozen=True, eq=False)
class Classifier:
    """A class's score is `bias + weights · f + (axes · f) · squares · (axes · f)`, for the features f.

    `channel` is the one that it reads from a file, or None for all.
    """

    classes: Neuropils
    bias: np.ndarray
    weights: np.ndarray
    axes: np.ndarray
    squares: np.ndarray
    channel: int | None = None
    contrast: float = 0

    def scores(self, features: np.ndarray) -> np.ndarray:
        flat = features.reshape(len(features), -1)
        scores = np.empty((len(self.bias), flat.shape[1]), np.float32)
        in_slabs(_score, flat.shape[::-1], flat, self.bias, self.weights, self.axes, self.squares, scores)
        return scores.reshape(-1, *features.shape[1:])

    @property
    def values(self) -> np.ndarray:
        return np.array([one.value for one in self.classes])

    def classify(self, stack: Stack) -> Prediction:
        features = Features(stack, self.contrast)

        def scores(z: int) -> np.ndarray:
            if len(found := features.of_slice(z)) != self.weights.shape[1]:
                raise VibError(
                    f"{stack.name} has other channels than the image that this model learned from. "
                    "Choose images of the same kind."
                )
            return self.scores(found)

        return slice_by_slice(stack, scores, self.values, self.classes)

    def save(self, path: PathLike) -> None:
        arrays = {name: getattr(self, name).tolist() for name in ("bias", "weights", "axes", "squares")}
        stored = {
            "format": FORMAT,
            "classes": stored_classes(self.classes),
            "channel": self.channel,
            "contrast": self.contrast,
        }
        write_text(Path(path), json.dumps(stored | arrays))

    @classmethod
    def load(cls, path: PathLike) -> "Classifier":
        path, kind = Path(path), "a model learned from scribbles"
        stored = read_json(path, kind)
        with reading(path, kind):
            if stored["format"] > FORMAT:
                raise VibError(f"{path} was saved by a newer napari-vib. Update napari-vib to open it.")
            classes, rank = Neuropils(Neuropil(*one) for one in stored["classes"]), len(stored["axes"])
            count, size = len(classes), len(stored["weights"][0])
            shapes = {
                "bias": (count,),
                "weights": (count, size),
                "axes": (rank, size),
                "squares": (count, rank, rank),
            }
            arrays = {
                name: np.array(stored[name], np.float32).reshape(shape) for name, shape in shapes.items()
            }
            return cls(
                classes,
                **arrays,
                channel=stored["channel"] and int(stored["channel"]),
                contrast=float(stored["contrast"]),
            )


def fit(
    samples: np.ndarray, values: np.ndarray, classes: Neuropils, method: str, features: Features
) -> Classifier:
    """`samples` (n, feature) belong to the `classes` with these `values`, in rising order.

    The wider a feature looks, the more easily it learns where the strokes lie instead of what they mark. So
    wide ones count less, and not at all if narrow ones tell the strokes apart.
    """
    weights = features.reaches**-0.5
    simple = _fit(samples, values, classes, method, weights * (features.reaches <= 2), 0, 1)
    wrong = simple.values[simple.scores(np.ascontiguousarray(samples.T)).argmax(axis=0)] != values
    enough = max(wrong[values == one.value].mean() for one in classes) < 0.01
    rank = _MOST_SQUARED * (method != "least-squares")
    return replace(
        simple if enough else _fit(samples, values, classes, method, weights, rank, 0.05),
        contrast=features.contrast,
    )


def _fit(
    samples: np.ndarray,
    values: np.ndarray,
    classes: Neuropils,
    method: str,
    emphasis: np.ndarray,
    rank: int,
    freedom: float,
) -> Classifier:
    from sklearn import linear_model, svm  # slow to import
    from sklearn.exceptions import ConvergenceWarning

    if method not in METHODS:
        raise VibError(f"There is no method '{method}'. Choose one of {', '.join(METHODS)}.")
    mean, gains = samples.mean(axis=0, dtype=float), emphasis / (samples.std(axis=0, dtype=float) + 1e-4)
    plain = (samples - mean) * gains
    axes, variances, _ = np.linalg.svd(plain.T @ plain / len(plain))
    axes = axes.T[:rank] / (np.sqrt(variances[:rank, None]) + 0.1) / np.sqrt(max(rank, 1))
    pairs, along = np.triu_indices(rank), plain @ axes.T
    model = {
        "logistic": linear_model.LogisticRegression(C=freedom, solver="liblinear", tol=1e-2),
        "least-squares": linear_model.RidgeClassifier(),
        "svm": svm.LinearSVC(C=freedom, dual=False, tol=1e-2),
    }[method]
    products, terms = (
        np.c_[plain, along[:, pairs[0]] * along[:, pairs[1]]],
        np.zeros((0, len(mean) + len(pairs[0]) + 1)),
    )
    for one in list(classes)[len(classes) == 2 :]:  # each against the rest
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model.fit(products, values == one.value)
        terms = np.vstack(
            [terms, np.r_[model.coef_.ravel(), model.intercept_] * (1 if method == "logistic" else _SURE)]
        )
    terms = np.r_[-terms, terms] / 2 if len(terms) == 1 else terms
    squares = np.zeros((len(terms), rank, rank))
    squares[:, *pairs] = terms[:, len(mean) : -1]
    # In terms of the features as they come, which saves a pass over every pixel.
    squares, axes, weights = (
        (squares + squares.transpose(0, 2, 1)) / 2,
        axes * gains,
        terms[:, : len(mean)] * gains,
    )
    shift = axes @ mean
    bias = terms[:, -1] - weights @ mean + squares @ shift @ shift
    arrays = bias, weights - 2 * squares @ shift @ axes, axes, squares
    narrow: list[Any] = [np.ascontiguousarray(one, np.float32) for one in arrays]
    return Classifier(classes, *narrow)


@kernel
def _score(
    start: int,
    stop: int,
    features: np.ndarray,
    bias: np.ndarray,
    weights: np.ndarray,
    axes: np.ndarray,
    squares: np.ndarray,
    out: np.ndarray,
) -> None:
    along = np.empty((len(axes), _PIECE), np.float32)
    for first in range(start, stop, _PIECE):
        last = min(first + _PIECE, stop)
        along[:] = 0
        for number in range(len(out)):
            out[number, first:last] = bias[number]
        for feature in range(len(features)):
            values = features[feature, first:last]
            for number in range(len(out)):
                add_scaled(out[number, first:last], values, weights[number, feature])
            for axis in range(len(axes)):
                add_scaled(along[axis, : last - first], values, axes[axis, feature])
        for one in range(len(axes)):
            for other in range(one + 1):
                products = along[one] * along[other]
                for number in range(len(out)):
                    add_scaled(
                        out[number, first:last],
                        products,
                        np.float32(squares[number, one, other] * (1 + (one != other))),
                    )
