"""A path that also says which stack of a file is meant, as in `brains.lif#series2#time1`."""

import re
from dataclasses import dataclass
from pathlib import Path

from ..errors import VibError

_CHOICE = re.compile(
    r"#(series(?P<series>\d{1,9})|time(?P<time>\d{1,9})|(?P<shape>\d{1,9}(x\d{1,9}){1,3})|skip(?P<skip>\d{1,18})"
    r"|(?P<dtype>u?int(8|16|32)|float(32|64))|(?P<order>big|little)-endian)$",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Address:
    """`series` and `time` count from 1, and are 0 if none is chosen. The rest describes raw data."""

    file: Path
    series: int = 0
    time: int = 0
    shape: tuple[int, ...] = ()  # x, y, z, channels
    dtype: str = ""
    big_endian: bool = False
    skip: int = 0

    @classmethod
    def of(cls, path: Path) -> "Address":
        name = path.name
        said: dict[str, str] = {}
        while (choice := _CHOICE.search(name)) and choice.start():
            name = name[: choice.start()]
            said |= {key: text.lower() for key, text in choice.groupdict().items() if text}
        if not said:
            return cls(path)
        if not all(int(said.get(key, 1)) for key in ("series", "time")):
            raise VibError(f"{path}: series and time points count from 1. Choose a higher number.")
        return cls(
            path.with_name(name),
            int(said.get("series", 0)),
            int(said.get("time", 0)),
            tuple(map(int, said["shape"].split("x"))) if "shape" in said else (),
            said.get("dtype", ""),
            said.get("order") == "big",
            int(said.get("skip", 0)),
        )

    @property
    def time_index(self) -> int:
        return max(self.time - 1, 0)

    def series_index(self, count: int) -> int:
        """Until one is chosen, the first stands for the file."""
        if not count:
            raise VibError(f"{self.file} holds no image. Export it again.")
        if self.series > count:
            raise VibError(
                f"{self.file} has no series {self.series}, only {count}. Choose one that 'info' lists."
            )
        return max(self.series - 1, 0)


def file_of(path: Path) -> Path:
    return Address.of(path).file if "#" in path.name else path


def choosing(path: Path, *, series: int = 0, time: int = 0) -> Path:
    return path.with_name(path.name + f"#series{series}" * bool(series) + f"#time{time}" * bool(time))
