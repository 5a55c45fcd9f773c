"""Time and memory of whole commands on two cores, beside what they are measured against. Under three minutes."""

import argparse
import json
import shutil
import sys
from itertools import islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import results
from media import LIVEFEAT, cost, encode, filled, looped, prepare_machine
from systems import add_common_options, add_measure_option
from worker import ROOT, Worker

from livefeat.app.evaluate import decode

DECODE = """
import sys, av
with av.open(sys.argv[1]) as video:
    video.streams.video[0].thread_type = "AUTO"
    for frame in video.decode(video=0):
        pass
"""
IMPORTS = "import cv2, av, rich.console"
CAMERA_RATE = 30
ON_A_SCREEN = ["xvfb-run", "--auto-servernum", "--server-args=-screen 0 1600x900x24"]


def take_turns(commands, rounds):
    """The median seconds of each of some functions that run a command."""
    taken = [[command().seconds for command in commands] for _ in range(rounds)]
    return [median(column) for column in zip(*taken, strict=True)]


class Commands:
    """Each public method is a measure, and yields its rows."""

    def __init__(self, args, folder):
        self.args, self.folder, self.test, self.out = args, folder, args.data / "test", folder / "out"
        self.model = ["--model", args.model] if args.model else []

    def _writing(self, *command):
        """Run a command whose last argument is a folder to fill."""
        shutil.rmtree(self.out, ignore_errors=True)
        return cost(*command, self.out)

    def _process(self, video):
        return self._writing(*LIVEFEAT, "process", video, *self.model, "--out")

    def _processed(self, frames, size):
        return f"`process`, {frames:,} frames of {size}, {sum(1 for _ in self.out.rglob('*.jpg')):,} crops"

    def _images(self, clip, count, size):
        return [filled(image, *size) for image, _ in islice(decode(self.test / clip), min(count, self.args.frames))]

    def _webcam(self, count):
        return encode(self.folder / "webcam.mp4", self._images("videos/webcam_lean.mp4", count, (640, 480)))

    def _camera(self, clip, frames):
        """A 720p video that runs forward and back, so that it repeats without a cut."""
        images, video = self._images(clip, 30, (1280, 720)), self.folder / "camera.mp4"
        looped(encode(self.folder / "once.mp4", images + images[::-1], CAMERA_RATE), video, frames)
        return video

    def small(self):
        frames = looped(self._webcam(300), video := self.folder / "480p.mp4", self.args.frames)
        loop = [self.args.peers, ROOT / "benchmarks" / "mesh_loop.py", video]
        theirs, ours = take_turns([lambda: self._writing(*loop), lambda: self._process(video)], self.args.rounds)
        against = f"OpenCV and Mesh loop: {theirs:.2f} s"
        yield self._processed(frames, "480p"), f"{ours:.2f} s", against, f"{theirs / ours:.1f}x the speed"

    def large(self):
        frames = looped(self.test / "videos/acted_1080p.mp4", video := self.folder / "1080p.mp4", self.args.frames)
        commands = [lambda: cost(sys.executable, "-c", DECODE, video), lambda: self._process(video)]
        theirs, ours = take_turns(commands, self.args.rounds)
        against = f"PyAV decoding with frame threads: {theirs:.2f} s"
        yield self._processed(frames, "1080p"), f"{ours:.2f} s", against, f"{ours / theirs:.2f}x the time"

    def start(self):
        video = self._webcam(1)
        commands = [lambda: cost(sys.executable, "-c", IMPORTS), lambda: self._process(video)]
        theirs, ours = take_turns(commands, 3 * self.args.rounds)
        against = f"`{IMPORTS}`: {theirs:.3f} s"
        yield "`process` on one frame, start to exit", f"{ours:.3f} s", against, f"{ours / theirs:.2f}x the time"

    def memory(self):
        video, peaks = self.folder / "1080p.mp4", []
        for length in (self.args.frames // 2, 5 * self.args.frames):
            frames = looped(self.test / "videos/acted_1080p.mp4", video, length)
            peaks.append((frames, self._process(video).megabytes))
        (frames, short), (more, long) = peaks
        against = f"{frames:,} frames: {short:.0f} MB"
        yield f"Peak memory, {more:,} frames of 1080p", f"{long:.0f} MB", against, f"{long / short:.2f}x"

    def live(self):
        video = self._camera("videos/dim_1080p.mp4", self.args.frames // 3)
        self._writing(*ON_A_SCREEN, *LIVEFEAT, "live", video, *self.model, "--out")
        summary = json.loads(next(self.out.glob("*/summary.json")).read_text())
        lost, lag = summary["dropped"] + summary["unsaved"], summary["lag_ms"]
        yield f"`live`, {summary['frames']:,} frames of 720p: dropped or not saved", lost, "", ""
        yield "`live`, capture to overlay: median, 99th percentile", f"{lag['median']}, {lag['p99']} ms", "", ""

    def empty_room(self):
        video = self._camera("no_face/bottles.mp4", self.args.frames // 8)
        taken = cost(*LIVEFEAT, "live", video, "--no-window", *self.model)
        with Worker([self.args.peers], "timer:Timer", "BlazeFace", None, None) as timer:
            timer.call("choose", 1, None)
            ours, theirs = taken.cpu_seconds / taken.seconds, timer.call("watch", video)
        yield (
            "`live` in an empty room, share of a core",
            f"{ours:.0%}",
            f"BlazeFace: {theirs:.0%}",
            f"{ours / theirs:.2f}x",
        )


def main():
    measures = ["small", "large", "start", "memory", "live", "empty_room"]
    parser = argparse.ArgumentParser(description=__doc__)
    add_common_options(parser)
    add_measure_option(parser, measures)
    parser.add_argument("--frames", type=int, default=2000, help="the length that all inputs scale with")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    if args.save and (args.model or args.measures != measures):
        parser.error("--save is for every measure and the bundled model")
    prepare_machine()
    with TemporaryDirectory() as folder:
        commands = Commands(args, Path(folder))
        rows = [row for measure in args.measures for row in getattr(commands, measure)()]
    results.report("commands", ["Measure", "livefeat", "Against", "Ratio"], rows, save=args.save)


if __name__ == "__main__":
    main()
