"""FlyLight's H5J: HDF5 with one video for each channel."""

import io
from collections.abc import Iterator
from typing import Any

import av
import h5py
import numpy as np

from ... import progress
from ...model import Grid
from ..address import Address
from ..header import Header, micrometres
from ..planes import Planes


def read_header(address: Address) -> Header:
    with h5py.File(address.file) as file:
        group, videos = file["Channels"], _videos(file)
        shape = [int(np.ravel(group.attrs[key])[0]) for key in ("frames", "height", "width")]
        steps = np.ravel(file.attrs.get("voxel_size", (0, 0, 0)))[::-1] * micrometres(
            _text(file, "unit"), address.file
        )
        dtype = next(_frames(min(videos, key=len))).dtype
        return Header(
            Grid.from_steps(shape, steps), dtype, len(videos), stain=_text(file, "channel_spec").find("r") + 1
        )


def read_voxels(address: Address, header: Header, channels: slice) -> np.ndarray:
    planes, (depth, height, width) = Planes(header, channels, {}), header.grid.shape
    with h5py.File(address.file) as file:
        for channel, video in list(enumerate(_videos(file)))[channels]:
            frames = _frames(video)
            for z in progress.each(range(depth)):
                if (frame := next(frames, None)) is None:
                    raise EOFError("its last slices are missing")
                planes.put(frame[:height, :width], "YX", {"C": channel, "Z": z})  # a video is padded
    return planes.data


def _text(file: Any, key: str) -> str:
    text = np.ravel(file.attrs.get(key, ""))[0]
    return text.decode() if isinstance(text, bytes) else str(text)


def _videos(file: Any) -> list[Any]:
    return [file["Channels"][f"Channel_{index}"] for index in range(len(file["Channels"]))]


def _frames(video: Any) -> Iterator[np.ndarray]:
    """Their brightness, whether the video is grey or in colour."""
    with av.open(io.BytesIO(video[:].tobytes()), "r") as container:
        for frame in container.decode(video=0):
            plane, dtype = frame.planes[0], "<u2" if frame.format.components[0].bits > 8 else "u1"
            yield np.frombuffer(memoryview(plane), dtype).reshape(plane.height, -1)
