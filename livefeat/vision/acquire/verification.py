"""The second paper's algorithm at some places: detect features, form triplets, verify the appearance, weigh it all."""

from typing import NamedTuple

import numpy as np

from livefeat.vision.acquire.candidates import Detections
from livefeat.vision.acquire.ranking import Place
from livefeat.vision.acquire.triplets import Hypothesis, propose
from livefeat.vision.face import Origin
from livefeat.vision.face_space import PLACE
from livefeat.vision.fit.fitting import Fit, fit_new_faces
from livefeat.vision.geometry import Similarity, to_complex, to_points
from livefeat.vision.landmarks import LEFT_EYE, MOUTH_CENTER, RIGHT_EYE, Array
from livefeat.vision.model import verdict as v
from livefeat.vision.model.parts import Model
from livefeat.vision.model.thresholds import Signs
from livefeat.vision.picture import Picture, Pyramid

_NEARLY_UPRIGHT, _UPRIGHT_TRIPLET = 0.3, [RIGHT_EYE, LEFT_EYE, MOUTH_CENTER]


class Acquired(NamedTuple):
    fit: Fit
    signs: Signs
    acceptance: float
    origin: Origin


def verify(model: Model, picture: Picture, pyramid: Pyramid, places: list[Place], peaks: list[Place]) -> list[Acquired]:
    """The faces that could be fitted at `places`, each with its acceptance. `peaks` are only kept for display."""
    frames = [Similarity(complex(place.unit), place.centre) for place in places]
    views = np.array([pyramid.sample(PLACE.to_frame(frame).rows(), PLACE.side, PLACE.side) for frame in frames])
    outputs = model.features(views)
    signs = np.column_stack(([place.log_odds for place in places], outputs[:, 0]))
    promising = np.flatnonzero(model.screening.log_odds(signs) > model.thresholds.screened).tolist()
    if not promising:
        return []
    detections = Detections.of(outputs[promising])
    hypotheses = {promising[row]: hypothesis for row, hypothesis in propose(model, detections).items()}
    fits = fit_new_faces(
        model, picture, pyramid, {i: frames[i].after(each.registration) for i, each in hypotheses.items()}
    )
    # Where the features mislead, as on a dark profile, the place's own upright triplet is the next best.
    misled = [i for i, each in hypotheses.items() if i not in fits and each.registration.size() > _NEARLY_UPRIGHT]
    fits |= fit_new_faces(model, picture, pyramid, {i: frames[i] for i in misled})
    for i in misled:
        hypotheses[i] = hypotheses[i]._replace(triplet=to_complex(model.topology.mean(0.0)[_UPRIGHT_TRIPLET]))
    found = []
    for i, fit in fits.items():
        evidence = _signs(places[i], float(outputs[i, 0]), hypotheses[i], fit)
        origin = _origin(frames[i], hypotheses[i], peaks)
        found.append(Acquired(fit, evidence, float(model.acceptance.log_odds(evidence)), origin))
    return found


def _signs(place: Place, feature_odds: float, hypothesis: Hypothesis, fit: Fit) -> Signs:
    return Signs(
        place_odds=place.log_odds,
        feature_odds=feature_odds,
        triplet_support=hypothesis.support,
        face_odds=fit.outputs[v.FACE],
        visible_share=sum(fit.visible) / len(fit.visible),
        log_error=sum(fit.outputs[v.LOG_ERROR]) / len(fit.visible),
        upright=fit.registration.factor.real / abs(fit.registration.factor),
    )


def _origin(frame: Similarity, hypothesis: Hypothesis, peaks: list[Place]) -> Origin:
    def in_frame(positions: Array) -> Array:
        return to_points(frame(positions))

    return Origin(peaks, in_frame(hypothesis.triplet), in_frame(hypothesis.pruned))
