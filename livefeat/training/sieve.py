"""Fits the sieve, the tiny network that ranks the coarse detectors' peaks."""

import numpy as np
import torch
from torch.nn.functional import softplus

from livefeat.training import network as nets
from livefeat.training.coarse import draw_faces
from livefeat.training.context import Context, pack, unpack
from livefeat.training.mining import misses, odds_of_drawing, search_portrait, search_scene
from livefeat.vision.appearance import FACE, Appearance
from livefeat.vision.geometry import matrices

_LAYOUT: nets.Layout = ((4, 2, 16), (3, 1, 16), (4, 1, 64))
_FACES, _OTHERS = 192, 320
"""In a batch."""
_ROUNDS = 6


def fit_sieve(context: Context) -> dict[str, Appearance]:
    augmenter, coarse, mean = context.augmenter(), context.parts["coarse"], context.parts["topology"].mean
    rng = augmenter.arrays
    faces, _ = draw_faces(context, augmenter, context.scaled(400_000, 400), slack=1.4, cover=0.3)
    found = []
    for _ in context.steps(context.scaled(16_000, 20), 0.4, 0.5):
        atlas = search_scene(augmenter)[1]
        found.append(pack(atlas.views(*atlas.peaks(coarse, -np.inf, 80)[:2])))
        _, atlas, face = search_portrait(augmenter)
        rows, columns, _ = atlas.peaks(coarse, -np.inf, 20)
        found.append(pack(atlas.views(rows, columns)[misses(matrices(atlas.places(rows, columns)), mean, face)]))
    others = np.concatenate(found)

    network = nets.Network(_LAYOUT, centre=torch.zeros(1), size=torch.full((1,), 2.0))
    optimiser, steps = nets.Optimiser(network), context.scaled(2000, 40)
    for turn in context.steps(_ROUNDS, 0.5, 1):
        odds = odds_of_drawing(network.export(), others)[1]
        for step, drawn in enumerate(rng.choice(len(others), (steps, _OTHERS), p=odds)):
            batch = np.concatenate((faces[rng.integers(len(faces), size=_FACES)], others[drawn]))
            batch[::2] = batch[::2, :, ::-1]
            scores = network(torch.from_numpy(unpack(batch)))[:, FACE]
            loss = (softplus(-scores[:_FACES]).sum() + softplus(scores[_FACES:]).sum()) / 100
            optimiser.step(loss, (turn * steps + step) / (_ROUNDS * steps))
    return {"sieve": network.export()}
