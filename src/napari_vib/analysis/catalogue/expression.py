"""One recording's signal per neuropil, on a scale that does not depend on the detector's gain."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..measures import Measurement

_FAINT = 2  # times the noise: up to here an even glow is autofluorescence, and a peak is no full signal
_SATURATED = 0.01  # of a neuropil's voxels


class Level(NamedTuple):
    """`signal` is in grey values above the background; `level` is 1 in the recording's strongest neuropil."""

    neuropil: str
    level: float
    signal: float
    saturated: bool


class Expression(NamedTuple):
    line: str
    brain: str
    channel: int
    fingerprint: str
    background: float
    levels: list[Level]


def expression_of(line: str, brain: str, measurement: Measurement, stain: int) -> Iterator[Expression]:
    """For each channel but the stain. With several, each is a line of its own, such as `R10E08 ch2`."""
    rows = [row for row in measurement.neuropils if row.intensity]
    signals = [number for number in range(1, len(measurement.channels) + 1) if number != stain and rows]
    for number in signals:
        channel, means = (
            measurement.channels[number - 1],
            np.array([row.intensity[number - 1] for row in rows]),
        )
        faint = _FAINT * channel.noise
        background = float(np.clip(np.quantile(means, 0.25), channel.background, channel.background + faint))
        excess = np.maximum(means - background, 0)
        top = max(float(excess.max()), faint) or 1
        levels = [
            Level(row.neuropil, round(signal / top, 4), signal, row.saturated[number - 1] > _SATURATED)
            for row, signal in zip(rows, excess.tolist(), strict=True)
        ]
        name = line + f" ch{number}" * (len(signals) > 1)
        # A blank channel is like any other; the stain tells whose it is.
        fingerprint = "".join(one.fingerprint[:12] for one in measurement.channels) + f"/{number}"
        yield Expression(name, brain, number, fingerprint, background, levels)
