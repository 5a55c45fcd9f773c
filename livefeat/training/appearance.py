"""Fits an appearance network, in rounds of fresh faces and freshly mined non-faces."""

import cv2
import numpy as np
import torch

from livefeat.training import network as nets
from livefeat.training.augment import Augmenter, Jitter
from livefeat.training.context import Context, pack, unpack
from livefeat.training.fine import TRACKING
from livefeat.training.mining import misses, near_miss, odds_of_drawing, search_portrait, search_scene
from livefeat.vision.appearance import FACE, POINTS, Appearance
from livefeat.vision.face_space import APPEARANCE, FINE, halve
from livefeat.vision.geometry import compose, matrices
from livefeat.vision.landmarks import MIRRORED, POINT_COUNT, Array
from livefeat.vision.picture import Pyramid
from livefeat.vision.search import Atlas, find_candidates, place_pictures
from livefeat.vision.triplets import Triplets

QUICK: nets.Layout = ((4, 2, 16), (3, 2, 32), (3, 1, 48), (3, 2, 64), (3, 1, 160))
CAREFUL: nets.Layout = ((4, 2, 24), (3, 2, 40), (3, 1, 64), (3, 1, 80), (3, 1, 96), (3, 1, 192))

_MOVED = Jitter(shift=0.08, log_scale=0.06, degrees=6, skew=0.02)
_PROPOSED = Jitter(shift=0.14, log_scale=0.13, degrees=12, skew=0.08)
_FACES, _OTHERS = 192, 64
"""In a batch."""
_LEAST_VISIBLE = 3
_ROUND_FACES, _ROUND_SCENES, _ROUND_STEPS = 58_000, 1000, 1200
_HARD = 30_000
"""How many of the most face-like non-faces are carried from round to round."""


def _view(fine: Array) -> Array:
    return pack(APPEARANCE.normalise(halve(fine)))


def _draw_faces(augmenter: Augmenter, count: int) -> list[Array]:
    """Views, points, visibility and traits. The second half mirrors the first."""
    rows: list[tuple[Array, ...]] = []
    while len(rows) < count:
        jitter = augmenter.rng.choices((TRACKING, _MOVED, _PROPOSED), (5, 2.5, 2.5))[0]
        picture, *labels = augmenter.draw(augmenter.error(jitter))
        if labels[1].sum() >= _LEAST_VISIBLE:
            rows.append((_view(picture), *labels))
    views, points, visible, traits = map(np.array, zip(*rows, strict=True))
    return [
        np.concatenate((views, views[:, :, ::-1])),
        np.concatenate((points, points[:, MIRRORED] * (-1, 1)), dtype=np.float32),
        np.concatenate((visible, visible[:, MIRRORED])),
        np.concatenate((traits, traits * (-1, 1, 1)), dtype=np.float32),
    ]


def _mine(context: Context, augmenter: Augmenter, appearance: Appearance, scenes: int) -> Array:
    """Views of the triplet detector's wrong hypotheses, and of where the network would move the best of them."""
    topology = context.parts["topology"]
    triplets, found = Triplets(topology.mean, context.parts["prior"]), []

    def look(pyramid: Pyramid, registrations: Array) -> Array:
        pictures = (FINE.sample(pyramid, rows) for rows in registrations.tolist())
        grainy = augmenter.rng.random() < 0.5
        return np.array([_view(augmenter.camera(p.astype(np.float32)) if grainy else p) for p in pictures])

    def search(pyramid: Pyramid, atlas: Atlas, face: Array | None = None) -> None:
        places = atlas.places(*atlas.peaks(context.parts["coarse"], -np.inf, 10)[:2])
        if not places:
            return
        hypotheses = triplets.propose(find_candidates(context.parts["place"], place_pictures(pyramid, places)))
        registrations = compose(matrices(places), hypotheses.maps)[np.argsort(-hypotheses.evidence)[:7]]
        for kept in (3, 1, 0):
            if face is not None:
                registrations = registrations[misses(registrations, topology.mean, face)]
            if not len(registrations):
                return
            found.append(look(pyramid, registrations))
            if kept:
                verdicts = appearance.judge(unpack(found[-1]))
                best = np.argsort(-verdicts[:, FACE])[:kept]
                corrections = topology.register(verdicts[best][:, POINTS].reshape(-1, POINT_COUNT, 2))
                registrations = compose(registrations[best], corrections)

    for _ in range(scenes):
        search(*search_scene(augmenter))
        search(*search_portrait(augmenter))
        found.append(np.array([_view(near_miss(augmenter)) for _ in range(4)]))
        found.append(_view(cv2.convertScaleAbs(augmenter.covers.texture(FINE.side)))[None])
    return np.concatenate(found)


def fit_appearance(context: Context, layout: nets.Layout, rounds: int) -> Appearance:
    augmenter = context.augmenter()
    rng, network = augmenter.arrays, nets.appearance_network(layout, context.parts["topology"].mean)
    optimiser = nets.Optimiser(network)
    rounds = context.scaled(rounds, 2)
    size = min(context.effort * 20, 1.0)
    steps = max(round(_ROUND_STEPS * size), 1)
    hard = np.empty((0, APPEARANCE.side, APPEARANCE.side), np.int8)
    for turn in range(rounds):
        views, *labels = _draw_faces(augmenter, max(round(_ROUND_FACES * size), _FACES))
        appearance = network.export()
        others = np.concatenate((hard, _mine(context, augmenter, appearance, max(round(_ROUND_SCENES * size), 5))))
        scores, odds = odds_of_drawing(appearance, others)
        hard = others[np.argsort(-scores)[:_HARD]]
        drawn = rng.choice(len(others), (steps, _OTHERS), p=odds)
        order = np.resize(rng.permutation(len(views)), steps * _FACES).reshape(steps, _FACES)
        for step in context.steps(steps, turn / rounds, (turn + 1) / rounds):
            non_faces = others[drawn[step]]
            non_faces[::2] = non_faces[::2, :, ::-1]
            verdicts = network(torch.from_numpy(unpack(np.concatenate((views[order[step]], non_faces)))))
            loss = nets.loss(verdicts, *(torch.from_numpy(label[order[step]]) for label in labels))
            optimiser.step(loss, (turn * steps + step) / (rounds * steps))
    return network.export()
