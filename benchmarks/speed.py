"""Time a frame of livefeat and its peers, taking turns on one core. Under two minutes."""

import argparse
import os
from collections import defaultdict
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import results
from data import TestData
from media import filled
from systems import EXPECTED_FACES, FRAME_BY_FRAME, NAMES, add_measure_option, add_system_options, python_for
from worker import Worker

from livefeat.app.evaluate import decode

FRAMES, LONE_EVERY = 120, 10
TURN = 60
"""The frames that a system takes before the next has its turn."""
SAMPLED_EVERY = 20
"""A peer that remembers nothing costs the same on every frame, so it is timed on one in so many."""
COARSE_MIN_FACE = 26

TRACK, TAIL, SLOWEST = "tracking at 640x480", "tracking at 640x480, 99th percentile", "tracking at 640x480, slowest"
SCENES, DETECT, COARSE = "tracking on scenes", "`detect` at 640x480", f"`detect` with `min_face={COARSE_MIN_FACE}`"
EMPTY, CROWDS = "`detect` at 640x480 with no face", "`detect` on crowds"
# For each row, the system and the row that livefeat's time is set against.
AGAINST = {
    TRACK: ("Mesh", TRACK),
    TAIL: ("Mesh", TRACK),
    SLOWEST: ("Mesh", TRACK),
    SCENES: ("Mesh", SCENES),
    DETECT: ("Mesh", DETECT),
    COARSE: ("Mesh", DETECT),
    EMPTY: ("livefeat", DETECT),
    CROWDS: ("YuNet", CROWDS),
}


class Race:
    """Each public method is a measure. It adds to `samples`: milliseconds by system and row."""

    def __init__(self, timers, data, frames, scratch):
        self._timers, self._data, self._frames, self._file = timers, data, frames, scratch / "pictures.npy"
        self.samples = {name: defaultdict(list) for name in timers}

    def _choose(self, expected_faces, min_face=None):
        for timer in self._timers.values():
            timer.call("choose", expected_faces, min_face)

    def _decoded(self, path, count=None):
        return islice(decode(path), min(filter(None, (count, self._frames)), default=None))

    def _track(self, row, frames):
        """The first frame is left out: on it, Mesh is still building its graph."""
        taken = {name: [] for name in self._timers}
        for timer in self._timers.values():
            timer.call("start")
        frames = iter(frames)
        while turn := list(islice(frames, TURN)):
            images, times = zip(*turn, strict=True)
            np.save(self._file, images)
            for name, timer in self._timers.items():
                taken[name] += timer.call("track", self._file, times, SAMPLED_EVERY if name in FRAME_BY_FRAME else 1)
        for name, times in taken.items():
            self.samples[name][row] += times[1:]

    def _detect(self, row, images, names):
        np.save(self._file, images)
        for name in names:
            self.samples[name][row] += self._timers[name].call("detect", self._file)

    def one_face(self):
        for clip in self._data.clips("videos"):
            if max(map(len, clip.rows.values())) == 1:
                frames = [(filled(image, 640, 480), time) for image, time in self._decoded(clip.path, FRAMES)]
                lone = [image for image, _ in frames[::LONE_EVERY]]
                self._choose(1)
                self._track(TRACK, frames)
                self._detect(DETECT, lone, self._timers)
                if "livefeat" in self._timers:
                    self._timers["livefeat"].call("choose", 1, COARSE_MIN_FACE)
                    self._detect(COARSE, lone, ["livefeat"])

    def no_face(self):
        self._choose(1)
        for path in self._data.videos("no_face"):
            frames = islice(self._decoded(path, 2 * FRAMES), 0, None, LONE_EVERY)
            self._detect(EMPTY, [filled(image, 640, 480) for image, _ in frames], self._timers)

    def scenes(self):
        self._choose(EXPECTED_FACES)
        for path in self._data.videos("scenes"):
            self._track(SCENES, self._decoded(path))

    def crowds(self):
        self._choose(EXPECTED_FACES)
        for _, image, _ in islice(self._data.photos("crowds"), self._frames):
            self._detect(CROWDS, [image], self._timers)


def figures_of(samples):
    figures = {row: float(np.mean(times)) for row, times in samples.items() if times}
    if TRACK in figures:
        figures |= {TAIL: float(np.percentile(samples[TRACK], 99)), SLOWEST: max(samples[TRACK])}
    return figures


def table_of(figures):
    """The header and rows, from milliseconds by system and row."""
    systems, rows = [name for name in NAMES if name in figures], []
    for row, (rival, rival_row) in AGAINST.items():
        ours, theirs = figures.get("livefeat", {}).get(row), figures.get(rival, {}).get(rival_row)
        whose = "its own with a face" if rival == "livefeat" else f"{rival}'s mean"
        cells = [f"{figures[name][row]:.2f}" if row in figures[name] else "" for name in systems]
        if any(cells):
            rows.append([row, *cells, f"{theirs / ours:.1f}x {whose}" if ours and theirs else ""])
    return ["Milliseconds a picture", *systems, "livefeat's speed"], rows


def main():
    measures = ["one_face", "no_face", "scenes", "crowds"]
    parser = argparse.ArgumentParser(description=__doc__)
    add_system_options(parser, ["livefeat", "Mesh", "YuNet"])
    add_measure_option(parser, measures)
    parser.add_argument("--only", default="*", metavar="PATTERN", help="use only the clips with such names")
    parser.add_argument("--frames", type=int, metavar="N", help="use at most N frames of a clip, and N photos")
    args = parser.parse_args()
    if args.save and (args.only != "*" or args.frames or args.model or args.measures != measures):
        parser.error("--save is for every measure, the whole data and the bundled model")
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])

    with TemporaryDirectory() as scratch, ExitStack() as stack:
        timers = {
            name: stack.enter_context(
                Worker(python_for(name, args), "timer:Timer", name, args.data / "peers", args.model)
            )
            for name in args.systems
        }
        race = Race(timers, TestData(args.data, args.only), args.frames, Path(scratch))
        for measure in args.measures:
            getattr(race, measure)()
    figures = {name: figures_of(samples) for name, samples in race.samples.items()}
    results.report("speed", *table_of(figures), save=args.save)


if __name__ == "__main__":
    main()
