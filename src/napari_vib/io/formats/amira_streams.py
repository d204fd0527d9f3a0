"""An Amira file's head and data streams, whatever they stand for."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from ...errors import VibError
from ...numerics.jit import kernel
from ..header import micrometres, require_bytes
from ..planes import Inflating
from .amira_text import Block, parse

TYPES = {
    "byte": "u1",
    "sbyte": "i1",
    "ushort": "u2",
    "short": "i2",
    "uint": "u4",
    "int": "i4",
    "float": "f4",
    "double": "f8",
}
_UNITS_IN_UTF8 = {"\xc3\x85": "å", "\xc2\xb5m": "um"}  # as they look in Latin-1
_LONGEST_HEAD, _PIECE = 2**25, 2**20
_FIRST_LINE = re.compile(
    r"#\s*(AmiraMesh|Avizo|HyperMesh)\b.*?(ASCII|BINARY)(-LITTLE-ENDIAN)?", re.IGNORECASE
)
_MARKER = re.compile(rb"[\r\n]@(\d{1,6})[ \t]*(\r?\n|\Z)")
_DEFINE = re.compile(r"^[ \t]*(?:define[ \t]+|n)(\w+)((?:[ \t]+\d+)+)[ \t\r]*$", re.MULTILINE | re.ASCII)
_STREAM = re.compile(
    r"^[ \t]*(\w+)\s*\{\s*(\w+)(?:\s*\[(\d+)\])?\s+([^\s}]+)\s*\}"  # Lattice { byte[2] Data }
    r"[ \t=]*@(\d+)(?:\s*\(\s*(\w+)\s*,\s*(\d+)\s*\))?",  # @1(HxZip,1234)
    re.MULTILINE | re.ASCII,
)


@dataclass(frozen=True)
class Stream:
    """`shape` is that of what it is `on`, such as the lattice, from the fastest axis to the slowest."""

    on: str
    name: str
    shape: tuple[int, ...]
    components: int
    dtype: np.dtype
    encoding: str
    packed_bytes: int

    @property
    def plain_bytes(self) -> int:
        return math.prod(self.shape) * self.components * self.dtype.itemsize


@dataclass(frozen=True)
class AmiraFile:
    path: Path
    root: Block
    streams: dict[int, Stream]
    head_bytes: int

    @classmethod
    def open(cls, path: Path) -> "AmiraFile":
        head = b""
        with path.open("rb") as file:
            while not (marker := _MARKER.search(head)) and (piece := file.read(max(len(head), 2**16))):
                head += piece
                if len(head) > _LONGEST_HEAD or not _FIRST_LINE.match(head[:200].decode("latin-1")):
                    raise ValueError("it does not begin like an Amira file")
        text = head[: marker.start() if marker else None].decode("latin-1")
        first: Any = _FIRST_LINE.match(text)
        shapes = {name: tuple(map(int, numbers.split())) for name, numbers in _DEFINE.findall(text)}
        streams = {}
        for on, kind, components, name, number, encoding, length in _STREAM.findall(text):
            if kind not in TYPES or encoding not in ("", "HxZip", "HxByteRLE"):
                unknown = encoding if kind in TYPES else kind
                raise VibError(
                    f"{path} holds data as '{unknown}', which is not read. Save it again in Amira as binary."
                )
            streams[int(number)] = Stream(
                on,
                name,
                shapes[on],
                int(components or 1),
                np.dtype(("<" if first[3] else ">") + TYPES[kind]),
                "ascii" if first[2].upper() == "ASCII" else encoding,
                int(length or 0),
            )
        return cls(path, parse(text), streams, len(text))

    @property
    def parameters(self) -> Block:
        return self.root.child("Parameters")

    def landmark_sets(self) -> Iterator[np.ndarray]:
        """Each (n, 3), as z, y, x in µm."""
        for stream in (one for one in self.streams.values() if one.on == "Markers" and one.components == 3):
            with self.path.open("rb") as file:
                numbers = np.frombuffer(self.values(file, stream).read(stream.plain_bytes), stream.dtype)
            yield numbers.reshape(*stream.shape, 3)[:, ::-1].astype(float) * self.unit

    @property
    def unit(self) -> float:
        """In µm."""
        unit = re.sub(r".*\[(.*)\]", r"\1", self.parameters.child("Units").text("Coordinates"))
        return micrometres(_UNITS_IN_UTF8.get(unit, unit), self.path)

    def require_data(self, stream: Stream) -> None:
        """Refuse a file too short for it, before memory is taken."""
        count = stream.plain_bytes // stream.dtype.itemsize
        least = {"": stream.plain_bytes, "ascii": 2 * count - 1, "HxZip": stream.plain_bytes // 1032}
        needed = max(stream.packed_bytes, least.get(stream.encoding, 2 * stream.plain_bytes // 127))
        require_bytes(self.path, self.head_bytes + needed)

    def values(self, file: BinaryIO, stream: Stream) -> Any:
        """Something to `read` its plain bytes from."""
        self.require_data(stream)
        position = self.head_bytes
        while True:
            file.seek(position)
            if not (marker := _MARKER.search(b"\n" + (piece := file.read(2**16)))) or not marker[2]:
                if len(piece) < 2**16:
                    raise EOFError("its data are missing")
                position += len(piece) - 32
                continue
            here, position = self.streams[int(marker[1])], position + marker.end() - 1
            if here is stream:
                break
            position += 0 if here.encoding == "ascii" else here.packed_bytes or here.plain_bytes
        file.seek(position)
        if stream.encoding in ("", "HxZip"):
            return Inflating(file) if stream.encoding else file
        return _Decoded(_numbers(file, stream.dtype) if stream.encoding == "ascii" else _runs(file, stream))


class _Decoded:
    def __init__(self, pieces: Iterator[bytes]) -> None:
        self._pieces, self._rest = pieces, memoryview(b"")

    def read(self, size: int) -> bytes:
        parts = []
        while size > len(self._rest) and (piece := next(self._pieces, None)) is not None:
            parts.append(self._rest)
            size, self._rest = size - len(self._rest), memoryview(piece)
        parts, self._rest = [*parts, self._rest[:size]], self._rest[size:]
        return b"".join(parts)


def _numbers(file: BinaryIO, dtype: np.dtype) -> Iterator[bytes]:
    rest, ended = b"", False
    while not ended:
        text, next_stream, _ = (rest + (piece := file.read(_PIECE // 16))).partition(b"@")
        words, ended = text.split(), bool(next_stream) or not piece
        rest = words.pop() if words and not ended and not text[-1:].isspace() else b""
        numbers = np.array(words, float)
        if dtype.kind != "f" and not np.all(
            (np.iinfo(dtype).min <= numbers) & (numbers <= np.iinfo(dtype).max)
        ):
            raise ValueError(f"a number is too large for {dtype.name}")
        yield numbers.astype(dtype).tobytes()


def _runs(file: BinaryIO, stream: Stream) -> Iterator[bytes]:
    packed, start, out = (
        np.frombuffer(file.read(stream.packed_bytes), np.uint8),
        0,
        np.empty(_PIECE, np.uint8),
    )
    while True:
        start, filled = _unpack_runs(packed, start, out)
        if not filled:
            return
        yield out[:filled].tobytes()


@kernel
def _unpack_runs(packed: np.ndarray, start: int, out: np.ndarray) -> tuple[int, int]:
    """A control byte up to 127 repeats the next byte; a higher one starts that less 128 plain bytes."""
    filled = 0
    while start + 1 < len(packed) and filled + 127 <= len(out):
        count, plain = packed[start] & 127, packed[start] > 127
        if count == 0 or (plain and start + 1 + count > len(packed)):
            break
        for step in range(count):
            out[filled + step] = packed[start + 1 + step * plain]
        start, filled = start + 1 + (count if plain else 1), filled + count
    return start, filled


def pack_runs(plane: np.ndarray) -> bytes:
    out = np.empty(2 * plane.size, np.uint8)
    return out[: _pack_runs(np.ascontiguousarray(plane).ravel(), out)].tobytes()


@kernel
def _pack_runs(values: np.ndarray, out: np.ndarray) -> int:
    start, filled = 0, 0
    while start < len(values):
        stop = start + 1
        while stop < min(start + 127, len(values)) and values[stop] == values[start]:
            stop += 1
        out[filled], out[filled + 1] = stop - start, values[start]
        start, filled = stop, filled + 2
    return filled
