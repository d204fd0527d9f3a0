"""What each step shows in the viewer. These functions read files, so they run in a worker."""

from collections.abc import Callable, Mapping

from ... import io
from ...protocol import Brain, Status, Study
from ...protocol.jobs import Stage, State
from ...protocol.steps import register
from ...registration import carry_stack
from ..layers import LayerData, channel_colors, channel_layers, image_layer, labels_layer


def template(study: Study) -> list[LayerData]:
    return [image_layer(study.read_template(), "template"), *_template_labels(study)]


def _stack(study: Study, brain: Brain, status: Status) -> list[LayerData]:
    return channel_layers(study.read_stack(brain), brain.name, study.channel)


def _labelled(study: Study, brain: Brain, status: Status) -> list[LayerData]:
    layers = [image_layer(study.read_stack(brain, study.channel), brain.name)]
    if study.own_labels(brain) or _done(status.brains.get(brain.name, {}), "label"):
        layers.append(labels_layer(study.read_labels(study.labels_of(brain), brain), f"{brain.name} labels"))
    return layers


def _registered(study: Study, brain: Brain, status: Status) -> list[LayerData]:
    """Magenta and green add up to white where the brain lies on the template."""
    if not _done(status.brains.get(brain.name, {}), "register"):
        return _stack(study, brain, status)
    transform = io.read_transform(study.layout.transform(brain.name, register.STEP.parameters(study).method))
    carried = carry_stack(transform, study.read_stack(brain, study.channel))
    return [
        image_layer(study.read_template(), "template", "magenta"),
        image_layer(carried, f"{brain.name} registered", "green"),
    ]


def average(study: Study, status: Status) -> list[LayerData]:
    if not _done(status.shared, "average"):
        return []
    numbers = range(1, status.shared["average"].notes.get("channels", 0) + 1)
    means = {number: io.read_stack(study.layout.average(number)) for number in numbers}
    colors = channel_colors(len(means), study.channel) if means else {}
    layers = [image_layer(means[number], f"average ch{number}", color) for number, color in colors.items()]
    return [*layers, *_template_labels(study, visible=False)]


def _template_labels(study: Study, visible: bool = True) -> list[LayerData]:
    labels = study.read_template_labels()
    return [labels_layer(labels, "template labels", visible=visible)] if labels else []


def _done(states: Mapping[str, State], step: str) -> bool:
    return step in states and states[step].stage == Stage.DONE


OF_BRAIN: dict[str, Callable[[Study, Brain, Status], list[LayerData]]] = {
    "study": _stack,
    "label": _labelled,
    "review": _labelled,
    "register": _registered,
    "measure": _labelled,
}
