import numpy as np
import pytest
from helpers import SHARED, needs_shared

import napari_vib as vib

ALLEN = SHARED / "data" / "allen_nissl"
pytestmark = needs_shared


def test_two_real_sections_are_placed_as_far_apart_as_they_were_cut():
    labels = vib.fold(vib.read_labels(ALLEN / "annotation_100um.nrrd"), ALLEN / "allen_ontology.csv")
    atlas, files = vib.read_stack(ALLEN / "nissl_100um.nrrd"), ("section_0256.jpg", "section_0406.jpg")
    first, second = (
        vib.place_section(vib.read_stack(ALLEN / "real_sections" / name), atlas, labels) for name in files
    )
    assert second.slice - first.slice == pytest.approx(30, abs=4) and len(labels.neuropils) == 5


def test_the_bees_glomeruli_darken_after_the_odour():
    traces = vib.find_glomeruli(vib.read_movie(SHARED / "data" / "calcium" / "bee_dbb12AA.tif")).traces
    assert np.sum(traces[35:45].mean(axis=0) < -0.03) >= 2 and np.abs(traces[:10]).max() < 0.01
