"""Messages, and the live view of a run in the terminal. Text is never read as markup."""

import sys
import threading
import time
import unicodedata
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Self

from rich.console import Console, Group, RenderableType
from rich.text import Text

if TYPE_CHECKING:
    from rich.live import Live

    from livefeat.vision.face import Face

REDRAW_SECONDS = 0.25
PLAIN_LINE_SECONDS = 2.0
RECENT_SECONDS = 2.0
STATE_STYLES = {"acquired": "yellow", "tracked": "green", "reacquired": "magenta"}

_running: list["Live"] = []


def printable(text: str) -> str:
    """The text with control characters, and bytes of a file name that are no characters, spelled out."""
    return "".join(ascii(c)[1:-1] if unicodedata.category(c) in ("Cc", "Cs", "Zl", "Zp") else c for c in text)


def say(text: str, style: str = "", *, error: bool = False) -> None:
    """Print one line as typed, on standard output or standard error. It stays above a running dashboard."""
    above = _running and (error or sys.stdout.isatty())
    console = _running[-1].console if above else Console(stderr=error)
    console.print(Text(printable(text), style), soft_wrap=True)


def show_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a table on standard output. In a pipe or a file each row stays on one line."""
    from rich.table import Column, Table

    table = Table(*(Column(Text(name), overflow="fold") for name in header), box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(Text(printable(str(cell))) for cell in row))
    Console(width=None if sys.stdout.isatty() else 10_000).print(table)


@dataclass(slots=True)
class Status:
    """A run at one moment. A field that is None is not shown."""

    frames: int = 0
    dropped: int | None = None
    crops: int | None = None
    faces: Sequence["Face"] = ()
    stages: Mapping[str, float] = field(default_factory=dict)
    """Mean seconds a frame, by stage."""
    progress: float | None = None
    """From 0 to 1."""
    note: str = ""
    """What the user should know or do now."""
    rows: Sequence[str] = ()
    """Further lines."""
    steady: bool = True
    """Whether progress grows with time, so that the time left can be told."""


class Rate:
    """How fast a count has grown lately, per second."""

    def __init__(self, window: float = RECENT_SECONDS) -> None:
        self._window = window
        self._samples: deque[tuple[float, float]] = deque()

    def update(self, count: float, now: float) -> float:
        self._samples.append((now, count))
        while len(self._samples) > 2 and now - self._samples[1][0] >= self._window:
            self._samples.popleft()
        then, earlier = self._samples[0]
        return (count - earlier) / (now - then) if now > then else 0.0


def _counts(status: Status, fps: float) -> list[str]:
    counts = {"frames": status.frames, "dropped": status.dropped, "crops": status.crops}
    return [f"{fps:.1f} fps", *(f"{count:,} {name}" for name, count in counts.items() if count is not None)]


def _stages(status: Status) -> list[str]:
    return [f"{name} {seconds * 1000:.2f} ms" for name, seconds in status.stages.items()]


def _progress(progress: float, left: float | None) -> str:
    if left is None:
        return f"{progress:.0%}"
    minutes, seconds = divmod(round(left), 60)
    clock = f"{minutes // 60}:{minutes % 60:02}" if minutes >= 60 else str(minutes)
    return f"{progress:.0%}, {clock}:{seconds:02} left"


def plain_line(title: str, status: Status, fps: float, left: float | None) -> str:
    parts = [] if status.progress is None else [_progress(status.progress, left)]
    parts += [*_counts(status, fps), *_stages(status), *(f"face {face.id} {face.state}" for face in status.faces)]
    return f"{title}: " + ", ".join(filter(None, (*parts, *status.rows, status.note)))


def panel(title: str, status: Status, fps: float, left: float | None) -> RenderableType:
    from rich.panel import Panel
    from rich.progress_bar import ProgressBar
    from rich.table import Column, Table

    speed, *counts = _counts(status, fps)
    parts: list[RenderableType] = [Text.assemble((speed, "bold cyan"), "   ", "   ".join(counts))]
    if status.stages:
        parts.append(Text("   ".join(_stages(status)), "dim"))
    if status.progress is not None:
        bar = Table.grid(Column(ratio=1), Column(no_wrap=True), expand=True, padding=(0, 2))
        bar.add_row(ProgressBar(1.0, status.progress), _progress(status.progress, left))
        parts.append(bar)
    if status.faces:
        numbers = (Column(name, justify="right") for name in ("score", "visible", "yaw", "pitch", "roll"))
        faces = Table("face", Column("state", width=10), *numbers, "eyes", box=None, pad_edge=False)
        for face in status.faces:
            faces.add_row(
                str(face.id),
                Text(face.state, STATE_STYLES[face.state]),
                f"{face.score:.2f}",
                f"{face.visible.sum()}/{len(face.visible)}",
                *(f"{round(angle):+4}" for angle in face.pose),
                "open" if face.eyes_open else "shut",
            )
        parts.append(faces)
    parts += [Text(printable(row), no_wrap=True, overflow="ellipsis") for row in status.rows]
    if status.note:
        parts.append(Text(printable(status.note), "bold yellow"))
    return Panel(Group(*parts), title=Text(printable(title), "bold"), title_align="left", border_style="blue")


class Dashboard:
    """Shows what `read` returns on standard error: a panel in a terminal, otherwise a line now and then.

    It calls `read` from a thread of its own, so a run pays nothing for it per frame. With `notes_only` it
    prints a line for each new note and no more, so that records in the same terminal stay readable.
    """

    def __init__(
        self, title: str, read: Callable[[], Status], *, quiet: bool = False, notes_only: bool = False
    ) -> None:
        self._title, self._read, self._quiet, self._notes_only = title, read, quiet, notes_only
        self._fps, self._pace = Rate(), Rate(window=20.0)
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._watch, name="console", daemon=True)
        self._live: Live | None = None
        self._said_at, self._said_note = time.perf_counter(), ""

    def __enter__(self) -> Self:
        if self._quiet:
            return self
        console = Console(stderr=True)
        if console.is_terminal and not console.is_dumb_terminal and not self._notes_only:
            from rich.live import Live

            self._live = Live(console=console, auto_refresh=False, redirect_stdout=False)
            self._live.start()
            _running.append(self._live)
        self._fps.update(self._read().frames, time.perf_counter())
        self._thread.start()
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        if self._quiet:
            return
        self._done.set()
        try:
            self._thread.join()
            if error is None:
                self._show(last=True)
        finally:
            if self._live:
                _running.remove(self._live)
                self._live.stop()

    def _watch(self) -> None:
        while not self._done.wait(REDRAW_SECONDS):
            self._show(last=False)

    def _show(self, last: bool) -> None:
        status, now = self._read(), time.perf_counter()
        fps, left = self._fps.update(status.frames, now), None
        if status.progress is not None:
            status.progress = min(max(status.progress, 0.0), 1.0)
            pace = self._pace.update(status.progress, now)
            if pace > 0 and status.steady and not last:
                left = (1 - status.progress) / pace
        if self._live:
            self._live.update(panel(self._title, status, fps, left), refresh=True)
        elif self._notes_only:
            if status.note not in ("", self._said_note):
                say(status.note, "yellow", error=True)
            self._said_note = status.note
        elif last or status.note != self._said_note or now - self._said_at >= PLAIN_LINE_SECONDS:
            self._said_at, self._said_note = now, status.note
            say(plain_line(self._title, status, fps, left), error=True)
