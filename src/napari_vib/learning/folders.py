"""Folders of images, in which the labels of `NAME` are called `NAME_labels`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from .. import io, progress
from ..errors import VibError
from ..model import LabelField, Stack
from .results import Prediction


def label_folder(
    classify: Callable[[Stack], Prediction], source: Path, folder: Path, **how: Any
) -> list[Path]:
    """`how` says how to read the images. Labels that she has changed are never replaced."""
    images = _by_name(source)[0]
    outputs = {image: folder / f"{io.stem(image)}_labels.nrrd" for image in images.values()}
    for path in outputs.values():
        io.refuse_changed(path)
    progress.in_parts(
        lambda image: io.write(outputs[image], classify(io.read_stack(image, **how)).labels, sealed=True),
        list(outputs),
    )
    return list(outputs.values())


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
