"""Standard brains that others have published."""

from pathlib import Path

from .. import io, progress
from ..errors import VibError
from ..io.files import file_name
from . import brainglobe, jrc2018

__all__ = ["brainglobe", "bring", "jrc2018"]


def bring(source: str | Path, folder: Path) -> tuple[Path, Path]:
    """Put JRC2018 Unisex, or the BrainGlobe atlas in a folder, into `folder` as an image and its labels."""
    if brainglobe.is_atlas(Path(source)):
        name, load = brainglobe.name_of(Path(source)), lambda: brainglobe.read_atlas(Path(source))
    elif jrc2018.is_meant(str(source)):
        name, load = jrc2018.FILE_NAME, jrc2018.load
    else:
        raise VibError(f"{source} is no known standard. Name JRC2018, or the folder of a BrainGlobe atlas.")
    paths = folder / f"{file_name(name)}.nrrd", folder / f"{file_name(name)}_labels.nrrd"
    if not all(path.exists() for path in paths):
        with progress.part(0, 0.85):
            image, labels = load()
        if not paths[1].exists():  # she may have changed them
            io.write(paths[1], labels)
        io.write(paths[0], image)
    return paths
