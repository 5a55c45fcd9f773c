"""Fits the search's thresholds and the acceptance of a face, by running the search on held-out pictures."""

import cmath
import math
from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from livefeat.training.augment import Augmenter, Jitter
from livefeat.training.context import Context
from livefeat.training.mining import is_clear
from livefeat.training.tiles import box_registrations
from livefeat.vision.acquire.acquisition import Area, Search, acquire
from livefeat.vision.face_space import FINE
from livefeat.vision.geometry import Similarity
from livefeat.vision.landmarks import Array
from livefeat.vision.model.parts import Model
from livefeat.vision.model.thresholds import LogisticRegression, Signs
from livefeat.vision.picture import ArrayPicture

FALSE_PLACES = {"photo_place": 50.0, "video_place": 10.0}
FALSE_FACES = {"photo_face": 0.13, "video_face": 0.025}
"""Expected in a million pixels. Fewer false faces than that are seen on the held-out pictures."""
SCREENED_OUT = 0.015
"""The share of acceptable faces that may fail to get triplets."""
_HIGHEST = {"screened": 0.0, "photo_face": 1.5, "video_face": 3.5}
"""With a few dozen training faces the rates cannot be measured, and would set bars that no face clears."""
_MIN_FACE, _STICKER = 12, 104

Labelled = tuple[Array, list[Similarity]]


def held_out_pictures(augmenter: Augmenter, count: int) -> Iterator[Labelled]:
    """Scenes at some roll and zoom, with the registrations of their faces. A background has a face laid on it."""
    rng, peopled = augmenter.rng, [scene for scene in augmenter.scenes if len(scene.boxes)]
    for scene, row in zip(rng.choices(augmenter.scenes + 2 * peopled, k=count), augmenter.rows(count), strict=True):
        height, width = scene.image.shape
        factor = cmath.rect(rng.uniform(1, 1.6), math.radians(rng.gauss(0, 7)))
        size = round(width * abs(factor)), round(height * abs(factor))
        to_picture = Similarity(factor, (complex(*size) - factor * complex(width, height)) / 2)
        image = cv2.warpAffine(scene.image, np.array(to_picture.rows()), size, borderMode=cv2.BORDER_REPLICATE)
        faces = [to_picture.after(face) for face in box_registrations(scene.boxes)]
        if not faces and (side := min(round(13 * 4 ** rng.random() * _STICKER / FINE.unit), *size)):
            sticker = augmenter.face(row, augmenter.error(Jitter(0, 0, 0), augmenter.roll()), _STICKER).picture
            x, y = (rng.randint(0, length - side) for length in size)
            image[y : y + side, x : x + side] = cv2.resize(sticker, (side, side), interpolation=cv2.INTER_AREA)
            faces = [Similarity(complex(side * FINE.unit / _STICKER), complex(x + side / 2, y + side / 2))]
        yield image, faces


def _whole(image: Array) -> Area:
    return Area((0, 0, image.shape[1], len(image)), _MIN_FACE)


def _is_face(found: Similarity, faces: list[Similarity]) -> bool:
    return any(face.inverse().after(Similarity(abs(found.factor), found.centre)).size() < 0.9 for face in faces)


def _logistic_regression(signs: Array, is_face: Array) -> LogisticRegression:
    """Maximum likelihood, with a unit Gaussian prior on the weight of each standardised sign."""
    mean, spread = signs.mean(axis=0), signs.std(axis=0) + 1e-6
    rows = np.column_stack(((signs - mean) / spread, np.ones(len(signs)))) * np.where(is_face, 1, -1)[:, None]

    def cost(weights: Array) -> tuple[float, Array]:
        return weights @ weights / 2 - log_expit(rows @ weights).sum(), weights - expit(-rows @ weights) @ rows

    *weights, bias = minimize(cost, np.zeros(rows.shape[1]), jac=True).x
    return LogisticRegression(weights / spread, float(bias - weights @ (mean / spread)))


def calibrate_search(context: Context, model: Model) -> Model:
    """`model` with its screening, its acceptance and their bars. It must come with bars that let everything pass.

    The false faces over a bar are counted as the sum of 1 - P(face) over it, which is steadier than their number.
    """
    pictures = list(held_out_pictures(context.augmenter(validation=True, plain=0.5), context.scaled(1000, 20)))
    megapixels, ranked_peaks, scouted_peaks = sum(image.size for image, _ in pictures) / 1e6, [-20.0], [-20.0]
    for image, faces in pictures:
        search = Search(model, ArrayPicture(image), _whole(image), 0, 1)
        for false_peaks, rank in ((ranked_peaks, search.rank), (scouted_peaks, search.scout)):
            false_peaks += [odds for odds, centre, unit in rank(search.levels, -2) if is_clear(centre, unit, faces)]

    def bar(false_peaks: list[float], rate: float) -> float:
        return sorted(false_peaks, reverse=True)[min(int(rate * megapixels), len(false_peaks) - 1)]

    bars = {name: bar(ranked_peaks, rate) for name, rate in FALSE_PLACES.items()}
    bars["scout_bias"] = bars["video_place"] - bar(scouted_peaks, FALSE_PLACES["video_place"])

    # Signs of a face and of none, so that there is something to fit however little the search finds.
    rows = [(Signs(*[1.0] * len(Signs._fields)), True), (Signs(*[-1.0] * len(Signs._fields)), False)]
    for index, _ in context.steps(len(pictures), 0.4, 0.9):
        image, faces = pictures[index]
        picture, place = ArrayPicture(image), bars["photo_place"]
        for fit, signs, *_ in acquire(
            model, picture, _whole(image), least_place=place, least_face=-math.inf, limit=500
        ):
            clear = is_clear(fit.registration.centre, abs(fit.registration.factor), faces)
            if clear or _is_face(fit.registration, faces):
                rows.append((signs, not clear))
    all_signs, is_face = map(np.array, zip(*rows, strict=True))
    screening, acceptance = (_logistic_regression(signs, is_face) for signs in (all_signs[:, :2], all_signs))
    odds = acceptance.log_odds(all_signs)
    ranked = np.sort(odds)[::-1]
    false_faces = np.cumsum(expit(-ranked)) / megapixels
    bars |= {name: float(np.interp(rate, false_faces, ranked)) for name, rate in FALSE_FACES.items()}
    accepted = all_signs[odds >= bars["photo_face"]]
    bars["screened"] = np.quantile(screening.log_odds(accepted[:, :2]), SCREENED_OUT)
    bars |= {name: min(bars[name], highest) for name, highest in _HIGHEST.items()}
    return replace(model, screening=screening, acceptance=acceptance, thresholds=replace(model.thresholds, **bars))
