"""The runs of `live` and `demo`, and what they save."""

import itertools
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from livefeat.app.loop import Result, TrackingLoop
from livefeat.app.monitor import POLL_SECONDS, Monitor
from livefeat.app.printer import RecordPrinter
from livefeat.app.threads import Prefetch, Worker
from livefeat.app.tracking import FrameTracker
from livefeat.display.console import Dashboard, Status
from livefeat.display.overlay import annotated
from livefeat.display.preview import Preview
from livefeat.display.window import Window
from livefeat.exports.video_writer import VideoWriter
from livefeat.runs.atomic import cannot_write, make_folder, write_file
from livefeat.runs.crops import encode_image
from livefeat.runs.settings import Settings
from livefeat.runs.writer import RunWriter, record_run
from livefeat.sources.frame import Frame
from livefeat.sources.source import Source
from livefeat.vision.face import Face

KEYS = (
    ("q", "quit"),
    ("space", "pause"),
    (".", "step"),
    ("v", "method"),
    ("r", "reacquire"),
    ("f", "full screen"),
    ("l", "loop"),
    ("m", "mirror"),
    ("s", "snapshot"),
)


@dataclass(frozen=True)
class Saving:
    """Where and how a run is saved."""

    out: Path
    dated: bool = True
    """In a new dated folder in `out`, and not in `out` itself."""
    overwrite: bool = False
    record: bool = False


def dated_folder(parent: Path) -> Path:
    """Make a folder that no other run has, named for the local time."""
    make_folder(parent)
    stamp = f"{datetime.now():%Y-%m-%d_%H-%M-%S}"
    for number in itertools.count(1):
        folder = parent / (stamp if number == 1 else f"{stamp}_{number}")
        try:
            folder.mkdir(0o700)
            break
        except FileExistsError:
            continue
        except OSError as error:
            raise cannot_write(folder, error) from error
    return folder


class LiveRun:
    """Tracking, saving, printing and the window each have a thread, so that none of them can hold another back."""

    def __init__(
        self,
        source: Source,
        settings: Settings,
        window: Window | None,
        *,
        mirrored: bool = False,
        saving: Saving | None = None,
        printer: RecordPrinter | None = None,
    ) -> None:
        self.source, self.printer = source, printer
        self.tracker = FrameTracker(settings, still=source.still)
        self.loop = TrackingLoop(source, self.tracker, overlap=False)
        keys = [(key, action) for key, action in KEYS if (key != "l" or source.path) and (key != "s" or saving)]
        preview = Preview(settings.preset, settings.margin, mirrored)
        self.monitor = Monitor(source, self.loop, self.tracker, window, preview, keys)
        self.saver = Worker(self._save, drop=source.live)
        self.writer: RunWriter | None = None
        self._settings, self._saving = settings, saving
        self._video: VideoWriter | None = None
        self._files, self._video_file = ExitStack(), ExitStack()

    @property
    def warnings(self) -> list[str]:
        return self.source.warnings + self.tracker.warnings

    def play(self, *, whole: bool = False) -> None:
        """Run it. Quitting and Ctrl-C finish the run, unless it must be `whole`: that one has to reach its end."""
        with self._files, self._video_file:
            if whole and self._saving:
                self._open(self._saving)
            try:
                self._watch()
            except KeyboardInterrupt:
                if whole:
                    raise
            if self.writer and (self.source.ended or not whole):
                self._finish(self.writer)

    def status(self) -> Status:
        status = self.monitor.status()
        if self._saving:
            status.crops = self.writer.crops if self.writer else 0
            status.stages = {**status.stages, "write": self.saver.timer.recent}
        if self.saver.dropped:
            status.rows = [*status.rows, f"{self.saver.dropped:,} frames not saved: writing cannot keep up"]
        return status

    def _watch(self) -> None:
        tracked = Prefetch(self._track(), self.loop.stop, drop=True)
        dashboard = Dashboard(self.source.name, self.status, notes_only=self.printer is not None)
        with dashboard, self.saver, self.loop, tracked:
            try:
                for results in tracked.poll(POLL_SECONDS):
                    key = self.monitor.show(results)
                    if key == "q" or (self.printer and self.printer.closed):
                        self.loop.stop.set()
                    elif key == "s":
                        self._snapshot()
            finally:
                self.loop.stop.set()

    def _track(self) -> Iterator[Result]:
        """Runs on the tracking thread: a window that is being dragged must not cost the recording a frame."""
        for result in self.loop:
            if self._saving:
                if self.writer is None:  # Not before, so that a source that fails to open leaves no folder.
                    self._open(self._saving)
                self.saver.put(*result)
            elif self.printer:
                self.printer.write(*result)
            yield result

    def _open(self, saving: Saving) -> None:
        folder = dated_folder(saving.out) if saving.dated else saving.out
        source = {"name": self.source.name, "started": datetime.now().astimezone().isoformat("T", "seconds")}
        echo = self.printer.print if self.printer else None
        run = record_run(folder, source, self._settings, overwrite=saving.overwrite, echo=echo)
        self.writer = self._files.enter_context(run)
        if saving.record:
            video = VideoWriter(self.writer.folder / "annotated.mp4", self.source.rate or 30.0, recording=True)
            self._video = self._video_file.enter_context(video)

    def _save(self, frame: Frame, faces: list[Face]) -> None:
        assert self.writer
        self.writer.write(frame, faces)
        if self._video:
            self._video.add(annotated(frame.picture, faces), frame.time)

    def _snapshot(self) -> None:
        if not self._saving:
            self.monitor.flash("Nothing is saved without --out DIR")
        elif self.writer and self.monitor.newest:
            frame, faces = self.monitor.newest
            folder = self.writer.folder / "snapshots"
            make_folder(folder)
            write_file(folder / f"{frame.index:06d}.jpg", encode_image(annotated(frame.picture, [])))
            write_file(folder / f"{frame.index:06d}_annotated.jpg", encode_image(annotated(frame.picture, faces)))
            self.monitor.flash(f"Saved snapshots/{frame.index:06d}.jpg")

    def _finish(self, writer: RunWriter) -> None:
        self._video_file.close()
        # A recording has its ids drawn in, and the records must agree with it.
        writer.close(None if self._video else self.tracker.regroup())
        writer.finish(
            dropped=self.loop.dropped,
            unsaved=self.saver.dropped,
            reopened=self.source.reopened,
            lag_ms={"median": self.monitor.lag_ms(0.5), "p99": self.monitor.lag_ms(0.99)},
            warnings=self.warnings,
        )
