"""The name of every file in a study's folder."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

_RESERVED = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)  # on Windows


def file_name(name: str) -> str:
    """A name that any system takes and that leads out of no folder. Different names stay different."""
    safe = re.sub(r"[^\w .+-]|^[ .]|[ .]$", "_", name)[:48]
    if safe == name and not _RESERVED.fullmatch(name):
        return name
    return f"{safe.replace('.', '_')}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"


@dataclass(frozen=True)
class Layout:
    folder: Path

    @property
    def study_file(self) -> Path:
        return self.folder / "study.toml"

    def own_labels(self, brain: str) -> Path:
        """The user's work. No step ever replaces it."""
        return self.folder / "labels" / f"{file_name(brain)}.nrrd"

    def template_labels(self, stem: str) -> Path:
        """The user's changes to the labels of a template that is none of the brains."""
        return self.folder / "labels" / "template" / f"{file_name(stem)}.nrrd"

    def mask(self, brain: str) -> Path:
        """What the scissors have cut away."""
        return self.folder / "masks" / f"{file_name(brain)}.nrrd"

    @property
    def results(self) -> Path:
        return self.folder / "results"

    def automatic_labels(self, brain: str) -> Path:
        return self.results / "labels" / f"{file_name(brain)}.nrrd"

    def doubt(self, brain: str) -> Path:
        return self.results / "doubt" / f"{file_name(brain)}.nrrd"

    def transform(self, brain: str, method: str) -> Path:
        return self.results / "transforms" / method / f"{file_name(brain)}.npz"

    def average(self, channel: int) -> Path:
        return self.results / f"average_ch{channel}.nrrd"

    @property
    def volumes(self) -> Path:
        return self.results / "volumes.csv"

    @property
    def report(self) -> Path:
        return self.results / "report.html"

    @property
    def records(self) -> Path:
        """What was computed from what. Without it, everything is computed again."""
        return self.folder / "records"

    def record(self, task: str, brain: str | None) -> Path:
        return self.records / (f"{task}.json" if brain is None else f"{task}/{file_name(brain)}.json")

    def measurements(self, brain: str | None) -> Path:
        """One brain's part of the table and the report, or the average's."""
        return self.record("parts", brain)

    @property
    def digests(self) -> Path:
        return self.records / "digests.json"

    def lock(self, purpose: str) -> Path:
        return self.records / f"{purpose}.lock"
