"""Makes exports from a saved run, so that they can be added later without tracking again."""

import math
import threading
from collections import Counter
from collections.abc import Callable, Collection
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from livefeat.app.loop import Result, Stats, run_loop
from livefeat.display.overlay import annotated
from livefeat.exports.aligned_video import SteadyVideos
from livefeat.exports.tables import write_csv, write_mot
from livefeat.exports.video_writer import Sound, VideoWriter
from livefeat.runs.atomic import write_file
from livefeat.runs.crops import CropWriter, encode_image
from livefeat.runs.records import Run
from livefeat.runs.settings import Settings
from livefeat.sources.frame import Frame
from livefeat.sources.photo import PhotoFile
from livefeat.sources.source import Source
from livefeat.sources.video import VideoFile
from livefeat.vision.face import Face

REPORT_CROPS = 6
REPORT_CANDIDATES = 60
"""How many of a person's frames, evenly spread, are scored for the report."""

Sink = Callable[[Frame, list[Face]], None]


def export(
    run: Run,
    media: Source,
    settings: Settings,
    wanted: Collection[str],
    render: Callable[[Result | None, Stats], None],
) -> None:
    """Write the `wanted` exports, and list their files under "exports" in the run's summary (which is not saved)."""
    made: dict[str, list[str]] = {}
    for kind, name, write in (("csv", "track.csv", write_csv), ("mot", "mot.txt", write_mot)):
        if kind in wanted:
            write(run, run.folder / name)
            made[kind] = [name]
    still = isinstance(media, PhotoFile)
    every_frame: list[Sink] = []
    tracked_frames: list[Sink] = []
    with ExitStack() as stack:
        if "annotated" in wanted:
            made["annotated"] = ["annotated.jpg" if still else "annotated.mp4"]
            every_frame.append(_annotator(run, media, settings, made["annotated"][0], stack))
        if "aligned" in wanted:
            made["aligned"] = []
            if not still:
                videos = stack.enter_context(SteadyVideos(run, settings, (media.rate or 30) / settings.every))
                tracked_frames.append(videos.add)
                made["aligned"] = list(videos.names.values())
        if "report" in wanted:
            picker = _ReportPicker(run, settings)
            tracked_frames.append(picker.add)
        if every_frame or (tracked_frames and run.summary["people"]):
            _replay(run, media, settings, every_frame, tracked_frames, render)
    if "report" in wanted:
        made["report"] = picker.note_in_summary()
    run.summary["exports"] = run.summary.get("exports", {}) | made


def _replay(
    run: Run,
    media: Source,
    settings: Settings,
    every_frame: list[Sink],
    tracked_frames: list[Sink],
    render: Callable[[Result | None, Stats], None],
) -> None:
    """Decode the input again. A frame that was not tracked comes with the faces of the last one that was."""
    stop = threading.Event()
    records = iter(run)
    upcoming = next(records, None)
    faces: list[Face] = []

    def write(frame: Frame, _: list[Face]) -> None:
        nonlocal upcoming, faces
        if stop.is_set():  # An interrupted export is thrown away, so the queued frames need not be encoded.
            return
        sinks = every_frame
        if upcoming and upcoming.index == frame.index:
            faces, upcoming, sinks = upcoming.faces, next(records, None), every_frame + tracked_frames
        for sink in sinks:
            sink(frame, faces)

    frames = media.frames(stop, start=settings.start, end=settings.end, every=1 if every_frame else settings.every)
    run_loop(frames, lambda frame: [], write=write, render=render, stop=stop, tick=0.1)


def _annotator(run: Run, media: Source, settings: Settings, name: str, stack: ExitStack) -> Sink:
    if isinstance(media, PhotoFile):
        return lambda frame, faces: write_file(run.folder / name, encode_image(annotated(frame.picture, faces)))
    first = run.summary["span"][0]
    sound = None
    if isinstance(media, VideoFile):
        sound = Sound(media.path, media.origin + first, media.origin + (settings.end or math.inf))
    video = stack.enter_context(VideoWriter(run.folder / name, media.rate or 30, sound=sound))
    return lambda frame, faces: video.add(annotated(frame.picture, faces), frame.time - first)


class _ReportPicker:
    """Splits each person's frames into a few equal stretches, and keeps the best crop of each under best/."""

    def __init__(self, run: Run, settings: Settings) -> None:
        small = replace(settings, crops=1, size=112, crop_format="jpg", quality=85)
        self._stretches = [CropWriter(run.folder, small, room="best") for _ in range(REPORT_CROPS)]
        self._people: dict[int, dict[str, Any]] = {person["id"]: person for person in run.summary["people"]}
        self._seen: Counter[int] = Counter()
        self._times: dict[int, float] = {}

    def add(self, frame: Frame, faces: list[Face]) -> None:
        for face in faces:
            if face.id in self._people:
                seen, total = self._seen[face.id], self._people[face.id]["frames"]
                if seen % math.ceil(total / REPORT_CANDIDATES) == 0:
                    self._stretches[seen * REPORT_CROPS // total].offer(frame, face)
                    self._times[frame.index] = frame.time
                self._seen[face.id] += 1

    def note_in_summary(self) -> list[str]:
        """Give each person a list of their best frames, and return the files' names."""
        best = dict(item for stretch in self._stretches for item in stretch.best().items())
        for person in self._people.values():
            person["best"] = []
        for index, face_id in best:
            self._people[face_id]["best"].append({"frame": index, "time": self._times[index]})
        return list(best.values())
