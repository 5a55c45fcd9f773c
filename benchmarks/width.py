"""Times every way into livefeat, from 240p to 4K, with no face, one and eight, and at ten times the length.

The inputs are made here: FairFace photos that drift over a hand-held clip without a face.
"""

import argparse
import compileall
import math
import shutil
import sys
from itertools import product
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

import cv2
import results
from media import LIVEFEAT, RATE, cost, encode, filled, looped
from speed import timed
from systems import ROOT, Worker, add_common_options, reported

from livefeat import align
from livefeat.evaluation.clips import Clip
from livefeat.evaluation.stills import read_image
from livefeat.evaluation.system import Livefeat
from livefeat.labels import read_labels

SIZES = {"240p": (426, 240), "480p": (854, 480), "720p": (1280, 720), "1080p": (1920, 1080), "4K": (3840, 2160)}
CROWDS = (0, 1, 8)
EXPORTS = ("--crops=none", "--crops=all", "--crops=10", "--csv", "--mot", "--annotated", "--aligned", "--report")
SHOT = 50
"""Frames before a scene repeats or its people change."""


class Stage:
    """Makes the inputs."""

    def __init__(self, data):
        labels = read_labels(Path(data) / "test" / "fairface")
        self._people = list(zip(labels.images, labels.points, strict=True))
        backdrop = [
            image for image, _ in Clip(Path(data) / "test" / "no_face" / "cockatoo.mp4", {}, SHOT // 2).frames()
        ]
        self._backdrop = backdrop + backdrop[::-1]

    def frames(self, size, crowd, first=0, count=SHOT):
        width, height = SIZES[size]
        side = height * 2 // 5
        people = [self._people[27 * (first + number) % len(self._people)] for number in range(crowd)]
        tiles = [align(read_image(path), reported(points), "portrait", size=side) for path, points in people]
        for index, backdrop in enumerate(self._backdrop[:count]):
            image = filled(backdrop, width, height)
            for number, tile in enumerate(tiles):
                angle = 2 * math.pi * index / SHOT + number
                x = round(number % 4 * width / 4 + (width / 4 - side) * (1 + math.cos(angle)) / 2)
                y = round(number // 4 * height / 2 + (height / 2 - side) * (1 + math.sin(angle)) / 2)
                image[y : y + side, x : x + side] = tile
            yield image


class Library(Stage):
    """Lives in a worker, whose numerical libraries have one thread."""

    def run(self, size, crowd, model):
        system, tracking, lone, aligning, seen = Livefeat(model), [], [], [], []
        update = system.tracker()
        for index, image in enumerate(self.frames(size, crowd)):
            milliseconds, faces = timed(update, image, index / RATE)
            tracking.append(milliseconds)
            seen.append(len(faces))
            aligning += [timed(align, image, face)[0] for face in faces]
            if index % 5 == 0:
                lone.append(timed(system.detect, image)[0])
        times = mean(lone[1:]), mean(tracking[1:]), max(tracking[1:])
        return [f"{mean(seen):.1f}", *(f"{ms:.2f}" for ms in times), f"{mean(aligning):.2f}" if aligning else ""]


class Width:
    """Each public method yields a table's header, then its rows."""

    def __init__(self, args, folder):
        self.args, self.folder, self.stage = args, folder, Stage(args.data)
        self.frames = 10 * SHOT // args.shorter

    def _command(self, *arguments, **options):
        out, model = self.folder / "out", ["--model", self.args.model] if self.args.model else []
        result = cost(*LIVEFEAT, *arguments, *model, "--out", out, **options)
        shutil.rmtree(out, ignore_errors=True)
        return result

    def _video(self, size, crowd, frames):
        shot, video = self.folder / f"{size}-{crowd}.mp4", self.folder / "video.mp4"
        looped(shot if shot.exists() else encode(shot, self.stage.frames(size, crowd)), video, frames)
        return video

    def library(self):
        yield "Size", "Faces", "Tracked", "`detect`, ms", "`Tracker`, ms", "Slowest frame, ms", "`align`, ms a face"
        with Worker(sys.executable, "width:Library", self.args.data) as worker:
            for size, crowd in product(self.args.sizes, CROWDS):
                yield size, crowd, *worker.call("run", size, crowd, self.args.model)

    def commands(self):
        yield "Size", "Faces", "`process`, fps", "`process`, MB", "`enroll`, s", "`live`, % of a core"
        for size, crowd in product(self.args.sizes, CROWDS):
            process = self._command("process", self._video(size, crowd, self.frames))
            video = self._video(size, crowd, 2 * SHOT)
            enroll = self._command("enroll", "someone", "--source", video, may_refuse=True)
            live = self._command("live", video, "--no-window")
            figures = self.frames / process.seconds, process.megabytes
            yield (
                size,
                crowd,
                *map(round, figures),
                f"{enroll.seconds:.2f}",
                round(100 * live.cpu_seconds / live.seconds),
            )

    def exports(self):
        yield f"`process` on {self.frames} frames of 720p, with", "No face, s", "One, s", "Eight, s"
        for option in EXPORTS:
            costs = [self._command("process", self._video("720p", crowd, self.frames), option) for crowd in CROWDS]
            yield f"`{option}`", *(f"{each.seconds:.2f}" for each in costs)

    def batch(self):
        yield "`process` on a folder of 480p", "Seconds", "ms a file", "MB"
        for count, suffix in ((200 // self.args.shorter, "mp4"), (2000 // self.args.shorter, "jpg")):
            (inputs := self.folder / suffix).mkdir()
            for number in range(count):
                path = inputs / f"{number}.{suffix}"
                if number >= count // 10:
                    shutil.copy(path.with_stem(str(number % (count // 10))), path)
                elif suffix == "mp4":
                    encode(path, self.stage.frames("480p", 1, number))
                else:
                    cv2.imwrite(str(path), next(self.stage.frames("480p", 1, number)))
            taken = self._command("process", inputs)
            what = f"{count:,} " + (f"clips of {SHOT} frames" if suffix == "mp4" else "photos")
            yield what, f"{taken.seconds:.1f}", f"{1000 * taken.seconds / count:.1f}", round(taken.megabytes)

    def length(self):
        yield "`process` at 480p", "Frames", "Seconds", "ms a frame", "MB"
        crowds = (1, 3, 0, 2) * (10 // self.args.shorter)
        shots = (self.stage.frames("480p", crowd, 3 * number) for number, crowd in enumerate(crowds))
        changing = encode(self.folder / "changing.mp4", (image for shot in shots for image in shot))
        steady = encode(self.folder / "steady.mp4", self.stage.frames("480p", 1))
        for what, source in (("one person stays", steady), ("people come and go", changing)):
            for frames in (4 * self.frames, 40 * self.frames):
                looped(source, video := self.folder / "video.mp4", frames)
                taken = self._command("process", video)
                yield (
                    what,
                    f"{frames:,}",
                    f"{taken.seconds:.1f}",
                    f"{1000 * taken.seconds / frames:.2f}",
                    round(taken.megabytes),
                )


def main():
    measures = ["library", "commands", "exports", "batch", "length"]
    parser = argparse.ArgumentParser(description=__doc__)
    add_common_options(parser)
    parser.add_argument("--measures", nargs="+", choices=measures, default=measures)
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument(
        "--shorter", type=int, choices=(1, 2, 5, 10), default=1, help="divide lengths and counts by this"
    )
    args = parser.parse_args()
    compileall.compile_dir(ROOT / "livefeat", quiet=1)  # As installing does.
    results.print_hardware()
    with TemporaryDirectory() as folder:
        width = Width(args, Path(folder))
        for measure in args.measures:
            header, *rows = getattr(width, measure)()
            results.print_table(header, rows)


if __name__ == "__main__":
    main()
