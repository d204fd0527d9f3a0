"""What `register` and `segment` do with a fit that does not count."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import VibError

if TYPE_CHECKING:
    from ..model import Stack


@contextmanager
def showing_the_attempt(output: Path, specimen: "Stack", template: "Stack") -> Iterator[None]:
    """If the fit is refused, save a picture of it beside `output`, and say so in the message."""
    from ..analysis.overlay import overlay_picture
    from ..io.files import atomic
    from ..registration import DoubtfulFit, FitRefused

    try:
        yield
    except FitRefused as refusal:
        assert refusal.attempt
        picture = overlay_picture(specimen, template, refusal.attempt)
        names = (
            f"{output.name.partition('.')[0]}_attempt{number if number > 1 else ''}.png"
            for number in count(1)
        )
        places = (output.with_name(name) for name in names)
        path = next(one for one in places if not one.exists() or one.read_bytes() == picture)
        with atomic(path) as file:
            file.write(picture)
        message = f"{refusal} {path} shows the best attempt."
        if isinstance(refusal, DoubtfulFit):
            message += " If that is right, add --accept-doubtful."
        raise VibError(message) from None
