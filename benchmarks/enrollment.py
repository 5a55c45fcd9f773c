"""Enrolls from real clips and has dlib's recogniser check the result; then the checks' pass rates by group.

    python benchmarks/enrollment.py DATA --peers PYTHON [--out DIR]

Look at the contact sheets that --out keeps: only an eye can tell that no crop holds a hand.
"""

import argparse
import re
import subprocess
import tempfile
from collections import defaultdict
from itertools import combinations
from pathlib import Path

import cv2
import numpy as np
from results import print_table
from systems import Recogniser, Worker, add_common_options

CLIPS = ("studio_a", "studio_b", "studio_c", "studio_d", "dim_1080p", "glasses_motion", "hand_occlusion")
CHANGES = (("studio_a", "studio_b"), ("studio_c", "studio_d"), ("studio_b", "studio_d"))
SAME_PERSON = 0.6


class Judge(Recogniser):
    def farthest(self, files):
        """The largest distance between two of the crops."""
        embeddings = [self.embed(cv2.imread(file)) for file in files]
        return max(float(np.linalg.norm(one - other)) for one, other in combinations(embeddings, 2))


def frames_of(path):
    from livefeat.sources.video import VideoFile

    for frame in VideoFile(path).frames():
        yield frame.picture.bgr(0, 0, frame.picture.width, frame.picture.height)


def enrollments(args, out):
    from media import LIVEFEAT, encode

    from livefeat.app.enroll.store import load_enrollment

    test = args.data / "test"
    clips = {path.stem: path for path in (test / "videos").iterdir() if path.suffix != ".csv"}
    sources = {name: clips[name] for name in CLIPS}
    for pair in CHANGES:
        name = " then ".join(pair)
        sources[name] = encode(out / f"{name}.mp4", (image for clip in pair for image in frames_of(clips[clip])))
    sources |= {f"no_face {path.stem}": path for path in sorted((test / "no_face").iterdir())}

    rows = []
    with Worker(args.peers, "enrollment:Judge") as judge:
        for name, source in sources.items():
            # The frames are chosen as with any preset; this one is what the recogniser takes.
            options = ["--source", source, "--out", out, "--preset", "dlib", "--replace"]
            options += ["--model", args.model] if args.model else []
            result = subprocess.run([*LIVEFEAT, "enroll", name, *options], capture_output=True, text=True)
            if result.returncode:
                reasons = re.findall(r"^ +([\d,]+ of .*)", result.stderr, re.MULTILINE)
                rows.append((name, 0, "", f"refused; {reasons[0] if reasons else result.stderr.splitlines()[-1]}"))
                continue
            files = [out / name / crop.file for crop in load_enrollment(out / name).crops]
            distance = judge.call("farthest", files)
            rows.append((name, len(files), f"{distance:.2f}", "one person" if distance < SAME_PERSON else "MIXED"))
    print_table(("Source", "Crops", "Largest distance", "Result"), rows)


def pass_rates(args):
    import livefeat
    from livefeat.crops.quality import assess
    from livefeat.labels import read_labels

    failures = defaultdict(list)
    labels = read_labels(args.data / "test" / "fairface")
    for path, points, group in zip(labels.images, labels.points, labels.columns["group"], strict=True):
        image = cv2.imread(str(path))
        if faces := livefeat.detect(image, model=args.model):
            face = min(faces, key=lambda face: np.nanmean(abs(face.points - points)))
            failures[f"fairface {group}"].append(assess(image, face).failed)
    tracker = livefeat.Tracker(model=args.model)
    for index, image in enumerate(frames_of(args.data / "test" / "videos" / "dim_1080p.mp4")):
        failures["dim_1080p"] += [assess(image, face).failed for face in tracker.update(image, index / 25)]

    checks = {"Exposure": {"dark", "bright"}, "Sharpness": {"sharpness"}, "Eyes": {"eyes"}, "Occlusion": {"occlusion"}}
    rows = [
        (
            group,
            len(faces),
            *(f"{100 * np.mean([names.isdisjoint(f) for f in faces]):.0f}" for names in checks.values()),
        )
        for group, faces in sorted(failures.items())
    ]
    print_table(("Group", "Faces", *(f"{name} passes, %" for name in checks)), rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add_common_options(parser)
    parser.add_argument("--out", type=Path, help="keep the enrollments in this folder")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        out = args.out or Path(scratch)
        out.mkdir(parents=True, exist_ok=True)
        enrollments(args, out)
    pass_rates(args)


if __name__ == "__main__":
    main()
