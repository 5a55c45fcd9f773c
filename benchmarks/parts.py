"""What each part of the method contributes, beside the two papers' figures. It needs PyTorch, and some minutes."""

import argparse
import os
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from unittest.mock import patch

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import cv2
import numpy as np
import results
import speed
from accuracy import measure
from media import RATE
from scipy.optimize import minimize

import livefeat
from livefeat.evaluation.clips import find_videos, read_clip
from livefeat.evaluation.score import written
from livefeat.evaluation.system import Livefeat
from livefeat.labels import read_labels
from livefeat.model_file import load_model
from livefeat.training import fine, place
from livefeat.training.augment import Jitter
from livefeat.training.calibration import fit_refinement
from livefeat.training.context import Context, pack
from livefeat.training.dataset import load_dataset
from livefeat.vision import appearance as out
from livefeat.vision.anchor import Anchor
from livefeat.vision.face_space import APPEARANCE, FINE, halve
from livefeat.vision.geometry import invert, matrices, to_complex, to_points, transform
from livefeat.vision.landmarks import LARGE_FEATURES, POINT_NAMES
from livefeat.vision.picture import Pyramid
from livefeat.vision.refinement import REGION, Regions
from livefeat.vision.search import Atlas, find_candidates, frame_area, place_pictures
from livefeat.vision.topology import Topology
from livefeat.vision.triplets import Hypotheses, Triplets

RIGHT = 0.2
"""How near to its label a candidate must be, in face-space units."""


def scale_of(registration):
    """Frame pixels per face-space unit, for registrations (..., 2, 3)."""
    r = registration
    return np.sqrt(abs(r[..., 0, 0] * r[..., 1, 1] - r[..., 0, 1] * r[..., 1, 0]))


def photos(folder):
    labels = read_labels(folder)
    for path, points in zip(labels.images, labels.points, strict=True):
        yield cv2.imread(str(path), cv2.IMREAD_GRAYSCALE), points


def best_places(model, image, count):
    pyramid = Pyramid(image)
    atlas = Atlas(pyramid, frame_area(image.shape[1], image.shape[0], None))
    places = atlas.places(*atlas.peaks(model.coarse, -np.inf, count)[:2])
    return matrices(places), place_pictures(pyramid, places)


def face_places(model, folder):
    """For each photo, the view of the coarse search's best place on the face, and the true points in it."""
    for image, points in photos(folder):
        places, views = best_places(model, image, 12)
        truth = model.topology.register(points)
        near = np.hypot(*(places[:, :, 2] - truth[:, 2]).T) < 0.45 * scale_of(truth)
        for index in np.flatnonzero(near & (abs(np.log(scale_of(places) / scale_of(truth))) < 0.33))[:1]:
            yield views[index], transform(invert(places[index]), points)


def equal_error_rate(own, others):
    bars = np.sort(own)
    missed, passed = np.arange(len(bars)) / len(bars), 1 - np.searchsorted(np.sort(others), bars) / len(others)
    return 100 * np.maximum(missed, passed).min()


def print_error_rates(model, context, views, points):
    own, anything = place.examples(*place.draw_faces(context, context.augmenter(), 6000))
    patches = place.view_patches(pack(views)).swapaxes(0, 1)
    templates = np.array([examples.mean(axis=0) for examples in own])
    scores = {
        "template matching": templates @ patches / (np.linalg.norm(patches, axis=1, keepdims=True) + 1e-6),
        "closed form": place.closed_form(own, anything).score(patches),
        "tuned": model.place.score(patches),
    }
    distances = np.linalg.norm(points[:, :, None] - place.GRID, axis=-1)
    rows = []
    for k, name in enumerate(POINT_NAMES):
        at, away = (np.arange(len(views)), k, distances[:, k].argmin(axis=1)), distances[:, k] > 1.5 * RIGHT
        rows.append([name, *(f"{equal_error_rate(s[at], s[:, k][away]):.1f}" for s in scores.values())])
    results.print_table(["Equal error rate, %", *scores], rows)


