"""Gives dlib's recogniser livefeat's `dlib` crop and dlib's own chip of each BioID photo, and compares the two."""

import argparse

import numpy as np
import results
from systems import add_common_options
from worker import Worker

from livefeat import align
from livefeat.app.evaluate import read_image
from livefeat.evaluation.system import Livefeat, nearest
from livefeat.labels import read_labels

THRESHOLD = 0.6


def telling_apart(embeddings, people):
    """Figures over all pairs of photos."""
    first, second = np.triu_indices(len(people), 1)
    distances = np.linalg.norm(embeddings[first] - embeddings[second], axis=1)
    one_person = people[first] == people[second]
    same, other = np.sort(distances[one_person]), np.sort(distances[~one_person])
    rejected = 1 - np.searchsorted(same, distances, "right") / len(same)
    accepted = np.searchsorted(other, distances, "right") / len(other)
    return {
        "equal error rate, %": 100 * np.maximum(rejected, accepted).min(),
        f"pairs wrong at {THRESHOLD}, %": 100 * np.mean((distances < THRESHOLD) != one_person),
        "mean distance, one person": same.mean(),
        "mean distance, two people": other.mean(),
        "separation, d'": (other.mean() - same.mean()) / np.sqrt((same.var() + other.var()) / 2),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_common_options(parser)
    parser.add_argument("--every", type=int, default=1, metavar="N", help="use every Nth photo")
    args = parser.parse_args()
    labels, system = read_labels(args.data / "test" / "bioid"), Livefeat(args.model)
    rows, pairs, people = range(0, len(labels.images), args.every), [], []
    with Worker([args.peers], "peers:Recogniser") as worker:
        for row in rows:
            image = read_image(labels.images[row])
            face, _ = nearest(system.detect(image), labels.points[row])
            if face and (chip := worker.call("chip", image)) is not None:
                pairs.append([worker.call("embed", crop) for crop in (align(image, face, "dlib"), chip)])
                people.append(labels.columns["person"][row])
    ours, theirs = np.array(pairs).swapaxes(0, 1)
    distance = np.median(np.linalg.norm(ours - theirs, axis=1))
    ours, theirs = (telling_apart(embeddings, np.array(people)) for embeddings in (ours, theirs))
    table = [[name, f"{ours[name]:.3f}", f"{theirs[name]:.3f}"] for name in ours]
    table += [
        ["photos in which both find a face", len(pairs), ""],
        ["median distance to dlib's chip", f"{distance:.3f}", ""],
    ]
    results.report("recognition", ["Measure", "livefeat's crop", "dlib's chip"], table, save=args.save, timed=False)


if __name__ == "__main__":
    main()
