"""Enrolls from real clips and has dlib's recogniser check the result; then the checks' pass rates by group.

    python benchmarks/enrollment.py DATA --peers PYTHON [--out DIR]

Look at the contact sheets that --out keeps: only an eye can tell that no crop holds a hand.
"""

import argparse
import tempfile
from collections import defaultdict
from itertools import combinations
from pathlib import Path

import cv2
import numpy as np
import results
from data import TestData
from media import encode
from systems import add_common_options
from worker import Worker

import livefeat
from livefeat.app.evaluate import decode
from livefeat.evaluation.system import nearest

CLIPS = ("studio_a", "studio_b", "studio_c", "studio_d", "dim_1080p", "glasses_motion", "hand_occlusion")
CHANGES = (("studio_a", "studio_b"), ("studio_c", "studio_d"), ("studio_b", "studio_d"))
SAME_PERSON = 0.6
CHECKS = {"Exposure": {"dark", "bright"}, "Sharpness": {"sharpness"}, "Occlusion": {"occlusion"}}


def enrollments(args, data, out):
    clips = {path.stem: path for path in data.videos("videos")}
    sources = {name: clips[name] for name in CLIPS}
    for pair in CHANGES:
        name = " then ".join(pair)
        sources[name] = encode(out / f"{name}.mp4", (image for clip in pair for image, _ in decode(clips[clip])))
    sources |= {f"no_face {path.stem}": path for path in data.videos("no_face")}

    with Worker([args.peers], "peers:Recogniser") as recogniser:
        for name, source in sources.items():
            try:
                # The frames are chosen as with any preset; this one is what the recogniser takes.
                crops = livefeat.enroll(name, source, out, preset="dlib", replace=True, model=args.model).crops
            except livefeat.LivefeatError:
                yield name, 0, "", "refused"
                continue
            embeddings = [recogniser.call("embed", cv2.imread(str(out / name / crop.file))) for crop in crops]
            distance = max((np.linalg.norm(one - other) for one, other in combinations(embeddings, 2)), default=0)
            yield name, len(crops), f"{distance:.2f}", "one person" if distance < SAME_PERSON else "MIXED"


def pass_rates(args, data):
    failures, photos = defaultdict(list), data.photos("fairface")
    for _, image, (row,) in photos:
        if face := nearest(livefeat.detect(image, model=args.model), photos.labels.points[row])[0]:
            failures[f"fairface {photos.labels.columns['group'][row]}"].append(livefeat.assess(image, face).failed)
    for frame in livefeat.track(data.folder("videos") / "dim_1080p.mp4", model=args.model):
        failures["dim_1080p"] += [livefeat.assess(frame.picture, face).failed for face in frame.faces]
    for group, faces in sorted(failures.items()):
        shares = (np.mean([names.isdisjoint(failed) for failed in faces]) for names in CHECKS.values())
        yield group, len(faces), *(round(100 * share) for share in shares)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add_common_options(parser)
    parser.add_argument("--out", type=Path, help="keep the enrollments in this folder")
    args = parser.parse_args()
    data = TestData(args.data)
    with tempfile.TemporaryDirectory() as scratch:
        out = args.out or Path(scratch)
        out.mkdir(parents=True, exist_ok=True)
        header = "Source", "Crops", "Largest distance", "Result"
        results.report("enrollments", header, enrollments(args, data, out), save=args.save, timed=False)
    header = "Group", "Faces", *(f"{name} passes, %" for name in CHECKS)
    results.report("checks", header, pass_rates(args, data), save=args.save, timed=False)


if __name__ == "__main__":
    main()
