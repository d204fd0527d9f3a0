"""Fits the weights in segmentation/doubt.py, on brains that no benchmark scores doubt on, and prints them."""

import sys
from pathlib import Path

import numpy as np
from harness import mice, specimens
from labelling import atlas_of, is_wrong

import napari_vib as vib
from napari_vib.segmentation.doubt import cues, outline_voxels

WRONG_SHARE, RIDGE = 0.1, 3e-4  # wrong voxels are rare; each brain's count for this much

if __name__ == "__main__":
    rows, answers, weights = [], [], []
    for case in (*specimens(Path(sys.argv[1]), seeds=(2, 3)), *mice()[:2]):
        result = vib.segment(vib.read_stack(case.stack), atlas_of(case))
        voxels = outline_voxels(result.labels.data)
        found, wrong = cues(result.labels, voxels, result._fit), is_wrong(result.labels, voxels, case)
        rows.append(np.c_[np.transpose(list(found.values())), np.ones(len(voxels))])
        answers.append(wrong)
        weights.append(np.where(wrong, WRONG_SHARE / wrong.sum(), 1 / (~wrong).sum()))
    x, y, c = np.vstack(rows), np.concatenate(answers), np.concatenate(weights)
    w = np.zeros(x.shape[1])
    for _ in range(10):
        p = 1 / (1 + np.exp(-x @ w))
        w += np.linalg.solve(
            x.T * (c * p * (1 - p)) @ x + RIDGE * np.eye(len(w)), x.T @ (c * (y - p)) - RIDGE * w
        )
    print("WEIGHTS =", dict(zip(found, w.round(2).tolist(), strict=False)), f"\nOFFSET = {w[-1]:.2f}")
