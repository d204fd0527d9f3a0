"""Folders of images, in which the labels of `NAME` are called `NAME_labels`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from .. import io, progress
from ..errors import VibError
from ..model import LabelField, Stack
from .results import Prediction


def label_folder(classify: Callable[[Stack], Prediction], source: Path, folder: Path, **how: Any) -> str:
    """Says what was done. `how` is how to read the images. Labels that are not from here are left alone."""
    outputs = {image: folder / f"{io.stem(image)}_labels.nrrd" for image in _by_name(source)[0].values()}
    kept = [path.name for path in outputs.values() if path.exists() and not io.is_sealed(path)]
    due = [image for image, path in outputs.items() if path.name not in kept]
    progress.in_parts(
        lambda image: io.write(outputs[image], classify(io.read_stack(image, **how)).labels, sealed=True), due
    )
    left = f" Your own labels were kept: {', '.join(kept[:5])}{', …' if len(kept) > 5 else '.'}"
    return f"Labelled {len(due)} of {len(outputs)} images." + left * bool(kept)


def labelled_images(source: Path, **how: Any) -> list[tuple[Stack, LabelField]]:
    images, labels = _by_name(source)
    pairs = [
        (image, labels[f"{name}_labels"]) for name, image in images.items() if f"{name}_labels" in labels
    ]
    if not pairs:
        raise VibError(
            f"No image in {source} has labels. Save them beside it, named like section1_labels.nrrd."
        )
    return [(io.read_stack(image, **how), io.read_labels(own, **how)) for image, own in progress.each(pairs)]


def _by_name(source: Path) -> tuple[dict[str, Path], dict[str, Path]]:
    """The images, and the label files."""
    found: tuple[dict[str, Path], dict[str, Path]] = {}, {}
    for file in filter(io.is_volume, sorted(source.glob("[!.]*"))):
        other = found[io.holds_labels(file)].setdefault(io.stem(file).casefold(), file)
        if other != file:
            raise VibError(f"{file} and {other.name} have one name. Rename or move one.")
    if not found[0]:
        raise VibError(f"{source} holds no images. Choose their folder.")
    return found
