"""What napari's Open, Save and Open Sample call."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from .. import io, synthetic
from ..editing.keeping import Keeper, digest
from ..errors import VibError
from ..model import LabelField
from .layers import KEY, LayerData, channel_layers, image_layer, labels_layer, to_labels, to_stack


def get_reader(path: str | list[str]) -> Callable[[str], list[LayerData]] | None:
    if not isinstance(path, str) or not io.is_volume(Path(path)):
        return None
    with suppress(VibError):  # reading it gives the message
        header = io.describe(path)
        if header.time_points > 1 or header.series > 1:
            return None  # no stack, but another reader may show it
    return _read


def _read(path: str) -> list[LayerData]:
    name, seen = io.stem(Path(path)), digest(Path(path)) if io.holds_labels(Path(path)) else None
    volume = io.read(path)
    if not isinstance(volume, LabelField):
        return channel_layers(volume, name)
    layer = labels_layer(volume, name)
    layer[1]["metadata"][KEY]["digest"] = seen  # tells the editor if someone else saves the file
    return [layer]


def write_labels(path: str, data: Any, state: dict[str, Any]) -> list[str]:
    labels = to_labels(data, state)
    Keeper.of(Path(path)).keep_copy()
    io.write(path, labels)
    return [path]


def write_image(path: str, data: Any, state: dict[str, Any]) -> list[str]:
    io.write(path, to_stack(data, state))
    return [path]


def sample_brain() -> list[LayerData]:
    brain = synthetic.specimen(1, turn=8, expressing=("mushroom_body",))
    return [
        *channel_layers(brain.stack, "synthetic brain"),
        labels_layer(brain.labels, "synthetic brain labels"),
    ]


def sample_standard() -> list[LayerData]:
    image, labels = synthetic.standard_brain()
    editable = replace(labels, data=labels.data.copy())
    return [image_layer(image, "synthetic standard"), labels_layer(editable, "synthetic standard labels")]
