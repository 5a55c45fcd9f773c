"""Time and memory of whole commands on two cores, beside what they are measured against. Under five minutes."""

import argparse
import compileall
import os
import shutil
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import results
from media import LIVEFEAT, cost, encode, filled, looped
from systems import ROOT, add_common_options

from livefeat.evaluation.clips import Clip

DECODE = """
import sys, av
with av.open(sys.argv[1]) as video:
    if sys.argv[2:]:
        video.streams.video[0].thread_type = sys.argv[2]
    for frame in video.decode(video=0):
        pass
"""


def take_turns(commands, rounds):
    """The median seconds of each of some functions that run a command."""
    taken = [[command().seconds for command in commands] for _ in range(rounds)]
    return [median(column) for column in zip(*taken, strict=True)]


class Commands:
    def __init__(self, args, folder):
        self.args, self.folder, self.videos = args, folder, args.data / "test" / "videos"
        self.crops = 0

    def writing(self, *command, env=None):
        """Run a command whose last argument is a folder to fill; count its crops, and clear them away."""
        out = self.folder / "out"
        result = cost(*command, out, env=env)
        self.crops = sum(1 for _ in out.rglob("*.jpg"))
        shutil.rmtree(out)
        return result

    def process(self, video):
        return self.writing(
            *LIVEFEAT, "process", video, *(["--model", self.args.model] if self.args.model else []), "--out"
        )

    def webcam(self, frames):
        images = (filled(image, 640, 480) for image, _ in Clip(self.videos / "webcam_lean.mp4", {}, frames).frames())
        return encode(self.folder / "webcam.mp4", images)

    def small(self):
        video = self.folder / "480p.mp4"
        frames = looped(self.webcam(300), video, self.args.frames)
        loop = [self.args.peers, ROOT / "benchmarks" / "mesh_loop.py", video]
        plain = os.environ | {"PYTHONPATH": str(ROOT)}
        theirs, ours = take_turns(
            [lambda: self.writing(*loop, env=plain), lambda: self.process(video)], self.args.rounds
        )
        what = f"`process`, {frames:,} frames of 480p, {self.crops:,} crops"
        yield what, f"{ours:.2f} s", f"OpenCV and Mesh loop: {theirs:.2f} s", f"{theirs / ours:.1f}x the speed"

    def large(self):
        video = self.folder / "1080p.mp4"
        frames = looped(self.videos / "acted_1080p.mp4", video, self.args.frames)
        decode = [sys.executable, "-c", DECODE, video]
        commands = [lambda: cost(*decode), lambda: cost(*decode, "AUTO"), lambda: self.process(video)]
        *theirs, ours = take_turns(commands, self.args.rounds)
        what = f"`process`, {frames:,} frames of 1080p, {self.crops:,} crops"
        for how, seconds in zip(("default settings", "frame threads"), theirs, strict=True):
            yield what, f"{ours:.2f} s", f"PyAV decoding, {how}: {seconds:.2f} s", f"{ours / seconds:.2f}x the time"

    def start(self):
        video, imports = self.webcam(1), "import cv2, av, rich.console"
        theirs, ours = take_turns(
            [lambda: cost(sys.executable, "-c", imports), lambda: self.process(video)], 5 * self.args.rounds
        )
        yield (
            "`process` on one frame, start to exit",
            f"{ours:.3f} s",
            f"`{imports}`: {theirs:.3f} s",
            f"{ours / theirs:.2f}x the time",
        )

    def memory(self):
        video, peaks = self.folder / "1080p.mp4", []
        for times in (1, 10):
            frames = looped(self.videos / "acted_1080p.mp4", video, times * self.args.frames)
            peaks.append((frames, self.process(video).megabytes))
        (frames, short), (more, long) = peaks
        yield (
            f"Peak memory, {more:,} frames of 1080p",
            f"{long:.0f} MB",
            f"{frames:,} frames: {short:.0f} MB",
            f"{long / short:.2f}x",
        )


def main():
    measures = ["small", "large", "start", "memory"]
    parser = argparse.ArgumentParser(description=__doc__)
    add_common_options(parser)
    parser.add_argument("--measures", nargs="+", choices=measures, default=measures)
    parser.add_argument("--frames", type=int, default=3000)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    compileall.compile_dir(ROOT / "livefeat", quiet=1)  # As installing does.
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    with TemporaryDirectory() as folder:
        commands = Commands(args, Path(folder))
        rows = [row for measure in args.measures for row in getattr(commands, measure)()]
    results.print_hardware()
    results.print_table(["Measure", "livefeat", "Against", "Ratio"], rows)


if __name__ == "__main__":
    main()
