"""Commands that learn from labels."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, BadParameter, Option

from .options import Names, Output, VoxelSize, how_to_read, names_in
from .terminal import progress_bar

if TYPE_CHECKING:
    from ..learning.results import Prediction

Images = Annotated[Path, Argument(metavar="STACK", help="An image, or a folder of them.")]
Results = Annotated[Path, Option("--output", "-o", help="The labels; for a folder of images, a folder.")]
DoubtFile = Annotated[Path | None, Option(metavar="OUT", help="Also write the doubt, from 0 to 255.")]


def classify(
    stack: Images,
    output: Results,
    scribbles: Annotated[Path | None, Option(metavar="LABELS", help="Strokes of each class.")] = None,
    model: Annotated[Path | None, Option(metavar="JSON", help="Instead, a saved model.")] = None,
    method: Annotated[str, Option(help="logistic, least-squares or svm.")] = "logistic",
    channel: Annotated[int | None, Option(min=1, help="Only this one, counted from 1.")] = None,
    save_model: Annotated[Path | None, Option(metavar="JSON", help="Keep what was learned.")] = None,
    test: Annotated[
        Path | None, Option(metavar="LABELS", help="Print the performance index against these.")
    ] = None,
    centres: Annotated[
        tuple[str, int] | None, Option(metavar="CLASS COUNT", help="Print the centres of that many objects.")
    ] = None,
    doubt: DoubtFile = None,
    names: Names = None,
    voxel_size: VoxelSize = None,
) -> None:
    """Label every pixel, from a few scribbles."""
    from dataclasses import replace

    from .. import io
    from ..learning import scribbles as pixels

    if (scribbles is None) == (model is None) or (model and save_model):
        raise BadParameter(
            "give one of them; only what is learned from scribbles can be saved",
            param_hint="--scribbles or --model",
        )
    if _is_batch(stack, output) and (scribbles or test or centres):
        raise BadParameter("a folder is labelled by a saved model alone", param_hint="--model")
    inputs = [stack, scribbles, model, test, names]
    if save_model:
        io.refuse_overwriting(save_model, inputs)
    saved = pixels.Classifier.load(model) if model else None

    def learned(image: Any) -> "Prediction":
        assert scribbles
        strokes = io.read_labels(scribbles, names=names_in(names), **how_to_read(voxel_size))
        classifier = replace(pixels.learn(image, strokes, method), channel=channel)
        if save_model:
            classifier.save(save_model)
        return classifier.classify(image)

    channel = channel or (saved.channel if saved else None)
    found = _label(saved.classify if saved else learned, inputs, output, doubt, channel, voxel_size)
    if found and test:
        for name, index in pixels.performance_index(
            found.labels, io.read_labels(test, names=names_in(names))
        ).items():
            print(f"{name}: performance index {index:.3f}")
    for z, y, x in pixels.centres(found.labels, *centres) if found and centres else ():
        print(f"centre at x, y, z = {x:.1f}, {y:.1f}, {z:.1f}")


def predict(
    stack: Images,
    network: Annotated[Path, Option(metavar="WEIGHTS", help="From 'train'.")],
    output: Results,
    doubt: DoubtFile = None,
    voxel_size: VoxelSize = None,
) -> None:
    """Label sections with a trained network."""
    from ..learning.sections import load_network

    _label(load_network(network).classify, [stack, network], output, doubt, None, voxel_size)


def _label(
    work: Callable[..., "Prediction"],
    inputs: list[Any],
    output: Path,
    doubt: Path | None,
    channel: int | None,
    size: Any,
) -> "Prediction | None":
    """The first of the `inputs` is the image.

    With a stack's name as the output, a folder is one stack of slices.
    """
    from .. import io
    from ..learning.folders import label_folder

    with progress_bar("Labelling"):
        if _is_batch(inputs[0], output):
            if doubt:
                raise BadParameter("it is written for single images only", param_hint="--doubt")
            print(label_folder(work, inputs[0], output, channel=channel, **how_to_read(size)))
            return None
        if doubt and doubt.resolve() == output.resolve():
            raise BadParameter("give it a file of its own", param_hint="--doubt")
        for path in filter(None, (output, doubt)):
            io.check_output(path, inputs)
            io.refuse_hand_made(path)
        found = work(io.read_stack(inputs[0], channel=channel, **how_to_read(size)))
        io.write(output, found.labels)
        if doubt:
            io.write(doubt, found.doubt)
        return found


def _is_batch(source: Path, output: Path) -> bool:
    from ..io import SUFFIXES

    return source.is_dir() and not output.name.lower().endswith(SUFFIXES)


def train(
    files: Annotated[
        list[Path], Argument(metavar="IMAGE LABELS...", help="Each image, followed by its labels.")
    ],
    output: Annotated[Path, Option("--output", "-o", help="The weights, as .safetensors.")],
    start: Annotated[Path | None, Option(metavar="WEIGHTS", help="Fine-tune this network.")] = None,
    epochs: Annotated[int | None, Option(min=1, help="Passes through the slices.")] = None,
    voxel_size: VoxelSize = None,
) -> None:
    """Train a network on labelled sections."""
    from .. import io
    from ..learning.sections import load_network, train_network

    if len(files) % 2 or output.suffix.lower() != ".safetensors":
        raise BadParameter("give pairs of an image and its labels, and an output that ends in .safetensors")
    io.refuse_overwriting(output, [*files, start])
    how = how_to_read(voxel_size)
    pairs = [
        (io.read_stack(image, **how), io.read_labels(labels, **how))
        for image, labels in zip(files[::2], files[1::2], strict=True)
    ]
    with progress_bar("Training"):
        train_network(*pairs, epochs=epochs, start=load_network(start) if start else None).save(output)


def place(
    section: Path,
    atlas: Annotated[
        tuple[Path, Path], Option(metavar="IMAGE LABELS", help="A 3D atlas, sliced like the section.")
    ],
    output: Output,
    names: Names = None,
    voxel_size: VoxelSize = None,
) -> None:
    """Find where a section was cut, and carry an atlas's labels onto it."""
    from .. import io
    from ..learning.sections import place_section

    io.check_output(output, [section, *atlas, names])
    io.refuse_hand_made(output)
    with progress_bar("Placing"):
        image, labels = io.read_template(atlas[0], 1), io.read_labels(atlas[1], names=names_in(names))
        found = place_section(io.read_stack(section, **how_to_read(voxel_size)), image, labels)
    io.write(output, found.labels)
    print(found.in_words())


def fold(
    labels: Path,
    ontology: Annotated[Path, Argument(metavar="TABLE", help="With the columns id, name and parent.")],
    output: Output,
    region: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="A main region; repeat it. By default, the mouse's five."),
    ] = None,
) -> None:
    """Fold an atlas's fine regions into main ones."""
    from .. import io
    from ..learning.sections import ontology as regions

    io.check_output(output, [labels, ontology])
    io.write(output, regions.fold(io.read_labels(labels), ontology, region or regions.MAIN_REGIONS))
