"""Draws docs/images/edges.png."""

from pathlib import Path

import numpy as np
from harness import real_fly
from PIL import Image, ImageDraw
from skimage.feature import canny
from skimage.filters import gaussian, sobel

import napari_vib as vib


def panel(values, title):
    scaled = np.clip((values - values.min()) / (np.quantile(values, 0.995) - values.min() + 1e-9), 0, 1)
    picture = Image.fromarray((255 * scaled).astype(np.uint8) // 8 * 8)
    ImageDraw.Draw(picture).text((5, 4), title, fill=255, font_size=15, stroke_width=2, stroke_fill=0)
    return np.pad(np.asarray(picture), 2, constant_values=255)


if __name__ == "__main__":
    fly = real_fly()[0].data[0, 105, 90:330, 455:755].astype(float)
    disc = np.hypot(*(np.indices(fly.shape) - np.array([120, 150])[:, None, None])) < 75
    textures = 128 + np.random.default_rng(0).normal(size=fly.shape) * np.where(disc, 40, 14)
    rows = [
        np.hstack(
            [
                panel(image, name),
                panel(sobel(gaussian(image, 2)), "Sobel"),
                panel(canny(image, 2, 0.8, 0.9, use_quantiles=True).astype(float), "Canny"),
                panel(vib.edge_information(image).information, "Edge information"),
            ]
        )
        for image, name in ((fly, "R10E08"), (textures, "Equal means"))
    ]
    Image.fromarray(np.vstack(rows)).save(
        Path(__file__).parents[1] / "docs" / "images" / "edges.png", optimize=True
    )
