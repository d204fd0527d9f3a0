"""PNG and JPEG: one slice of unknown size, with a channel for each colour."""

import numpy as np
from PIL import Image

from ...model import Grid
from ..address import Address
from ..header import LABELS_ENDING, Header
from ..planes import Planes

_GREY = {"1": "u1", "L": "u1", "LA": "u1", "I;16": "u2", "I;16B": "u2", "I": "i4"}


def read_header(address: Address) -> Header:
    with Image.open(address.file) as image:
        indexed = image.mode == "P" and any(
            map(LABELS_ENDING.search, (address.file.stem, address.file.parent.name))
        )  # its palette only tints them
        grey = "u1" if indexed else _GREY.get(image.mode)
        frames = getattr(image, "n_frames", 1) if image.format == "PNG" else 1
        grid = Grid((1, image.height, image.width), calibrated=False)
        return Header(grid, np.dtype(grey or "u1"), 1 if grey else 3, frames)


def read_voxels(address: Address, header: Header, channels: slice) -> np.ndarray:
    planes = Planes(header, channels, {}, header.channels)
    with Image.open(address.file) as image:
        image.seek(address.time_index)
        mode = "RGB" if header.channels == 3 else "L" if image.mode == "LA" else image.mode
        planes.put(np.atleast_3d(np.asarray(image if mode == image.mode else image.convert(mode))), "YXS", {})
    return planes.data
