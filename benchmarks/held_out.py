"""Pose, eyes, and the range of roll and yaw, on the training faces that the model was not fitted to."""

import argparse
from pathlib import Path

import cv2
import numpy as np
import results

import livefeat
from livefeat.evaluation.system import nearest
from livefeat.training.dataset import Sources, load_dataset
from livefeat.vision.geometry import transform
from livefeat.vision.landmarks import face_unit


def found_in_scene(data, index, degrees=0):
    """The face that `detect` finds when a photo, turned by some degrees, lies on a background; or None."""
    image, points = data.faces.images[index], data.faces.points[index]
    centre = points.mean(axis=0)
    matrix = cv2.getRotationMatrix2D(centre.tolist(), degrees, 1.0)
    matrix[:, 2] += (160, 120) - centre
    scene = cv2.resize(data.scenes[index % len(data.scenes)].image, (320, 240))
    cv2.warpAffine(image, matrix, (320, 240), scene, borderMode=cv2.BORDER_TRANSPARENT)
    points = transform(matrix, points)
    face, distance = nearest(livefeat.detect(scene), points)
    return face if distance < 0.2 * face_unit(points) else None


def table(data):
    every = range(len(data.faces))
    faces = [found_in_scene(data, index) for index in every]
    found = np.array([face is not None for face in faces])
    faces, labels, yaw = [face for face in faces if face], data.faces[found], abs(data.faces.pose[:, 0])
    errors = abs(np.array([face.pose[:2] for face in faces]) - labels.pose).mean(axis=0)
    rows = [
        [f"{name} error, degrees", len(faces), f"{e:.1f}"] for name, e in zip(("yaw", "pitch"), errors, strict=True)
    ]
    is_open, openness = np.array([face.eyes_open for face in faces]), labels.openness[:, 0]
    shares = {
        "open eyes (label over 0.2) called open, %": is_open[openness > 0.2],
        "shut eyes (label under 0.1) called shut, %": ~is_open[openness < 0.1],
        "found under 45 degrees of yaw, %": found[yaw < 45],
        "found over 45 degrees of yaw, %": found[yaw >= 45],
        "found at any roll, %": np.array([found_in_scene(data, index, 47 * index) is not None for index in every]),
    }
    return rows + [[name, len(cases), f"{100 * cases.mean():.1f}"] for name, cases in shares.items()]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with train/")
    parser.add_argument("--save", action="store_true", help="keep the table for the docs")
    args = parser.parse_args()
    data = load_dataset(Sources(args.data / "train/faces", args.data / "train/backgrounds")).part(validation=True)
    results.report("held_out", ["Measure", "Faces", "livefeat"], table(data), save=args.save, timed=False)


if __name__ == "__main__":
    main()