def print_candidates(model, views, points, photo_count):
    positions, scores, _ = find_candidates(model.place, views, 10)
    right = (np.linalg.norm(positions - points[:, :, None], axis=-1) < RIGHT)[:, LARGE_FEATURES]
    each = zip(to_complex(positions), scores, strict=True)
    selected = to_points(np.array([model.topology.select(*candidates) for candidates in each]))
    cases = {f"among the best {n}": right[..., :n].any(axis=2) for n in (1, 5, 10)}
    cases["after topology selection"] = (np.linalg.norm(selected - points, axis=-1) < RIGHT)[:, LARGE_FEATURES]
    rows = [[name, f"{100 * case.all(axis=1).sum() / photo_count:.1f}"] for name, case in cases.items()]
    results.print_table(["All four large features right", "%"], rows)


def print_pruning(model, test):
    studio = [path for path in find_videos(test / "videos") if path.stem.startswith("studio")]
    sets = {
        "plain (studio clips)": [cv2.cvtColor(f, cv2.COLOR_BGR2GRAY) for p in studio for f, _ in read_clip(p).frames()],
        "cluttered (lfpw)": [image for image, _ in photos(test / "lfpw")],
    }
    rows = []
    for name, images in sets.items():
        posed = kept = 0
        for image in images:
            _, _, well_posed, inside = model.triplets.screen(
                find_candidates(model.place, best_places(model, image, 12)[1])
            )
            posed, kept = posed + well_posed.sum(), kept + (well_posed & inside).sum()
        rows.append([name, f"{100 * (1 - kept / posed):.0f}"])
    results.print_table(["Background", "Well-posed triplets pruned, %"], rows)


class PcaAppearance:
    """The triplet paper's appearance model, which judges by the distances in and from the faces' principal subspace.

    To be fair to it, the points and the traits are regressed on its coefficients. It sees no covers.
    """

    def __init__(self, augmenter, components=100):
        samples = [augmenter.draw(augmenter.error(Jitter(0.07, 0.06, 5)), cover=0) for _ in range(12_000)]
        faces = np.array([APPEARANCE.normalise(halve(sample.picture)).ravel() for sample in samples])
        textures = (cv2.convertScaleAbs(augmenter.covers.texture(FINE.side)) for _ in samples)
        others = np.array([APPEARANCE.normalise(halve(texture)).ravel() for texture in textures])
        self.mean = faces.mean(axis=0)
        variances, basis = np.linalg.eigh(np.cov(faces.T))
        self.variances, self.basis = variances[-components:], basis[:, -components:].astype(np.float32)

        coefficients, distances = self.project(faces)
        targets = np.zeros((len(faces), out.OUTPUTS))
        targets[:, out.POINTS] = [sample.points.ravel() for sample in samples]
        targets[:, out.YAW :] = [sample.traits for sample in samples]
        self.usual, self.regression = (
            targets.mean(axis=0),
            np.linalg.lstsq(coefficients, targets - targets.mean(axis=0))[0],
        )
        misses = (self.usual + coefficients @ self.regression - targets)[:, out.POINTS].reshape(len(faces), -1, 2)
        self.usual[out.VISIBLE], self.usual[out.LOG_ERROR] = 5, np.log(np.linalg.norm(misses, axis=2).mean(axis=0))
        signed = np.concatenate((distances, -self.project(others)[1]))
        self.weights = minimize(lambda w: np.logaddexp(0, -signed @ w).mean(), np.zeros(4)).x

    def project(self, pixels):
        centred = pixels - self.mean
        coefficients = centred @ self.basis
        inside, outside = (coefficients**2 / self.variances).sum(axis=1), (centred**2).sum(1) - (coefficients**2).sum(1)
        return coefficients, np.stack((inside, outside, (pixels**2).sum(axis=1), np.full(len(pixels), 100)), 1) / 100

    def judge(self, pictures):
        coefficients, distances = self.project(pictures.reshape(len(pictures), -1))
        verdicts = self.usual + coefficients @ self.regression
        verdicts[:, out.FACE] = distances @ self.weights
        return verdicts.astype(np.float32)


class Unseeded(Livefeat):
    def tracker(self):
        return lambda image, time: livefeat.detect(image)


