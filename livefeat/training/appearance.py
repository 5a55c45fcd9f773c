"""Fits an appearance network, in rounds of fresh faces and freshly mined non-faces."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from torch.nn.functional import softplus

from livefeat.training.augment import MOVED, PROPOSED, RANKED, TRACKED, Augmenter, Targets, shrink
from livefeat.training.context import Context, Weights
from livefeat.training.layers import Conv, LocalContrast, Optimiser, Trunk, weights_of
from livefeat.training.mining import Clutter, Spot, near_miss
from livefeat.training.tiles import box_registrations
from livefeat.vision import landmarks as lm
from livefeat.vision.face_space import APPEARANCE
from livefeat.vision.landmarks import Array
from livefeat.vision.model import verdict as v


class Design(NamedTuple):
    layout: tuple[Conv, ...]
    dense: int
    rounds: int
    uses: int
    """How often each drawn face is learnt from, and its mirror image too."""
    shares: tuple[float, ...]
    """Of the faces that are registered as each of `_JITTERS`."""
    blinks: float
    """What a shut eye weighs against an open one. Blinks are for the quick network to see."""


QUICK = Design(
    (Conv(4, 2, 16), Conv(3, 2, 32), Conv(3, 2, 64), Conv(3, 1, 64), Conv(3, 2, 96)),
    192,
    22,
    2,
    (0.66, 0.24, 0.1, 0),
    3,
)
CAREFUL = Design(
    (Conv(4, 2, 32), Conv(3, 2, 48), Conv(3, 1, 48), Conv(3, 2, 96), Conv(3, 1, 96), Conv(3, 2, 128)),
    320,
    50,
    1,
    (0.44, 0.16, 0.2, 0.2),
    1,
)

_JITTERS = TRACKED, MOVED, PROPOSED, RANKED
_FACES, _BOXED, _BLENDS, _OTHERS = 176, 12, 10, 58
"""In a batch: labelled faces, faces known only by their box, double exposures, and non-faces."""
_ROUND_FACES, _ROUND_SPOTS, _HARD = 44_000, 9000, 20_000
_SHUT = 0.11
_MISLABELLED = 8.0
"""Log odds over which a mined non-face is more likely a person whom the labels missed."""


class AppearanceNetwork(nn.Module):
    def __init__(self, design: Design, mean: Array) -> None:
        super().__init__()
        self.contrast = LocalContrast(APPEARANCE.side, 4.5)
        self.trunk = Trunk(design.layout, APPEARANCE.side, design.dense)
        self.head = nn.Linear(design.dense, v.LENGTH)
        nn.init.zeros_(self.head.weight)
        # Each output's usual value and spread, so that the head works on numbers near one.
        self.centre, self.size = torch.zeros(v.LENGTH), torch.ones(v.LENGTH)
        self.centre[v.POINTS], self.size[v.POINTS] = torch.tensor(mean.ravel()), 0.1
        self.centre[v.LOG_ERROR], self.size[v.LOG_ERROR] = -3, 0.5
        self.centre[v.OPENNESS], self.size[v.OPENNESS] = 0.25, 0.05
        self.size[[v.YAW, v.PITCH]], self.size[v.FACE], self.size[v.MODES] = 10, 2, 0.4

    def forward(self, views: Tensor) -> Tensor:
        """APPEARANCE views (n, side, side) -> verdicts."""
        return self.head(self.trunk(self.contrast(views[:, None].float()))) * self.size + self.centre


def _view(fine: Array) -> Array:
    return shrink(fine, APPEARANCE.side)


def _distances(first: Tensor, second: Tensor) -> Tensor:
    return ((first.view(second.shape) - second).square().sum(dim=2) + 1e-6).sqrt()


def _describing_loss(verdicts: Tensor, targets: Targets, shape: Weights, blinks: float) -> Tensor:
    """For faces with labels. What the labels lack, or the picture hides, costs nothing."""
    points, landmarks, visible, pose, openness, spread = map(torch.from_numpy, targets)
    errors, log_expected = _distances(verdicts[:, v.POINTS], points), verdicts[:, v.LOG_ERROR]
    # Each error counts against what is to be expected, so that hard pictures do not cost the easy ones their precision.
    tolerance = log_expected.detach().exp() + 0.005 + 0.4 * spread[:, None]
    loss = 2.5 * (errors / tolerance).mean() + 0.2 * (errors.detach() * (-log_expected).exp() + log_expected).mean()
    loss += 2 * cross_entropy(verdicts[:, v.VISIBLE], visible.nan_to_num(), visible.isfinite().float())
    loss += ((verdicts[:, [v.YAW, v.PITCH]] - pose.nan_to_num()).abs() * pose.isfinite()).mean() / 7
    showing = openness.isfinite() & (visible[:, [lm.RIGHT_EYE, lm.LEFT_EYE, lm.MOUTH_CENTER]] != 0)
    weights = showing * torch.where(openness < _SHUT, torch.tensor((blinks, blinks, 1.0)), 1.0)
    loss += 9 * ((verdicts[:, v.OPENNESS] - openness.nan_to_num()).abs() * weights).mean()
    if "modes" in shape:
        regression, modes = (torch.from_numpy(shape[name]).float() for name in ("regression", "modes"))
        known = torch.cat((verdicts[:, v.POINTS], verdicts[:, v.OPENNESS]), dim=1).detach()
        errors = _distances(
            known @ regression[:-1] + regression[-1] + verdicts[:, v.MODES] @ modes, landmarks.nan_to_num()
        )
        loss += 1.6 * (errors.mean(dim=1) / (tolerance.mean(dim=1) + 0.02) * landmarks[:, 0, 0].isfinite()).mean()
    return loss


def _loss(verdicts: Tensor, targets: Targets, shape: Weights, blinks: float) -> Tensor:
    faces, blends, others = verdicts.split((_FACES + _BOXED, _BLENDS, _OTHERS))
    finding = (
        softplus(-faces[:, v.FACE]).sum() + softplus(others[:, v.FACE]).sum() + 0.3 * softplus(-blends[:, v.FACE]).sum()
    )
    blending = softplus(faces[:, v.BLENDED]).sum() + softplus(-blends[:, v.BLENDED]).sum()
    return (4 * finding + 1.5 * blending) / len(verdicts) + _describing_loss(faces[:_FACES], targets, shape, blinks)


def draw_faces(augmenter: Augmenter, count: int, shares: tuple[float, ...]) -> tuple[Array, Targets]:
    """Views and their targets. The second half mirrors the first."""
    jitters = augmenter.rng.choices(_JITTERS, shares, k=count)
    samples = []
    for row, jitter in zip(augmenter.rows(count), jitters, strict=True):
        sample = augmenter.face(row, augmenter.error(jitter))
        if (sample.uncovered & (augmenter.faces.visible[row] != 0)).sum() < 3:
            sample = augmenter.face(row, sample.error, cover=0)
        samples.append(sample._replace(picture=_view(sample.picture)))
    views, targets = np.array([sample.picture for sample in samples]), augmenter.targets(samples)
    both = Targets(*map(np.concatenate, zip(targets, targets.mirrored(), strict=True)))
    return np.concatenate((views, views[:, :, ::-1])), both


def _double_exposures(faces: Array, others: Array, rng: np.random.Generator) -> Array:
    """Each face over another picture, with a quarter to three quarters of the contrast."""
    share = rng.uniform(0.27, 0.73, len(faces))
    first, second = (views[:, 10:-10, 10:-10].std(axis=(1, 2)) + 1 for views in (faces, others))
    opacity = (share * second / (share * second + (1 - share) * first))[:, None, None]
    return np.rint(opacity * faces + (1 - opacity) * others).astype(np.uint8)


class _Miner:
    """Looks at places as acquisition does: once as they come, and again from where the network moves them."""

    def __init__(self, context: Context, augmenter: Augmenter, network: AppearanceNetwork) -> None:
        self._topology, self._augmenter, self._network = context.topology, augmenter, network
        self._clutter = Clutter(context, augmenter)
        self._boxed = [
            Spot(scene.image, face)
            for scene in augmenter.scenes
            for face in box_registrations(scene.boxes)
            if abs(face.factor) > 10
        ]
        self._hard = np.empty((0, APPEARANCE.side, APPEARANCE.side), np.uint8)

    def non_faces(self, count: int, settled: bool) -> tuple[Array, Array]:
        """Views, and the probability with which to draw each. The hardest are carried on to the next call."""
        augmenter = self._augmenter
        spots = [self._clutter.spot() for _ in range(count)]
        views, verdicts = self._look(spots)
        best = np.argsort(-verdicts[:, v.FACE])[: count // 4]
        moved = self._look(self._moved([spots[i] for i in best], verdicts[best]))[0]
        misses = [_view(near_miss(augmenter, row, rolled=True)) for row in augmenter.rows(count // 3)]
        rest = np.concatenate((moved, misses, self._hard[:, :, ::-1]))
        views, odds = np.concatenate((views, rest)), np.concatenate((verdicts, self._judge(rest)))[:, v.FACE]
        if settled:
            odds[odds > _MISLABELLED] = -np.inf
        self._hard = views[np.argsort(-odds)[: _HARD * count // _ROUND_SPOTS // 2]]
        weights = np.exp(np.minimum(odds + 2, 0).astype(float) / 2) + 0.03 * np.isfinite(odds) + 1e-9
        return views, weights / weights.sum()

    def boxed_faces(self, count: int, fallback: Array) -> Array:
        """Views of the faces in the scenes, among which are those too hard for anyone to label."""
        if not self._boxed:
            return fallback
        spots = self._augmenter.rng.choices(self._boxed, k=count)
        return self._look(self._moved(spots, self._look(spots)[1]))[0]

    def _look(self, spots: list[Spot]) -> tuple[Array, Array]:
        views = np.array([_view(self._augmenter.place(*spot)) for spot in spots])
        return views, self._judge(views)

    @torch.no_grad()
    def _judge(self, views: Array) -> Array:
        self._network.eval()
        verdicts = torch.cat([self._network(batch) for batch in torch.from_numpy(views).split(128)])
        self._network.train()
        return verdicts.numpy()

    def _moved(self, spots: list[Spot], verdicts: Array) -> list[Spot]:
        moves = self._topology.similarities(verdicts[:, v.POINTS].reshape(len(spots), -1, 2), verdicts[:, v.YAW])
        return [Spot(image, registration.after(move)) for (image, registration), move in zip(spots, moves, strict=True)]


def _fit(context: Context, design: Design) -> Weights:
    augmenter = context.augmenter(plain=0.25)
    rng, network = augmenter.arrays, AppearanceNetwork(design, context.topology.mean(0.0))
    optimiser, miner = Optimiser(network, network.trunk), _Miner(context, augmenter, network)
    rounds, size = context.rounds(design.rounds)
    for turn in range(rounds):
        faces, targets = draw_faces(augmenter, max(round(_ROUND_FACES * size), _FACES), design.shares)
        others, odds = miner.non_faces(max(round(_ROUND_SPOTS * size), _OTHERS), settled=turn > rounds / 4)
        boxed = miner.boxed_faces(len(faces) // 30, faces)
        steps = design.uses * len(faces) // _FACES
        order = np.resize(rng.permutation(len(faces)), (steps, _FACES))
        drawn = rng.choice(len(others), (steps, _OTHERS), p=odds)
        for step, share in context.steps(steps, turn / rounds, (turn + 1) / rounds):
            above, below = rng.choice(faces, (2, _BLENDS))
            below[::4] = rng.choice(others, len(below[::4]))
            views = (
                faces[order[step]],
                rng.choice(boxed, _BOXED),
                _double_exposures(above, below, rng),
                others[drawn[step]],
            )
            verdicts = network(torch.from_numpy(np.concatenate(views)))
            wanted = Targets(*(labels[order[step]] for labels in targets))
            optimiser.step(_loss(verdicts, wanted, context.fitted["shape"], design.blinks), share)
    return weights_of(network)


def fit_quick(context: Context) -> Weights:
    return _fit(context, QUICK)


def fit_careful(context: Context) -> Weights:
    return _fit(context, CAREFUL)
