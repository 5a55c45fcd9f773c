"""The plain way to get crops: read with OpenCV, find points with Face Mesh, warp, write. Arguments: VIDEO DIR."""

import sys
from pathlib import Path

import cv2
from systems import Mesh

from livefeat.crops.align import crop_matrix


def main(video, folder):
    Path(folder).mkdir()
    capture, update, index = cv2.VideoCapture(video), Mesh(iris=False, max_faces=1).tracker(), 0
    while (image := capture.read()[1]) is not None:
        for face in update(image, None):
            matrix, side = crop_matrix(face.points)
            cv2.imwrite(f"{folder}/{index:06}.jpg", cv2.warpAffine(image, matrix, (side, side)))
        index += 1


if __name__ == "__main__":
    main(*sys.argv[1:])
