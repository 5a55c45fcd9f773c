"""Enrolls a person on the first run, and recognises them on later ones. A photo of them would pass too.

Usage: python face_login.py ARCFACE.onnx NAME [CAMERA_OR_VIDEO]
"""

import sys
from pathlib import Path

import cv2
import numpy as np

import livefeat

SAME_PERSON = 0.4  # The least cosine. Choose it for your recogniser.

recogniser = cv2.dnn.readNetFromONNX(sys.argv[1])
name, source = sys.argv[2], sys.argv[3] if len(sys.argv) > 3 else 0


def embed(crop):
    recogniser.setInput(cv2.dnn.blobFromImage(crop, 1 / 127.5, mean=(127.5, 127.5, 127.5), swapRB=True))
    vector = recogniser.forward().ravel()
    return vector / np.linalg.norm(vector)


if not Path("people", name).exists():
    print("Enrolled", livefeat.enroll(name, source, "people").folder)
    sys.exit()

known = np.array([embed(crop.image) for crop in livefeat.load_enrollment(Path("people", name)).crops])
for frame in livefeat.track(source, end=10):
    for face in frame.faces:
        good = not livefeat.assess(frame.picture, face).failed
        if good and (known @ embed(livefeat.align(frame.picture, face))).max() >= SAME_PERSON:
            print("Welcome,", name)
            sys.exit()
sys.exit("Not recognised")
