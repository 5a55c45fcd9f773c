"""Makes exports from a saved run, so that they can be added later without tracking again."""

import threading
from collections.abc import Collection, Generator, Iterator
from contextlib import ExitStack

from livefeat.app.threads import Prefetch, Worker
from livefeat.display.overlay import annotated
from livefeat.exports.aligned_video import AlignedVideos, passes
from livefeat.exports.best_crops import BestCrops
from livefeat.exports.sound import Sound
from livefeat.exports.tables import write_csv, write_mot
from livefeat.exports.video_writer import VideoWriter
from livefeat.runs.atomic import write_file
from livefeat.runs.crops import encode_image
from livefeat.runs.layout import aligned_name
from livefeat.runs.run import Run
from livefeat.sources.frame import Frame
from livefeat.sources.source import Source
from livefeat.sources.video import VideoFile
from livefeat.vision.face import Face


def export_tables(run: Run, wanted: Collection[str]) -> None:
    """Write the wanted tables, and list them under "exports" in the run's summary (which is not saved)."""
    for kind, name, write in (("csv", "track.csv", write_csv), ("mot", "mot.txt", write_mot)):
        if kind in wanted:
            write(run, run.folder / name)
            run.summary.setdefault("exports", {})[kind] = [name]


def export_pictures(run: Run, source: Source, wanted: Collection[str]) -> Generator[float, None, None]:
    """The same for the exports that read the input again. It works as it is iterated, and gives each frame's time."""
    made = run.summary.setdefault("exports", {})
    groups = passes(run) if "aligned" in wanted and not source.still else []
    rate = (source.rate or 30) / run.settings.every
    best = BestCrops(run) if "report" in wanted else None
    with ExitStack() as stack:
        annotator = stack.enter_context(_Annotator(run, source)) if "annotated" in wanted else None
        aligned = stack.enter_context(AlignedVideos(run, groups[0], rate)) if groups else None
        if annotator or aligned or (best and run.people):
            for frame, faces, tracked in _replay(run, source, stack, every_frame=bool(annotator)):
                if annotator:
                    annotator.add(frame, faces)
                if aligned and tracked:
                    aligned.add(frame, faces)
                if best and tracked:
                    best.add(frame, faces)
                yield frame.time
    for group in groups[1:]:
        with AlignedVideos(run, group, rate) as aligned:
            for frame, faces, _ in _replay(run, source, aligned, every_frame=False):
                aligned.add(frame, faces)
                yield frame.time
    if annotator:
        made["annotated"] = [annotator.name]
    if "aligned" in wanted:
        made["aligned"] = [aligned_name(id_) for id_ in run.people if groups]
    if best:
        made["report"] = best.save()


def _replay(run: Run, source: Source, stack: ExitStack, every_frame: bool) -> Iterator[tuple[Frame, list[Face], bool]]:
    """Each frame, its faces, and whether it was tracked. One that was not has the faces of the last that was."""
    settings, stop = run.settings, threading.Event()
    frames = source.frames(stop, start=settings.start, end=settings.end, every=1 if every_frame else settings.every)
    prefetched = stack.enter_context(Prefetch(frames, stop))
    stack.callback(stop.set)
    records = iter(run)
    upcoming = next(records, None)
    faces: list[Face] = []
    for frame in prefetched:
        tracked = upcoming is not None and upcoming.index == frame.index
        if upcoming and tracked:
            faces, upcoming = upcoming.faces, next(records, None)
        yield frame, faces, tracked


class _Annotator(ExitStack):
    """Draws on the caller's thread, and encodes on another."""

    def __init__(self, run: Run, source: Source) -> None:
        super().__init__()
        self.name = "annotated.jpg" if source.still else "annotated.mp4"
        self._path, self._names, self._still = run.folder / self.name, run.names, source.still
        settings, sound = run.settings, None
        self._zero = run.summary["span"][0]
        if isinstance(source, VideoFile):
            sound = Sound(source.path, source.origin, self._zero if settings.start else None, settings.end)
            self._zero = sound.start
            run.summary["warnings"] = list(dict.fromkeys((*run.summary["warnings"], *sound.warnings)))
        if not source.still:
            video = self.enter_context(VideoWriter(self._path, source.rate or 30, sound=sound))
            self._encoder = self.enter_context(Worker(video.add, size=2))

    def add(self, frame: Frame, faces: list[Face]) -> None:
        image = annotated(frame.picture, faces, names=self._names)
        if self._still:
            write_file(self._path, encode_image(image))
        else:
            self._encoder.put(image, frame.time - self._zero)
