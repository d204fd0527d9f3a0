"""Slices with the neuropils' outlines, as small images for the report."""

import base64
import io

import numpy as np
from PIL import Image

from ..model import LabelField, Stack
from ..numerics.census import census
from .average import bright_level

_LONGEST_SIDE = 480  # pixels


def outlined_slices(stack: Stack, labels: LabelField | None, count: int) -> list[dict[str, str]]:
    """Slices of the first channel, spread over the labelled part, each as a `caption` and a data `url`."""
    image, grid = stack.data[0], stack.grid
    boxes = [extent.box for extent in census(labels.data).values()] if labels else []
    start, stop = np.zeros(3, int), np.array(grid.shape)
    if boxes:
        low = np.min([[axis.start for axis in box] for box in boxes], axis=0)
        high = np.max([[axis.stop for axis in box] for box in boxes], axis=0)
        margin = (high - low) * (0, 1, 1) // 12
        start, stop = np.maximum(low - margin, start), np.minimum(high + margin, stop)
    extent = (stop - start)[:0:-1] * grid.spacing[:0:-1]
    width, height = np.maximum(np.rint(extent * _LONGEST_SIDE / extent.max()), 1).astype(int).tolist()
    white, pictures = bright_level(image), []
    for z in np.linspace(start[0], stop[0] - 1, 2 * count + 1)[1::2].round().astype(int).tolist():
        window = z, slice(start[1], stop[1]), slice(start[2], stop[2])
        grey = (215 * np.clip(np.nan_to_num(image[window] / white), 0, 1) ** 0.8).astype(np.uint8)
        rgb = np.array(
            Image.fromarray(grey).resize((width, height), Image.Resampling.BILINEAR).convert("RGB")
        )
        if labels:
            values = Image.fromarray(labels.data[window].astype(np.int32)).resize(
                (width, height), Image.Resampling.NEAREST
            )
            _draw_outlines(rgb, np.asarray(values).astype(np.uint32), labels)
        pictures.append(
            {"caption": f"slice {z}" + f", {extent[0]:,.0f} µm wide" * grid.calibrated, "url": _data_url(rgb)}
        )
    return pictures


def _draw_outlines(rgb: np.ndarray, values: np.ndarray, labels: LabelField) -> None:
    padded = np.pad(values, 1)
    neighbours = padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:]
    outline = np.where(np.any([values != other for other in neighbours], axis=0), values, 0)
    for value in np.unique(outline).tolist():
        if neuropil := labels.neuropils.with_value(value):
            rgb[outline == value] = neuropil.rgb


def _data_url(rgb: np.ndarray) -> str:
    file = io.BytesIO()
    Image.fromarray(rgb).save(file, "JPEG", quality=85, subsampling=0)
    return "data:image/jpeg;base64," + base64.b64encode(file.getvalue()).decode()
