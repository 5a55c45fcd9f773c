"""Shows the camera with each face's contours and a red nose, until a key is pressed.

Usage: python webcam_overlay.py [CAMERA_OR_VIDEO]
"""

import sys

import cv2

import livefeat

source = sys.argv[1] if len(sys.argv) > 1 else 0

for frame in livefeat.track(source):
    image = livefeat.draw(frame.picture, frame.faces)
    for face in frame.faces:
        nose = face.point("nose_tip").round().astype(int).tolist()
        cv2.circle(image, nose, round(0.2 * face.size), (40, 40, 230), cv2.FILLED, cv2.LINE_AA)
    cv2.imshow("livefeat", image)
    if cv2.waitKey(1) >= 0:
        break
cv2.destroyAllWindows()
