"""What each part of the method contributes: the detectors alone, the pruning, and each part taken away."""

import argparse
from collections import defaultdict
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import accuracy
import cv2
import numpy as np
import results
from data import TestData

from livefeat.evaluation.score import written
from livefeat.evaluation.system import Livefeat, nearest
from livefeat.model_file import load_model
from livefeat.tracking.people import describe
from livefeat.tracking.tracker import detect
from livefeat.vision.acquire import triplets
from livefeat.vision.acquire.acquisition import Area, Search
from livefeat.vision.acquire.candidates import MAP_SIDE, MAP_UNIT, Detections, find_candidates
from livefeat.vision.face_space import PLACE
from livefeat.vision.geometry import Similarity, to_complex
from livefeat.vision.landmarks import LARGE_FEATURES, POINT_NAMES
from livefeat.vision.model.detectors import grid_positions
from livefeat.vision.model.topology import YAWS
from livefeat.vision.picture import ArrayPicture, Pyramid

PAPER = {"right_eye": 2.3, "left_eye": 3.3, "nose_tip": 1.0, "mouth_center": 1.3}
FIGURES = {
    "rolled": ("found, %", "wrong way up, %"),
    "poses": ("found over 60 degrees, %", "turned error"),
    "masks": ("boxes found, %",),
    "outlines": ("landmark error",),
    "bioid": ("corners",),
    "occlusion": ("held, %",),
}


def detections_at_faces(model, photos):
    """The detectors' maps at the ranker's best place in each photo, and the true features in that place."""
    views, truths = [], []
    for path, points in zip(photos.labels.images, photos.labels.points, strict=True):
        image = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
        pyramid, truth = Pyramid(image), to_complex(points)[LARGE_FEATURES]
        search = Search(model, ArrayPicture(image), Area((0, 0, *image.shape[::-1]), 12), 0, 1)
        places = search.rank(search.levels, model.thresholds.photo_place)
        if place := next((each for each in places if abs(each.centre - truth.mean()) < each.unit), None):
            frame = Similarity(complex(place.unit), place.centre)
            views.append(pyramid.sample(PLACE.to_frame(frame).rows(), PLACE.side, PLACE.side))
            truths.append(frame.inverse()(truth))
    return Detections.of(model.features(np.array(views))), np.array(truths)


def equal_error(positives, negatives):
    bars = np.sort(positives)
    missed, passed = np.arange(len(bars)) / len(bars), 1 - np.searchsorted(np.sort(negatives), bars) / len(negatives)
    return np.maximum(missed, passed).min()


def detector_rows(detections, truths):
    """A feature's nearest position is set against all that are more than 0.3 units from it."""
    distances = abs(to_complex(grid_positions(MAP_SIDE)) / MAP_UNIT - truths[..., None])
    right = abs(find_candidates(detections.maps)[..., 0] - truths) < 0.2
    for k, name in enumerate(POINT_NAMES[point] for point in LARGE_FEATURES):
        maps = detections.maps[:, k]
        error = equal_error(maps[np.arange(len(maps)), distances[:, k].argmin(axis=1)], maps[distances[:, k] > 0.3])
        yield name, f"{100 * error:.1f}", PAPER.get(name, ""), f"{100 * right[:, k].mean():.1f}"


def pruned_share(model, detections):
    well_posed = triplets.geometry_of(model).well_posed[abs(detections.yaw[:, None] - YAWS).argmin(axis=1)]
    kept = triplets.in_confidence_regions(triplets.form_triplets(find_candidates(detections.maps)), model.prior.regions)
    return 1 - kept[well_posed].mean()


def false_join_rows(model, photos):
    """Every pair of photos within a group shows two people."""
    groups = defaultdict(list)
    for _, image, (row,) in photos:
        if face := nearest(detect(image), photos.labels.points[row])[0]:
            groups[photos.labels.columns["group"][row]].append(describe(ArrayPicture(image), face))
    for group, descriptors in sorted(groups.items()):
        cosines = (np.array(descriptors) @ np.array(descriptors).T)[np.triu_indices(len(descriptors), 1)]
        over = (int((cosines > bar).sum()) for bar in (model.thresholds.same_person, model.thresholds.same_enrollment))
        yield group, len(cosines), *over, f"{cosines.mean():.2f}"


def upright_hypotheses(model, detections):
    """Each place as it is. The support stays, so that only the registration is taken away."""
    return {
        i: each._replace(registration=Similarity(1 + 0j, 0j)) for i, each in triplets.propose(model, detections).items()
    }


def scaled_trust(model, field, factor):
    trusts = {name: getattr(model, name) for name in ("fine_trust", "light_trust")}
    return replace(model, **{name: replace(t, **{field: getattr(t, field) * factor}) for name, t in trusts.items()})


def variants(model):
    frontal = [len(YAWS) // 2] * len(YAWS)
    one_gaussian = replace(
        model.topology, means=model.topology.means[frontal], covariances=model.topology.covariances[frontal]
    )
    mean_face = model.landmarks.landmarks(model.topology.mean(0.0), np.array((0.3, 0.3, 0.1)), np.zeros(24)).ravel()
    unconditioned = np.vstack((0 * model.landmarks.regression[:-1], mean_face))
    return {
        "everything": (model, []),
        "no triplets": (model, [patch("livefeat.vision.acquire.verification.propose", upright_hypotheses)]),
        "no fine detectors": (scaled_trust(model, "detector_gains", 0), []),
        "no topology in refinement": (scaled_trust(model, "topology_gain", 0), []),
        "one frontal Gaussian": (replace(model, topology=one_gaussian), []),
        "landmarks not conditioned on the points": (
            replace(model, landmarks=replace(model.landmarks, regression=unconditioned)),
            [],
        ),
    }


def ablation_rows(model, data):
    for name, (variant, patches) in variants(model).items():
        with ExitStack() as stack:
            for change in (patch("livefeat.tracking.tracker.load_model", lambda _, m=variant: m), *patches):
                stack.enter_context(change)
            scores = {measure: accuracy.measure(measure, Livefeat(), data).figures for measure in FIGURES}
        yield name, *(written(figure, scores[measure][figure]) for measure in FIGURES for figure in FIGURES[measure])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with test/")
    parser.add_argument("--save", action="store_true", help="keep the tables for the docs")
    args = parser.parse_args()
    model, options = load_model(), {"save": args.save, "timed": False}
    detections, truths = detections_at_faces(model, TestData(args.data).photos("bioid"))
    header = "Feature", "Equal error rate, %", "The paper's", "Best candidate within 0.2 units, %"
    results.report("detectors", header, detector_rows(detections, truths), **options)
    pruning = [("well-posed triplets pruned, %", f"{100 * pruned_share(model, detections):.0f}", "55 to 92")]
    results.report("pruning", ("Confidence regions", "livefeat", "The paper's"), pruning, **options)
    header = "Group", "Pairs of strangers", "Joined in a recording", "Passed in an enrollment", "Mean cosine"
    results.report("false joins", header, false_join_rows(model, TestData(args.data).photos("fairface")), **options)
    header = "Variant", *(accuracy.row_name(measure, figure) for measure in FIGURES for figure in FIGURES[measure])
    results.report("ablation", header, ablation_rows(model, args.data), **options)


if __name__ == "__main__":
    main()
