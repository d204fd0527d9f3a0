"""A small fully convolutional network with skip connections, and its file."""

import json
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from torch import nn
from torch.nn.functional import interpolate, max_pool2d, pad

from ...errors import VibError
from ...io.files import PathLike, atomic, reading
from ...model import Grid, Neuropil, Neuropils, Stack
from ..results import Prediction, slice_by_slice, stored_classes
from .greys import tissue_brightness

FORMAT = 1
LONGEST_SIDE = 256  # pixels; larger sections are shrunk for the network
_WIDTHS = (16, 32, 48, 64, 96)
_BLOCK = 2 ** (len(_WIDTHS) - 1)


def device() -> torch.device:
    return torch.device(
        "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    )


def _layers(*widths: int) -> nn.Sequential:
    steps = (
        (nn.Conv2d(a, b, 3, padding=1, bias=False), nn.BatchNorm2d(b), nn.ReLU(True))
        for a, b in pairwise(widths)
    )
    return nn.Sequential(*(layer for step in steps for layer in step))


class UNet(nn.Module):
    def __init__(self, classes: int) -> None:
        super().__init__()
        self.down = nn.ModuleList(_layers(a, b, b) for a, b in pairwise((1, *_WIDTHS)))
        self.up = nn.ModuleList(_layers(a + b, b) for a, b in pairwise(_WIDTHS[::-1]))
        self.last = nn.Conv2d(_WIDTHS[0], classes, 1)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        height, width = images.shape[2:]
        more = [max(-length % _BLOCK, 2 * _BLOCK - length) for length in (width, height)]
        now, skipped = pad(images, (0, more[0], 0, more[1])), list[torch.Tensor]()
        for layers in self.down:
            skipped.append(now := layers(max_pool2d(now, 2) if skipped else now))
        for layers, finer in zip(self.up, skipped[-2::-1], strict=True):
            now = layers(torch.cat([interpolate(now, scale_factor=2), finer], 1))
        return self.last(now)[:, :, :height, :width]


@dataclass(frozen=True, eq=False)
class Network:
    """It sees sections in pixels of `pixel` µm. Where a size is unknown, it sees them `side` pixels long."""

    layers: UNet
    classes: Neuropils
    pixel: float | None
    side: int

    def seen_shape(self, grid: Grid) -> tuple[int, ...]:
        lengths = np.multiply(grid.shape, grid.spacing)[1:]
        shape = (
            lengths / self.pixel if self.pixel and grid.calibrated else lengths * self.side / lengths.max()
        )
        if not 8 <= shape.max() <= 16 * LONGEST_SIDE:
            raise VibError(
                f"Sections of {grid} are far from the size that this network knows. Check their pixel size."
            )
        return tuple(np.maximum(np.rint(shape), 1).astype(int).tolist())

    def seen(self, stack: Stack, z: int) -> torch.Tensor:
        """(1, 1, y, x)"""
        image = torch.from_numpy(tissue_brightness(stack.data[:, z]))[None, None]
        return interpolate(image, self.seen_shape(stack.grid), mode="bilinear", antialias=True)

    def classify(self, stack: Stack) -> Prediction:
        """Each slice is judged together with its mirror image."""
        layers = self.layers.to(device()).eval()

        @torch.no_grad()
        def scores(z: int) -> np.ndarray:
            image = self.seen(stack, z).to(device())
            plain, mirrored = layers(torch.cat([image, image.flip(3)]))
            mean = (plain + mirrored.flip(2))[None].cpu() / 2
            return interpolate(mean, stack.grid.shape[1:], mode="bilinear")[0].numpy()

        return slice_by_slice(
            stack, scores, np.array([0, *(one.value for one in self.classes)]), self.classes
        )

    def save(self, path: PathLike) -> None:
        known = {
            "format": FORMAT,
            "classes": stored_classes(self.classes),
            "pixel": self.pixel,
            "side": self.side,
        }
        tensors = {name: tensor.cpu().contiguous() for name, tensor in self.layers.state_dict().items()}
        with atomic(path) as file:
            file.write(safetensors.torch.save(tensors, {"napari-vib": json.dumps(known)}))

    @classmethod
    def load(cls, path: PathLike) -> "Network":
        with reading(Path(path), "a network of napari-vib's"), safetensors.safe_open(path, "pt") as file:
            known = json.loads(file.metadata()["napari-vib"])
            if known["format"] > FORMAT:
                raise VibError(f"{path} was saved by a newer napari-vib. Update napari-vib to open it.")
            classes = Neuropils(Neuropil(*one) for one in known["classes"])
            layers = UNet(len(classes) + 1)
            layers.load_state_dict({name: file.get_tensor(name) for name in file.keys()})  # noqa: SIM118
            return cls(layers, classes, known["pixel"] and float(known["pixel"]), int(known["side"]))
