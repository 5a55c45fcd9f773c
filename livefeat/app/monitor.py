"""What the console and the window show of a running loop, and the keys that `live` and `enroll` share."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from time import perf_counter

import numpy as np

from livefeat.app.loop import Result, TrackingLoop
from livefeat.app.threads import Timer
from livefeat.app.tracking import FrameTracker
from livefeat.display.console import Rate, Status, say
from livefeat.display.preview import SMALLEST, Preview, Scene
from livefeat.display.window import NoWindowError, Window
from livefeat.sources.source import Source
from livefeat.vision.face import Face, State
from livefeat.vision.landmarks import Array
from livefeat.vision.picture import ArrayPicture

POLL_SECONDS = 0.03
"""How often the window is served while no frame comes."""
STATE_SECONDS = 0.8
"""How long "acquired" and "reacquired" stay on show: each is true of one frame only, which nobody could read."""
MISSED_SECONDS = 5.0
"""How long the console lists a face that is out of sight."""
MESSAGE_SECONDS = 2.5
SPEED_SECONDS = 0.5
"""How often the window's figures change."""
_LAG_STEP_MS = 0.05


@contextmanager
def open_window(wanted: bool) -> Iterator[Window | None]:
    """The window, if one is wanted and can be had."""
    window = None
    try:
        window = Window() if wanted else None
    except NoWindowError as error:
        say(f"No window: {error}", "yellow", error=True)
    if window is None:
        yield None
    else:
        with closing(window):
            yield window


class Monitor:
    """`show` belongs to the main thread. Any thread may ask for the `status`."""

    def __init__(
        self,
        source: Source,
        loop: TrackingLoop,
        tracker: FrameTracker,
        window: Window | None,
        preview: Preview,
        keys: Sequence[tuple[str, str]],
    ) -> None:
        self.window, self.preview = window, preview
        self.newest: Result | None = None
        self.hint = ""
        """What the user should do, shown when there is nothing more urgent."""
        self._source, self._loop, self._tracker, self._keys = source, loop, tracker, keys
        self._found: dict[int, tuple[State, float]] = {}
        """By id: how the face was last found anew, and when."""
        self._last_seen: dict[int, float] = {}
        self._message, self._message_until = "", 0.0
        self._rate, self._speed, self._speed_until = Rate(), (0.0, 0.0), 0.0
        self._rendering = Timer()
        self._lags: Counter[int] = Counter()
        self._drawn: tuple[object, ...] = ()

    def show(
        self, results: Sequence[Result], *, progress: float | None = None, crops: Sequence[Array] | None = None
    ) -> str:
        """Take in the results since the last call, and draw the newest. Returns the key pressed, or ""."""
        for result in results:
            self._note(result)
        if self.window is None:
            return ""
        image, screen = None, self.window.screen
        looks = self.banner(), self.preview.method, self.preview.mirrored, screen
        if results or looks != self._drawn:
            self._drawn = looks
            with self._rendering:
                image = self.preview.draw(self._scene(progress, crops), screen)
            if results:
                self._lags[int(1000 * (perf_counter() - results[-1].frame.captured) / _LAG_STEP_MS)] += 1
        key = self.window.show(image)
        self._press(key, self.window)
        return key

    def flash(self, message: str) -> None:
        self._message, self._message_until = message, perf_counter() + MESSAGE_SECONDS

    def banner(self) -> str:
        """What the user should know or do now."""
        if perf_counter() < self._message_until:
            return self._message
        return "Paused" if self._source.paused else self._source.trouble or self.hint

    def status(self) -> Status:
        loop, source = self._loop, self._source
        stages = {"capture": source.cost or loop.reading.recent, "track": loop.tracking.recent}
        if self.window:
            stages["render"] = self._rendering.recent
        now = self.newest.frame.time if self.newest else 0.0
        absences = {face_id: now - seen for face_id, seen in self._last_seen.items()}
        rows = [f"face {face_id} out of sight for {gone:.1f} s" for face_id, gone in absences.items() if gone > 0.2]
        if source.size:
            rate = f" at {source.rate:.4g} fps" if source.rate else ""
            rows.append(f"source {source.size[0]}x{source.size[1]}{rate}")
        return Status(
            frames=loop.frames,
            dropped=loop.dropped,
            faces=self._faces(),
            stages=stages,
            progress=source.progress,
            note=self.banner(),
            rows=rows,
        )

    def lag_ms(self, share: float) -> float | None:
        """The time from capture to finished overlay that this share of the frames drawn stayed within."""
        left = share * self._lags.total()
        for steps, count in sorted(self._lags.items()):
            left -= count
            if left <= 0:
                return round((steps + 1) * _LAG_STEP_MS, 2)
        return None

    def _note(self, result: Result) -> None:
        (frame, faces), self.newest = result, result
        # New dictionaries each time, as the console's thread reads them.
        found = {face_id: entry for face_id, entry in self._found.items() if frame.time - entry[1] < STATE_SECONDS}
        self._found = found | {face.id: (face.state, frame.time) for face in faces if face.state != "tracked"}
        seen = {face_id: time for face_id, time in self._last_seen.items() if frame.time - time < MISSED_SECONDS}
        self._last_seen = seen | {face.id: frame.time for face in faces}
        if self.window:
            self.preview.note(frame.time, frame.picture, faces)

    def _faces(self) -> list[Face]:
        if self.newest is None or self._source.trouble:
            return []
        found = self._found
        return [replace(face, state=found[face.id][0]) if face.id in found else face for face in self.newest.faces]

    def _scene(self, progress: float | None, crops: Sequence[Array] | None) -> Scene:
        now = perf_counter()
        if self._source.paused:
            self._rate = Rate()
        elif (fps := self._rate.update(self._loop.frames, now)) and now >= self._speed_until:
            self._speed = fps, 1000 * self._loop.tracking.recent
            if self._loop.frames > 1:  # The first frame's time is mostly start-up.
                self._speed_until = now + SPEED_SECONDS
        return Scene(
            picture=self.newest.frame.picture if self.newest else ArrayPicture(np.zeros(SMALLEST[::-1], np.uint8)),
            faces=self._faces(),
            fps=self._speed[0],
            tracking_ms=self._speed[1],
            banner=self.banner(),
            keys=self._keys,
            progress=progress,
            crops=crops,
        )

    def _press(self, key: str, window: Window) -> None:
        source = self._source
        match key:
            case "space" | "p":
                source.paused = not source.paused
            case "." if source.paused:
                source.step()
            case ".":
                source.paused = True
            case "r":
                self._tracker.reacquire()
                if source.paused:
                    source.step()
            case "l" if source.path:
                source.looping = not source.looping
                self.flash("Looping" if source.looping else "Not looping")
            case "f":
                window.toggle_full_screen()
            case "v":
                self.preview.method = not self.preview.method
            case "m":
                self.preview.mirrored = not self.preview.mirrored
