"""`livefeat live` at 720p and 30 fps: dropped frames, the time from capture to overlay, and an empty room's cost.

    xvfb-run -s "-screen 0 1600x900x24" python benchmarks/live.py DATA --peers PYTHON

A file played at its own speed stands in for the camera. The first run has the window open and saves crops. In the
second, livefeat and BlazeFace watch the same clip without a face, side by side, with no window.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice
from pathlib import Path

import cv2
from results import print_hardware, print_table
from systems import BlazeFace, Worker, add_common_options, environment

RATE = 30
SIZE = (1280, 720)
CLIP_FRAMES = 120


class Room:
    """Each method watches a clip at its own speed, and gives the share of one core that it took, decoding included."""

    def livefeat(self, path, model):
        from livefeat.app.live import LiveRun
        from livefeat.runs.settings import Settings
        from livefeat.sources.playback import Playback
        from livefeat.sources.video import VideoFile

        run = LiveRun(Playback(VideoFile(Path(path))), Settings(model), None)
        sys.stderr = open(os.devnull, "w")  # noqa: SIM115
        return self._load(run.play)

    def blazeface(self, path, _):
        detector, video = BlazeFace(), cv2.VideoCapture(path)

        def watch():
            due = time.perf_counter()
            while (image := video.read()[1]) is not None:
                detector.detect(image)
                due += 1 / RATE
                time.sleep(max(due - time.perf_counter(), 0))

        return self._load(watch)

    def _load(self, work):
        used, started = time.process_time(), time.perf_counter()
        work()
        return (time.process_time() - used) / (time.perf_counter() - started)


def prepare(source, path, frames):
    """A clip at 720p and 30 fps. It runs forward and back, so that it repeats without a cut."""
    from media import filled, looped

    from livefeat.exports.video_writer import VideoWriter

    video = cv2.VideoCapture(str(source))
    images = [filled(video.read()[1], *SIZE) for _ in range(CLIP_FRAMES // 2)]
    once = path.with_stem(f"{path.stem}_once")
    with VideoWriter(once, RATE) as writer:
        for index, image in enumerate(islice(cycle(images + images[::-1]), CLIP_FRAMES)):
            writer.add(image, index / RATE)
    looped(once, path, frames)
    return path


def main():
    from media import LIVEFEAT

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add_common_options(parser)
    parser.add_argument("--frames", type=int, default=3000, help="with a face (default: 3000)")
    parser.add_argument("--empty-frames", type=int, default=240, help="without one (default: 240)")
    args = parser.parse_args()
    print_hardware()
    with tempfile.TemporaryDirectory() as name, ThreadPoolExecutor() as pool:
        folder, test = Path(name), args.data / "test"
        face = pool.submit(prepare, test / "videos" / "dim_1080p.mp4", folder / "face.mp4", args.frames)
        empty = prepare(test / "no_face" / "bottles.mp4", folder / "empty.mp4", args.empty_frames)

        model = ["--model", args.model] if args.model else []
        command = [*LIVEFEAT, "live", face.result(), "--out", folder / "out", *model]
        with open(folder / "log", "w") as log:
            failed = subprocess.run(command, stdout=log, stderr=log, env=environment()).returncode
        if failed or "No window" in (folder / "log").read_text():
            sys.exit((folder / "log").read_text()[-2000:] if failed else "it needs a screen: run it under xvfb-run")
        summary = json.loads(next(folder.glob("out/*/summary.json")).read_text())

        def load(python, system):
            with Worker(python, "live:Room") as worker:
                return worker.call(system, empty, args.model)

        ours, theirs = pool.map(load, (sys.executable, args.peers), ("livefeat", "blazeface"))

    rows = [
        ("frames tracked; with the face found", f"{summary['frames']:,}; {summary['frames_with_faces']:,}", ""),
        ("frames dropped or not saved", summary["dropped"] + summary["unsaved"], "0"),
        ("capture to overlay, median, ms", summary["lag_ms"]["median"], ""),
        ("capture to overlay, 99th percentile, ms", summary["lag_ms"]["p99"], "under 10"),
        ("empty room, livefeat, % of a core", f"{100 * ours:.1f}", "under BlazeFace"),
        ("empty room, BlazeFace, % of a core", f"{100 * theirs:.1f}", ""),
    ]
    print_table(("Measure", "Result", "Target"), rows)


if __name__ == "__main__":
    main()
