"""ANTsPy, for the peers' Python: `labels OUT` or `template OUT` on the mice, or `apply OUT OWN TEMPLATE`."""

import sys
import time
from pathlib import Path

import ants
import numpy as np

MICE = Path(__file__).resolve().parents[2] / "shared" / "data" / "mouse_mri"


def mouse(number):
    return [ants.image_read(str(MICE / f"brain{number}{part}.nii.gz")) for part in ("", "_labels")]


def guided_by_labels(out):
    """Mouse 2's labels on mouse 1."""
    (fixed, fixed_labels), (moving, moving_labels), start = mouse(1), mouse(2), time.perf_counter()
    found = ants.label_image_registration(
        [fixed_labels],
        [moving_labels],
        fixed_intensity_images=fixed,
        moving_intensity_images=moving,
        initial_transforms="affine",
        type_of_deformable_transform="antsRegistrationSyNQuick[so]",
    )
    seconds = time.perf_counter() - start
    carried = ants.apply_transforms(fixed, moving_labels, found["fwdtransforms"], "genericLabel")
    ants.image_write(carried, str(out / "ants2_labels.nii.gz"))
    return seconds


def standard(out):
    """Each mouse's labels in the template. Registering them to it is not timed."""
    mice, start = [mouse(number) for number in range(1, 6)], time.perf_counter()
    template = ants.build_template(image_list=[image for image, _ in mice])
    seconds = time.perf_counter() - start
    for number, (image, labels) in enumerate(mice, 1):
        found = ants.registration(template, image, "SyN")
        carried = ants.apply_transforms(template, labels, found["fwdtransforms"], "genericLabel")
        ants.image_write(carried, str(out / f"standard{number}_labels.nii.gz"))
    return seconds


def apply(out, own, template):
    """Which of the specimen's voxels each of the template's comes from."""
    moving, fixed = ants.image_read(own), ants.image_read(template)
    ramps = (moving.new_image_like(ramp) for ramp in np.indices(moving.shape, np.float32)[::-1])
    carried = [ants.apply_transforms(fixed, ramp, [str(out / "warp.nii.gz")]).numpy().T for ramp in ramps]
    np.save(out / "indices.npy", carried)


if __name__ == "__main__":
    job = {"labels": guided_by_labels, "template": standard, "apply": apply}[sys.argv[1]]
    if seconds := job(Path(sys.argv[2]), *sys.argv[3:]):
        print("seconds", seconds)
