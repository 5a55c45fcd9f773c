"""Tracks a live source while the console and the window show it."""

import threading
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from time import perf_counter

import numpy as np

from livefeat.app.loop import Result, Stats, run_loop
from livefeat.display.console import Dashboard, Status
from livefeat.display.preview import SMALLEST, Preview
from livefeat.display.window import Window
from livefeat.sources.frame import Frame
from livefeat.sources.source import Source
from livefeat.vision.face import Face
from livefeat.vision.landmarks import Array
from livefeat.vision.picture import ArrayPicture

STATE_SECONDS = 0.8
"""How long "acquired" and "reacquired" stay on show: each is true of one frame only, which nobody could read."""
MISSED_SECONDS = 5.0
"""How long the console lists a face that is out of sight."""
MESSAGE_SECONDS = 2.5
_LAG_STEP_MS = 0.05


class Watch:
    """One run. Subclasses decide what becomes of each tracked frame, and add keys and notes."""

    keys = "q quit   space pause   v method   m mirror"

    def __init__(
        self, source: Source, detect: Callable[[Frame], list[Face]], window: Window | None, preview: Preview
    ) -> None:
        self.source, self.preview = source, preview
        self.stats = Stats()
        self.stop = threading.Event()
        self.shown: Result | None = None
        self.tracking_seconds = 0.0
        self._detect, self.window = detect, window
        self._sightings: dict[int, tuple[Face, float, float]] = {}
        """By id: the face as it was last found anew, the time of that, and the time when it was last seen."""
        self._lags: Counter[int] = Counter()
        self._message, self._message_until = "", 0.0
        self._drawn: tuple[object, ...] = ()

    def run(self, write: Callable[[Frame, list[Face]], None] | None, *, drop: bool = True) -> None:
        """Until the source ends, `stop` is set or the user quits. Without `drop`, every frame is tracked."""
        with Dashboard(self.source.name, self.status):
            frames, tick = self.source.frames(self.stop), 0.03 if drop else 0.005
            run_loop(
                frames,
                self._track,
                live=drop,
                write=write,
                render=self._render,
                stop=self.stop,
                tick=tick,
                stats=self.stats,
            )

    @property
    def dropped(self) -> int:
        return self.stats.dropped + self.source.dropped

    def lag_ms(self, share: float) -> float | None:
        """The time from capture to finished overlay that this share of the frames drawn stayed within."""
        left = share * self._lags.total()
        for steps, count in sorted(self._lags.items()):
            left -= count
            if left <= 0:
                return round((steps + 1) * _LAG_STEP_MS, 2)
        return None

    def flash(self, message: str) -> None:
        self._message, self._message_until = message, perf_counter() + MESSAGE_SECONDS

    def note(self) -> str:
        """What the user should know or do now."""
        if perf_counter() < self._message_until:
            return self._message
        return "Paused" if self.source.paused else self.source.trouble

    def status(self) -> Status:
        stats, source = self.stats, self.source
        stages = {"capture": source.cost, "detect": stats.detect_ms / 1000}
        if stats.write_ms:
            stages["write"] = stats.write_ms / 1000
        if self.window:
            stages["render"] = stats.render_ms / 1000
        rows = [
            f"face {face_id} out of sight for {stats.time - seen:.1f} s"
            for face_id, (_, _, seen) in self._sightings.items()
            if stats.time - seen > 0.2
        ]
        if source.size:
            rate = f" at {source.rate:.4g} fps" if source.rate else ""
            rows.append(f"source {source.size[0]}x{source.size[1]}{rate}")
        return Status(stats.frames, self.dropped, None, self._faces(), stages, source.progress, self.note(), rows)

    def press(self, key: str) -> None:
        if key == "q":
            self.stop.set()
        elif key in (" ", "p"):
            self.source.paused = not self.source.paused
        elif key == "v":
            self.preview.method = not self.preview.method
        elif key == "m":
            self.preview.mirrored = not self.preview.mirrored

    def tick(self) -> None:
        """Called on the main thread many times a second, with or without frames."""

    def decorations(self) -> tuple[float | None, list[Array] | None]:
        """The progress and the crops that the window shows, if any."""
        return None, None

    def _track(self, frame: Frame) -> list[Face]:
        started = perf_counter()
        faces, now = self._detect(frame), frame.time
        self.tracking_seconds += perf_counter() - started
        # A new dictionary each time, as other threads read it.
        sightings = {face_id: entry for face_id, entry in self._sightings.items() if now - entry[2] < MISSED_SECONDS}
        for face in faces:
            known = sightings.get(face.id) if face.state == "tracked" else None
            sightings[face.id] = (known[0], known[1], now) if known else (face, now, now)
        self._sightings = sightings
        return faces

    def _faces(self) -> list[Face]:
        if self.shown is None or self.source.trouble:
            return []
        frame, faces = self.shown
        recent = {key: face for key, (face, at, _) in self._sightings.items() if frame.time - at < STATE_SECONDS}
        return [replace(face, state=recent[face.id].state) if face.id in recent else face for face in faces]

    def _render(self, result: Result | None, _: Stats) -> None:
        self.shown = result or self.shown
        self.tick()
        if self.window is None:
            return
        image, note = None, self.note()
        if result or self._drawn != (note, self.preview.method, self.preview.mirrored):
            self._drawn = note, self.preview.method, self.preview.mirrored
            picture = self.shown.frame.picture if self.shown else ArrayPicture(np.zeros(SMALLEST[::-1], np.uint8))
            progress, kept = self.decorations()
            image = self.preview.draw(picture, self._faces(), bar=self.keys, banner=note, progress=progress, kept=kept)
            if result:
                self._lags[int(1000 * (perf_counter() - result.frame.captured) / _LAG_STEP_MS)] += 1
        if key := self.window.show(image):
            self.press(key)
