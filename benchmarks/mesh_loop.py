"""The plain way to get crops: read with OpenCV, find points with Face Mesh, warp, write. Arguments: VIDEO DIR."""

import sys
from pathlib import Path

import cv2
import numpy as np
from peers import Mesh

VERTICES = (159, 386, 1, 61, 291)
ARCFACE = np.array([(38.3, 51.7), (73.5, 51.5), (56.0, 71.7), (41.5, 92.4), (70.7, 92.2)])
"""Where a 112x112 crop has the eyes, the nose tip and the mouth corners."""


def main(video, folder):
    Path(folder).mkdir()
    capture, update, index = cv2.VideoCapture(video), Mesh(iris=False, max_faces=1).tracker(), 0
    while (image := capture.read()[1]) is not None:
        for mesh in update(image, None):
            points = np.array([(mesh.landmark[v].x, mesh.landmark[v].y) for v in VERTICES]) * image.shape[1::-1]
            matrix, _ = cv2.estimateAffinePartial2D(points, ARCFACE, method=cv2.LMEDS)
            cv2.imwrite(f"{folder}/{index:06}.jpg", cv2.warpAffine(image, matrix, (112, 112)))
        index += 1


if __name__ == "__main__":
    main(*sys.argv[1:])
