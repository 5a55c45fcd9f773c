"""Logs each face's head pose, eye openness and blinks as CSV, until the video ends or Ctrl-C.

Usage: python blink_logger.py [CAMERA_OR_VIDEO] > log.csv
"""

import csv
import sys
from contextlib import suppress

import livefeat

source = sys.argv[1] if len(sys.argv) > 1 else 0
log, blinks = csv.writer(sys.stdout, lineterminator="\n"), livefeat.BlinkDetector()
log.writerow(["time", "id", "yaw", "pitch", "roll", "eye_openness", "blink"])

with suppress(KeyboardInterrupt):
    for frame in livefeat.track(source):
        blinked = blinks.update(frame.time, frame.faces)
        for face in frame.faces:
            pose = [f"{angle:.1f}" for angle in face.pose]
            log.writerow([f"{frame.time:.3f}", face.id, *pose, f"{face.eye_openness:.3f}", int(face.id in blinked)])
