"""What the benchmarks share: specimens, timed commands, the peers, and Dice."""

import os
import re
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

import napari_vib as vib

SHARED = Path(__file__).resolve().parents[2] / "shared"
MICE = SHARED / "data" / "mouse_mri"


class Case(NamedTuple):
    name: str
    stack: Path
    truth: Path
    template: Path
    template_labels: Path


class Cost(NamedTuple):
    seconds: float
    gigabytes: float


def specimens(work, size="small", seeds=(1,), any_pose=False, kinds=("whole", "central")):
    """A whole and a central fly brain for each seed. They are made once, and kept in `work`."""
    folder = work / f"{size}{'-any-pose' * any_pose}"
    if missing := [
        seed for seed in seeds if not (folder / "truth" / f"{kinds[-1]}{seed}_points.csv").exists()
    ]:
        tool = [
            sys.executable,
            SHARED / "tools" / "make_specimens.py",
            folder,
            "--size",
            size,
            "--kind",
            *kinds,
        ]
        subprocess.run([*tool, *["--any-pose"] * any_pose, "--seeds", *map(str, missing)], check=True)
    template = folder / "template.nrrd", folder / "template_labels.nrrd"
    names = [f"{kind}{seed}" for seed in seeds for kind in kinds]
    return [
        Case(name, folder / "images" / f"{name}.tif", folder / "truth" / f"{name}.nrrd", *template)
        for name in names
    ]


def point_pairs(case):
    """True counterparts (z, y, x), in the specimen and in the template."""
    pairs = np.loadtxt(case.truth.with_name(f"{case.name}_points.csv"), delimiter=",", skiprows=1)
    return pairs[:, 2::-1], pairs[:, :2:-1]


def real_fly():
    """R10E08's stain at full size, and the atlas whose labels fit it."""
    sys.path.insert(0, str(SHARED / "tools"))
    from make_specimens import flylight_channel

    folder = SHARED / "data" / "jrc2018u"
    labels = vib.read_labels(folder / "labels.nrrd", names=vib.read_names(folder / "neuropils.csv"))
    return vib.Stack(flylight_channel(3), labels.grid), labels


def mouse(number):
    return MICE / f"brain{number}.nii.gz", MICE / f"brain{number}_labels.nii.gz"


def mice():
    return [Case(f"mouse {number}", *mouse(number), *mouse(1)) for number in range(2, 6)]


def lobe(work, name):
    """A real antennal lobe and its labels: `left` or `right`, perhaps with `_binned`."""
    folder = work / "lobes"
    if not (folder / "right_binned_labels.nrrd").exists():
        subprocess.run([sys.executable, SHARED / "tools" / "get_lobes.py", folder], check=True)
    return folder / f"{name}.nrrd", folder / f"{name}_labels.nrrd"


def lobes(work):
    """Each from the other, binned and at full resolution."""
    return [
        Case(f"{own}{size}", *lobe(work, own + size), *lobe(work, other + size))
        for size in ("_binned", "")
        for own, other in (("left", "right"), ("right", "left"))
    ]


def command(*words):
    """The whole command's time, from starting Python to its exit, and its peak memory (Linux and macOS)."""
    # A small process starts it: a child's peak counts the memory of the process that it was forked from.
    starter = (
        "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True, stdout=s.DEVNULL); "
    )
    starter += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    start = time.perf_counter()
    peak = subprocess.check_output(
        [sys.executable, "-c", starter, sys.executable, "-m", "napari_vib", *map(str, words)]
    )
    return Cost(time.perf_counter() - start, int(peak) * (1 if sys.platform == "darwin" else 1024) / 1e9)


def peers_python():
    """An environment with the dependencies that `peers.py` lists."""
    return os.environ.get("PEERS_PYTHON", sys.executable)


def peer(name, case):
    """Seconds, without its imports, and Dice."""
    words = [
        case.truth,
        "--peer",
        name,
        "--stack",
        case.stack,
        "--template",
        case.template,
        case.template_labels,
    ]
    output = subprocess.check_output([peers_python(), SHARED / "tools" / "peers.py", *words], text=True)
    return tuple(map(float, re.search(r"seconds (\S+) dice (\S+)", output).groups()))


def dice(found, truth):
    """The mean over the truth's labels, of two arrays or files."""
    found, truth = (vib.read_labels(one).data if isinstance(one, Path) else one for one in (found, truth))
    inside = (found > 0) | (truth > 0)
    found, truth = found[inside].astype(int), truth[inside].astype(int)
    size = max(found.max(), truth.max()) + 1
    in_found, in_truth, in_both = (
        np.bincount(a, minlength=size)[1:] for a in (found, truth, truth[found == truth])
    )
    return float(np.mean(2 * in_both[in_truth > 0] / (in_found + in_truth)[in_truth > 0]))


def timed(work, *arguments, **options):
    """The result, and the seconds that it took."""
    start = time.perf_counter()
    return work(*arguments, **options), time.perf_counter() - start


def show(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