def variants(model, context):
    """Yield each variant's name, its model, its system and what else to patch."""

    def recalibrated(**parts):
        changed = replace(model, **parts)
        return replace(changed, **fit_refinement(replace(context, parts=vars(changed))))

    def trusting(**weights):
        return replace(
            model, **{name: replace(getattr(model, name), **weights) for name in ("fine_trust", "light_trust")}
        )

    def no_scores(self, picture):
        return np.ones((12, REGION**2), np.float32)

    def best_alone(self, candidates, scores):
        return candidates[np.arange(len(scores)), scores.argmax(axis=1)]

    def place_alone(self, candidates):
        count = len(candidates.scores)
        support = candidates.support(np.arange(count), model.topology.mean.T[:, None].repeat(count, 1))
        return Hypotheses(np.tile(np.eye(2, 3), (count, 1, 1)), support, np.zeros(count), np.zeros((count, 3, 2)))

    yield "everything", model, Livefeat(), []
    augmenter = context.augmenter()
    faces = fine.draw_faces(context, augmenter, 8000)
    untuned = {
        name: fine.closed_form(*faces.examples(8000, bank.side, augmenter.arrays), bank)
        for name, bank in fine.BANKS.items()
    }
    yield "fine detectors not tuned", recalibrated(**untuned), Livefeat(), []
    judging = patch.object(Anchor, "follow", lambda self, picture: None)
    yield "a new verdict on every frame", model, Livefeat(), [judging]
    blind = trusting(detector_gains=np.zeros(24, np.float32))
    yield "no fine detectors", blind, Livefeat(), [judging, patch.object(Regions, "likelihoods", no_scores)]
    shapeless = trusting(topology_gain=np.zeros((), np.float32))
    yield "no topology", shapeless, Livefeat(), [patch.object(Topology, "select", best_alone)]
    yield "no seeding from the previous frame", model, Unseeded(), []
    yield "no triplets", model, Livefeat(), [patch.object(Triplets, "propose", place_alone)]
    pca = PcaAppearance(augmenter)
    yield "PCA in place of the networks", recalibrated(quick=pca, careful=pca), Livefeat(), []


def milliseconds(system, clips):
    """The mean time of a tracked frame, and of a lone one."""
    tracked, lone = [], []
    for frames in map(np.load, clips):
        update, start = system.tracker(), perf_counter()
        for index, image in enumerate(frames):
            update(image, index / RATE)
        tracked.append((perf_counter() - start) / len(frames))
        lone += [speed.timed(system.detect, image)[0] for image in frames[::5]]
    return f"{1000 * np.mean(tracked):.2f}", f"{np.mean(lone):.2f}"


def print_ablations(model, context, data):
    figures = {
        "bioid": ("found, %", "corners", "images with an extra face, %"),
        "fairface": ("found, %",),
        "video": ("tracked, %", "mean error"),
    }
    rows = []
    with TemporaryDirectory() as folder:
        clips = speed.decode(data, Path(folder))
        for name, variant, system, patches in variants(model, context):
            with ExitStack() as stack:
                for change in (patch("livefeat.tracking.tracker.load_model", lambda _, m=variant: m), *patches):
                    stack.enter_context(change)
                scores = {key: measure(key, system, data).figures for key in figures}
                cells = [written(figure, scores[key][figure]) for key in figures for figure in figures[key]]
                rows.append([name, *cells, *milliseconds(system, clips)])
    header = [f"{key} {figure}" for key in figures for figure in figures[key]]
    results.print_table(["", *header, "tracking, ms", "detect, ms"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with train/ and test/")
    parser.add_argument("--no-ablations", action="store_true", help="leave out the slow last table")
    args = parser.parse_args()
    cv2.setNumThreads(1)
    model, test = load_model(), args.data / "test"
    context = Context(load_dataset(args.data / "train/faces", args.data / "train/backgrounds"), vars(model), 0, 0.5)

    results.print_hardware()
    views, points = map(np.array, zip(*face_places(model, test / "bioid"), strict=True))
    print_error_rates(model, context, views, points)
    print_candidates(model, views, points, len(read_labels(test / "bioid").images))
    print_pruning(model, test)
    if not args.no_ablations:
        print_ablations(model, context, args.data)


if __name__ == "__main__":
    main()
