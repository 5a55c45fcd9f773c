"""A folder of numbered photos as a video."""

import re
import threading
from pathlib import Path
from time import perf_counter

from livefeat.errors import InputError
from livefeat.sources.frame import Frame
from livefeat.sources.inputs import find_media, numbered_frames
from livefeat.sources.photo import PhotoFile
from livefeat.sources.source import Frames, Selection, Source
from livefeat.sources.views import fitted


class FrameFolder(Source):
    """The first frame sets the size. One that cannot be read leaves a gap."""

    def __init__(self, path: Path, rate: float) -> None:
        super().__init__(path.resolve().name, path)
        self._files = numbered_frames(path)
        self._times = [round(index / rate, 6) for index in range(len(self._files))]
        self.rate, self.duration = rate, len(self._files) / rate
        numbered = set(self._files)
        others = [file.name for file in find_media(path)[0] if file not in numbered]
        more = f" and {len(others) - 1} more" * (len(others) > 1)
        self._left_out = [f"left out, as not among the numbered frames: {others[0]}{more}"] if others else []
        series = sorted({re.sub(r"\d+", "#", file.stem) for file in self._files})
        if len(series) > 1:
            raise InputError(f"{path}: it holds more than one series of frames ({series[0]}, {series[1]})")
        first = next(self.frames(), None)
        if first is None:
            raise InputError(f"{path}: it holds no numbered frames that can be read")
        self.size = first.picture.width, first.picture.height

    def _read(self, stop: threading.Event, selection: Selection) -> Frames:
        self.warnings = self._left_out.copy()
        for index in selection.of(range(len(self._files)), lambda index: self._times[index]):
            try:
                photo = PhotoFile(self._files[index])
            except InputError as error:
                self.warnings.append(f"frame {index} is lost: {error}")
            else:
                self.warnings += [f"frame {index}: {warning}" for warning in photo.warnings]
                picture = fitted(photo.picture, self.size)
                yield Frame(index=index, time=self._times[index], picture=picture, captured=perf_counter())
