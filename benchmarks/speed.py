"""Time per frame of livefeat and its peers, taking turns on one core. About a minute."""

import argparse
import os
from collections import defaultdict
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
import results
from media import RATE, filled
from systems import NAMES, add_system_options, make_system, worker_for

from livefeat.evaluation.clips import find_videos, read_clip

FRAMES = 75
TRACK, TAIL, DETECT, FOUND = "tracking, ms", "tracking, 99th percentile, ms", "detect, ms", "frames with a face, %"


class Timer:
    def __init__(self, name, data, model):
        # Told to expect one face, Mesh skips its detector while it tracks. livefeat goes on looking for eight.
        self._system = make_system(name, Path(data), model=model, max_faces=8 if name == "livefeat" else 1)

    def run(self, path):
        """Milliseconds for each frame tracked and each lone frame. First calls, which set things up, are left out."""
        frames, update = np.load(path), self._system.tracker()
        tracked = [timed(update, image, index / RATE) for index, image in enumerate(frames)][1:]
        lone = [timed(self._system.detect, image) for image in frames[::5]][1:]
        return {
            TRACK: [ms for ms, _ in tracked],
            DETECT: [ms for ms, _ in lone],
            FOUND: [100 * bool(faces) for _, faces in tracked],
        }


def timed(function, *arguments):
    start = perf_counter()
    result = function(*arguments)
    return 1000 * (perf_counter() - start), result


def decode(data, folder):
    """Save 640x480 frames of each studio and webcam clip, from its first labelled face on."""
    for path in find_videos(data / "test" / "videos"):
        if "studio" in path.stem or "webcam" in path.stem:
            clip = read_clip(path)
            frames = list(replace(clip, length=min(clip.faces) + FRAMES).frames())[-FRAMES:]
            np.save(folder / path.stem, [filled(image, 640, 480) for image, _ in frames])
    return sorted(folder.iterdir())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_system_options(parser, NAMES)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--save", action="store_true", help="replace results/speed.json")
    args = parser.parse_args()
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])

    samples = {name: defaultdict(list) for name in args.systems}
    with TemporaryDirectory() as folder, ExitStack() as stack:
        clips = decode(args.data, Path(folder))
        workers = {name: stack.enter_context(worker_for(name, args, "speed:Timer")) for name in args.systems}
        for worker in workers.values():
            worker.call("run", clips[0])
        for clip in clips * args.rounds:
            for name, worker in workers.items():
                for measure, values in worker.call("run", clip).items():
                    samples[name][measure] += values

    table = {
        name: {measure: float(np.mean(values)) for measure, values in taken.items()}
        | {TAIL: float(np.percentile(taken[TRACK], 99))}
        for name, taken in samples.items()
    }
    if args.save:
        results.save("speed", table)
    rows = [[row, *(f"{figures[row]:.2f}" for figures in table.values())] for row in (TRACK, TAIL, DETECT, FOUND)]
    if "Mesh" in table:
        for row, name in ((TRACK, "tracking"), (DETECT, "detect")):
            rows.append(
                [f"{name}, times Mesh's speed", *(f"{table['Mesh'][row] / own[row]:.1f}" for own in table.values())]
            )
    results.print_hardware()
    results.print_table(["Measure", *table], rows)


if __name__ == "__main__":
    main()
