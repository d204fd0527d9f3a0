"""ANTsPy on the mice, for the peers' Python: `labels OUT` or `template OUT`. It prints its seconds."""

import sys
import time
from pathlib import Path

import ants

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


if __name__ == "__main__":
    print("seconds", {"labels": guided_by_labels, "template": standard}[sys.argv[1]](Path(sys.argv[2])))
