"""The last stage: puts the parts together, and fits every threshold to a stated error rate on held-out data."""

from dataclasses import fields, replace
from itertools import pairwise

import numpy as np

from livefeat.model_file import encode_model, load_model
from livefeat.training.acceptance import calibrate_search
from livefeat.training.appearance import draw_faces
from livefeat.training.augment import RANKED, TRACKED, Augmenter, Jitter, shrink
from livefeat.training.context import Context, Weights
from livefeat.training.trust import fit_trust
from livefeat.vision.face_space import APPEARANCE, view_contrast, view_difference
from livefeat.vision.landmarks import Array
from livefeat.vision.model import verdict as v
from livefeat.vision.model.detectors import Detectors
from livefeat.vision.model.network import Network
from livefeat.vision.model.parts import Model
from livefeat.vision.model.prior import TransformPrior
from livefeat.vision.model.thresholds import LogisticRegression, Signs, Thresholds
from livefeat.vision.model.topology import LandmarkModel

GIVEN_UP = 0.015
"""The share of roughly placed faces that may be dropped at a first look."""
GHOSTS = 0.002
"""The share of wholly covered faces that either network may keep."""
DOUBLED = 0.06
"""The share of clean faces that the quick network may hand on as possible double exposures."""
FALSE_BLENDS = {"blended": 0.002, "unblended": 0.03}
UNNOTICED_CHANGES = 0.002
FALSE_MATCHES = {"same_person": 2e-4, "same_place": 0.01, "same_enrollment": 0.01, "stranger": 0.3}
"""The share of pairs of strangers over each bar."""
_SAME_BY_EMBEDDING = 0.45


def calibrate(context: Context) -> Weights:
    """The model file, as bytes."""
    model = assemble(context)
    augmenter, count = context.augmenter(validation=True, plain=0.7), context.scaled(4000, 200)
    bars = _appearance_bars(model, augmenter, count) | _person_bars(model, augmenter)
    context.report(0.3)
    model = calibrate_search(context, replace(model, thresholds=replace(model.thresholds, **bars)))
    return {"model": np.frombuffer(encode_model(model), np.uint8)}


def assemble(context: Context) -> Model:
    """With thresholds that let everything pass. What the labels could not teach is the bundled model's."""
    shape, networks = (
        context.fitted["shape"],
        {name: Network(graph) for name, graph in context.fitted["graphs"].items()},
    )
    fine, light = (Detectors(**context.fitted[name]) for name in ("fine", "light"))
    if "descriptor" not in networks:
        networks["descriptor"] = load_model().descriptor
    if "modes" in shape:
        landmarks = LandmarkModel(shape["regression"], shape["modes"])
    else:
        landmarks = replace(borrowed := load_model().landmarks, modes=0 * borrowed.modes)
    return Model(
        topology=context.topology,
        landmarks=landmarks,
        prior=TransformPrior(shape["spread"], shape["regions"]),
        fine=fine,
        fine_trust=fit_trust(context, fine, networks["careful"], tolerance=1.08),
        light=light,
        light_trust=fit_trust(context, light, networks["quick"], tolerance=1.02),
        screening=LogisticRegression(np.zeros(2), 0.0),
        acceptance=LogisticRegression(np.array([sign == "face_odds" for sign in Signs._fields]), 0.0),
        thresholds=replace(Thresholds(*[-np.inf] * len(fields(Thresholds))), scout_bias=0.0),
        **networks,
    )


def _views(augmenter: Augmenter, rows: list[int], jitter: Jitter, cover: float, whole: bool = False) -> Array:
    samples = (augmenter.face(row, augmenter.error(jitter), cover=cover, whole=whole) for row in rows)
    return np.array([shrink(sample.picture, APPEARANCE.side) for sample in samples])


def _appearance_bars(model: Model, augmenter: Augmenter, count: int) -> dict[str, float]:
    def judged(network: Network, views: Array) -> Array:
        return np.concatenate([network(batch) for batch in np.array_split(views, 50)])

    rows = augmenter.rows(count)
    tracked = draw_faces(augmenter, count // 2, shares=(1, 0, 0, 0))[0]
    verdicts, covered = judged(model.careful, tracked), _views(augmenter, rows, TRACKED, 0, whole=True)
    proposed = judged(model.careful, _views(augmenter, rows, RANKED, 0.05))
    # Two people in one shot share its exposure.
    levelled = (tracked - tracked.mean(axis=(1, 2), keepdims=True)).astype(np.float32)
    levelled *= 40 / np.array([view_contrast(view) for view in levelled], np.float32)[:, None, None]
    changes = [view_difference(first, second) / 40 for first, second in pairwise(levelled)]
    return {
        "hopeless": np.quantile(proposed[:, v.FACE], GIVEN_UP),
        "kept": (kept := np.quantile(judged(model.careful, covered)[:, v.FACE], 1 - GHOSTS)),
        "sure": max(np.quantile(judged(model.quick, covered)[:, v.FACE], 1 - GHOSTS / 2), kept),
        "doubled": np.quantile(judged(model.quick, tracked)[:, v.BLENDED], 1 - DOUBLED),
        "changed": np.quantile(changes, UNNOTICED_CHANGES),
    } | {name: np.quantile(verdicts[:, v.BLENDED], 1 - rate) for name, rate in FALSE_BLENDS.items()}


def _person_bars(model: Model, augmenter: Augmenter) -> dict[str, float]:
    """Over all pairs of held-out people, each described from three views as a track would be."""
    faces = augmenter.faces
    if not faces.embeddings.size:
        return {name: getattr(load_model().thresholds, name) for name in FALSE_MATCHES}
    rows = np.unique(faces.embeddings, axis=0, return_index=True)[1][:3000]
    totals = sum(model.descriptor(_views(augmenter, rows.tolist(), TRACKED, 0)) for _ in range(3))
    directions, embeddings = totals / np.linalg.norm(totals, axis=1, keepdims=True), faces.embeddings[rows]
    strangers = np.triu(embeddings @ embeddings.T < _SAME_BY_EMBEDDING, 1)
    cosines = (directions @ directions.T)[strangers] if strangers.any() else np.ones(1)
    return {name: np.quantile(cosines, 1 - rate) for name, rate in FALSE_MATCHES.items()}
