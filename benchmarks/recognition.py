"""Gives dlib's recogniser livefeat's `dlib` crop and dlib's own chip of each BioID photo, and compares the two."""

import argparse
from pathlib import Path

import numpy as np
import results
from systems import Recogniser, Worker, add_common_options

from livefeat import align
from livefeat.evaluation.stills import read_image
from livefeat.evaluation.system import Livefeat, nearest
from livefeat.labels import read_labels

THRESHOLD = 0.6


class Embedder(Recogniser):
    def both(self, photo, crop):
        """The embeddings of our crop and of dlib's chip, or None where dlib finds no face."""
        chip = self.chip(read_image(Path(photo)))
        return None if chip is None else [self.embed(image).tolist() for image in (np.array(crop, np.uint8), chip)]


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
    with Worker(args.peers, "recognition:Embedder") as worker:
        for row in rows:
            image = read_image(labels.images[row])
            face, _ = nearest(system.detect(image), labels.points[row])
            if face and (pair := worker.call("both", labels.images[row], align(image, face, "dlib").tolist())):
                pairs.append(pair)
                people.append(labels.columns["person"][row])
    ours, theirs = np.array(pairs).swapaxes(0, 1)
    print(f"Both find a face in {len(pairs)} of {len(rows)} photos.")
    distance = np.median(np.linalg.norm(ours - theirs, axis=1))
    print(f"Median distance between the two embeddings of a photo: {distance:.3f}\n")
    ours, theirs = (telling_apart(embeddings, np.array(people)) for embeddings in (ours, theirs))
    table = [[name, f"{ours[name]:.3f}", f"{theirs[name]:.3f}"] for name in ours]
    results.print_table(["Measure", "livefeat's crop", "dlib's chip"], table)


if __name__ == "__main__":
    main()
