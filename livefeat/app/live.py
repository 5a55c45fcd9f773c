"""The runs of `live` and `demo`, and what they save."""

import itertools
import threading
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path

from livefeat.app.tracking import tracker_for
from livefeat.app.watch import Watch
from livefeat.display.console import Status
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


def dated_folder(parent: Path) -> Path:
    """Make a folder that no other run has, named for the local time."""
    make_folder(parent)
    stamp = f"{datetime.now():%Y-%m-%d_%H-%M-%S}"
    for number in itertools.count(1):
        folder = parent / (stamp if number == 1 else f"{stamp}_{number}")
        try:
            folder.mkdir()
            break
        except FileExistsError:
            continue
        except OSError as error:
            raise cannot_write(folder, error) from error
    return folder


class LiveRun(Watch):
    """Saves to `out`, or to a new dated folder in it, and saves nothing without it."""

    keys = "q quit   space pause   s snapshot   v method   m mirror"

    def __init__(
        self,
        source: Source,
        settings: Settings,
        window: Window | None,
        *,
        mirrored: bool = True,
        out: Path | None = None,
        dated: bool = True,
        overwrite: bool = False,
        record: bool = False,
    ) -> None:
        super().__init__(source, tracker_for(settings), window, Preview(settings.preset, settings.margin, mirrored))
        self.writer: RunWriter | None = None
        self._settings, self._out, self._dated, self._overwrite, self._record = settings, out, dated, overwrite, record
        self._video: VideoWriter | None = None
        self._files, self._video_file = ExitStack(), ExitStack()
        self._opening = threading.Lock()

    def play(self, *, whole: bool = False) -> None:
        """Run it. Quitting and Ctrl-C end a live run normally; a `whole` one drops no frame and must reach its end."""
        with self._files, self._video_file:
            if whole and self._out:
                self._open(self._out)
            try:
                self.run(self._write if self._out else None, drop=not whole)
            except KeyboardInterrupt:
                if whole:
                    raise
            if self.writer and (self.source.ended or not whole):
                self._video_file.close()
                self.writer.finish(
                    dropped=self.dropped,
                    unsaved=self.stats.unsaved,
                    reopened=self.source.reopened,
                    lag_ms={"median": self.lag_ms(0.5), "p99": self.lag_ms(0.99)},
                    warnings=self.source.warnings,
                )

    def status(self) -> Status:
        status = super().status()
        if self._out:
            status.crops = self.writer.crops if self.writer else 0
        if self.stats.unsaved:
            status.rows = [*status.rows, f"{self.stats.unsaved:,} frames not saved: writing cannot keep up"]
        return status

    def press(self, key: str) -> None:
        if key != "s":
            super().press(key)
        elif not self._out:
            self.flash("Nothing is saved without --out DIR")
        elif self.shown:
            frame, faces = self.shown
            folder = self._open(self._out).folder / "snapshots"
            make_folder(folder)
            plain = frame.picture.bgr(0, 0, frame.picture.width, frame.picture.height)
            write_file(folder / f"{frame.index:06d}.jpg", encode_image(plain))
            write_file(folder / f"{frame.index:06d}_annotated.jpg", encode_image(annotated(frame.picture, faces)))
            self.flash(f"Saved snapshots/{frame.index:06d}.jpg")

    def _open(self, out: Path) -> RunWriter:
        """Put off until there is something to save, so that a source that fails to open leaves no folder."""
        with self._opening:
            if self.writer is None:
                folder = dated_folder(out) if self._dated else out
                source = {"name": self.source.name, "started": datetime.now().astimezone().isoformat("T", "seconds")}
                run = record_run(folder, source, self._settings, overwrite=self._overwrite)
                self.writer = self._files.enter_context(run)
                if self._record:
                    video = VideoWriter(folder / "annotated.mp4", self.source.rate or 30.0, keep_partial=True)
                    self._video = self._video_file.enter_context(video)
            return self.writer

    def _write(self, frame: Frame, faces: list[Face]) -> None:
        assert self._out
        self._open(self._out).write(frame, faces)
        if self._video:
            self._video.add(annotated(frame.picture, faces), frame.time)
