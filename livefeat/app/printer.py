"""Records on standard output, for --json."""

import errno
import json
import os
import sys
from typing import Self

from livefeat.app.threads import STALL_SECONDS, Worker
from livefeat.runs.records import Line, LineMaker, encode_line
from livefeat.sources.frame import Frame
from livefeat.vision.face import Face

BACKLOG = 256
"""How many records of a live source may wait for a slow reader."""


class RecordPrinter:
    """A slow reader holds the run back, and one that leaves raises BrokenPipeError.

    With `drop`, a slow reader loses the oldest records instead, and one that leaves only sets `closed`.
    `input_name` is added to each record.
    """

    def __init__(self, *, landmarks: bool = False, drop: bool = False, input_name: str | None = None) -> None:
        self.closed = False
        self._lines = LineMaker(landmarks=landmarks)
        # Unlike orjson, json takes a file name that is not valid Unicode.
        self._opening = b"{" if input_name is None else f'{{"input":{json.dumps(input_name)},'.encode()
        self._worker = Worker(self._send, drop=True, size=BACKLOG) if drop else None

    @property
    def dropped(self) -> int:
        return self._worker.dropped if self._worker else 0

    def __enter__(self) -> Self:
        if self._worker:
            self._worker.__enter__()
        return self

    def __exit__(self, *_: object) -> None:
        if self._worker:
            self._worker.close(4 * STALL_SECONDS)

    def write(self, frame: Frame, faces: list[Face]) -> None:
        self.print(self._lines.make(frame, faces))

    def print(self, line: Line) -> None:
        text = self._opening + encode_line(line).removeprefix(b"{")
        if self._worker:
            self._worker.put(text)
        else:
            self._send(text)

    def _send(self, text: bytes) -> None:
        try:
            # Not through sys.stdout, whose lock a blocked thread would hold when Python ends.
            while text and not self.closed:
                text = text[os.write(sys.stdout.fileno(), text) :]
        except OSError as error:
            if not isinstance(error, BrokenPipeError) and error.errno != errno.EINVAL:  # Windows' word for it
                raise
            self.closed = True
            if not self._worker:
                raise BrokenPipeError from None
