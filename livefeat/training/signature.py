"""Fits the signature's projection. The photos name nobody, so two drawings of one photo stand for one person."""

import numpy as np
from scipy.linalg import eigh

from livefeat.training.context import Context
from livefeat.training.fine import TRACKING
from livefeat.vision.face_space import APPEARANCE, halve
from livefeat.vision.signature import PART_OF_POINT, Signature, alignment, cut_parts

_DIMENSIONS = 48
_POSE_WEIGHT = 6.0
"""How much more the variation that pose and expression explain counts against a direction than its size says."""


def fit_signature(context: Context) -> dict[str, Signature]:
    augmenter, solver = context.augmenter(), alignment(context.parts["topology"].mean)
    parts, shapes, hidden = [], [], []
    for step in context.steps(context.scaled(24_000, 600), 0, 0.9):
        for cover in (0, 0.5):
            error = augmenter.error(TRACKING)
            sample = augmenter.draw(error, cover=cover, index=step % len(augmenter.images))
            shape = sample.points + augmenter.arrays.normal(0, 0.025, sample.points.shape)
            parts.append(cut_parts(APPEARANCE.normalise(halve(sample.picture)), shape, solver)[:, 0])
            shapes.append((*sample.points.ravel(), *np.nan_to_num(sample.traits)))
            hidden.append([(~sample.visible[part == PART_OF_POINT]).any() for part in range(3)])
    pictures, causes = np.array(parts, np.float64).swapaxes(0, 1), np.array(shapes) - np.mean(shapes, axis=0)
    mean = pictures[:, ::2].mean(axis=1, keepdims=True)

    projections = []
    for part, covered in zip(pictures - mean, np.array(hidden)[1::2].T, strict=True):
        posed = causes[::2] @ np.linalg.lstsq(causes[::2], part[::2])[0]
        total = np.cov(part[::2].T) + 1e-3 * np.eye(part.shape[1])
        # A cover beside a part, like light and noise, is variation within one person.
        within = (
            np.cov((part[::2] - part[1::2])[~covered].T) / 2
            + _POSE_WEIGHT * np.cov(posed.T)
            + 0.03 * np.eye(len(total))
        )
        directions = eigh(total, within)[1][:, -_DIMENSIONS:]
        projections.append(directions / np.sqrt(np.diag(directions.T @ total @ directions)))
    return {"signature": Signature(solver, mean.astype(np.float32), np.array(projections, np.float32))}
