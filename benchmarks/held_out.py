"""Pose, eyes, and the range of roll and yaw, on the training faces that the model was not fitted to."""

import argparse
from pathlib import Path

import cv2
import numpy as np
import results

import livefeat
from livefeat.evaluation.system import nearest
from livefeat.training.dataset import load_dataset
from livefeat.vision.geometry import transform
from livefeat.vision.landmarks import LEFT_EYE_OUTER, RIGHT_EYE_OUTER, face_unit


def roll_of(points):
    x, y = points[LEFT_EYE_OUTER] - points[RIGHT_EYE_OUTER]
    return np.degrees(np.arctan2(y, x))


def found_in_scene(data, index, roll=None):
    """The face that `detect` finds when a photo, turned to a roll, lies on a background; or None. And its roll."""
    image, points = data.images[index], data.points[index]
    centre = points.mean(axis=0)
    matrix = cv2.getRotationMatrix2D(centre.tolist(), 0 if roll is None else roll_of(points) - roll, 1.3)
    matrix[:, 2] += (320, 240) - centre
    scene = cv2.resize(data.backgrounds[index % len(data.backgrounds)], (640, 480))
    cv2.warpAffine(image, matrix, (640, 480), scene, borderMode=cv2.BORDER_TRANSPARENT)
    points = transform(matrix, points)
    face, distance = nearest(livefeat.detect(scene), points)
    return face if distance < 0.15 * face_unit(points) else None, roll_of(points)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with train/")
    train = parser.parse_args().data / "train"
    data = load_dataset(train / "faces", train / "backgrounds").part(validation=True)
    every = range(len(data.images))

    faces, rolls = zip(*(found_in_scene(data, index) for index in every), strict=True)
    found, (yaw, pitch, openness) = np.array([face is not None for face in faces]), data.traits.T
    errors = abs(np.array([face.pose for face in faces if face]) - np.column_stack((yaw, pitch, rolls))[found])
    rows = [
        [f"{name} error, degrees", found.sum(), f"{e:.1f}"]
        for name, e in zip(("yaw", "pitch", "roll"), errors.mean(axis=0), strict=True)
    ]
    is_open = np.array([face.eyes_open for face in faces if face])
    shares = {
        "open eyes (label over 0.25) called open, %": is_open[openness[found] > 0.25],
        "shut eyes (label under 0.15) called shut, %": ~is_open[openness[found] < 0.15],
        "found, %": found,
        "found at 30 to 45 degrees of yaw, %": found[(abs(yaw) >= 30) & (abs(yaw) <= 45)],
    }
    for roll in (15, 30, 45):
        turned = [found_in_scene(data, index, roll * (-1) ** index)[0] is not None for index in every]
        shares[f"found at {roll} degrees of roll, %"] = np.array(turned)
    rows += [[name, len(cases), f"{100 * cases.mean():.1f}"] for name, cases in shares.items()]
    results.print_table(["Measure", "Faces", "livefeat"], rows)


if __name__ == "__main__":
    main()
