"""An enrollment on disk: its crops, contact sheet and manifest."""

import hashlib
import json
import os
import re
import shutil
import sys
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

import cv2
import numpy as np

from livefeat import __version__
from livefeat.crops.align import crop_matrix
from livefeat.errors import InputError, OutputError
from livefeat.runs.atomic import cannot_write, locked, make_folder
from livefeat.runs.crops import CROP_FORMATS
from livefeat.vision.face import Pose
from livefeat.vision.landmarks import POINT_COUNT, POINT_NAMES, Array

FORMAT = "livefeat-enrollment"
VERSION = 1
MANIFEST = "manifest.json"
SHEET = "contact_sheet.jpg"
LONGEST_NAME = 200
"""In bytes of UTF-8."""

_CROP_FILE = re.compile(r"crops/(\d{3,9})\.(jpg|png|webp)")


class Framing(NamedTuple):
    """What all crops of one enrollment share."""

    preset: str
    size: int
    margin: float
    format: str
    quality: int


@dataclass(slots=True, eq=False)
class Crop:
    data: bytes
    """The image file's content; empty if the user has deleted the file."""
    source: str
    frame: int | None
    time: float | None
    """None for a photo, as is `frame`."""
    points: Array
    matrix: Array
    """2x3, from the source's pixels to the crop's."""
    pose: Pose
    score: float
    scores: dict[str, float]
    file: str = ""
    """Its path in the enrollment, once it has one."""

    def image(self) -> Array | None:
        return cv2.imdecode(np.frombuffer(self.data, np.uint8), cv2.IMREAD_COLOR) if self.data else None


@dataclass
class Enrollment:
    name: str
    framing: Framing
    crops: list[Crop]
    created: str = ""


def checked_name(name: str) -> str:
    """The name as its folder is called. Accents are composed, so that each way of typing them finds one folder."""
    composed = unicodedata.normalize("NFC", name)
    forbidden = '/\\<>:"|?*' if sys.platform == "win32" else "/\\"
    if not composed or composed != composed.strip():
        problem = "be empty, or start or end with a space"
    elif any(c in forbidden or unicodedata.category(c) in ("Cc", "Cs") for c in composed):
        problem = f"hold control characters or any of {' '.join(forbidden)}"
    elif composed.startswith("."):
        problem = "start with a dot"
    elif len(composed.encode()) > LONGEST_NAME:
        problem = f"be longer than {LONGEST_NAME} bytes"
    elif sys.platform == "win32" and (composed.endswith(".") or PureWindowsPath(composed).is_reserved()):
        problem = "end with a dot, or be one that Windows reserves"
    else:
        return composed
    raise InputError(f"the name '{name}' becomes a folder's name, so it cannot {problem}")


def load_enrollment(folder: Path) -> Enrollment:
    """Crops whose files were deleted are still listed, with empty `data`."""
    path = folder / MANIFEST
    try:
        manifest = json.loads(path.read_bytes())
        if manifest["format"] != FORMAT:
            raise ValueError
        if manifest["version"] > VERSION:
            raise InputError(f"{path} has format version {manifest['version']}, from a newer livefeat: upgrade it")
        framing = Framing(*(manifest["framing"][field] for field in Framing._fields))
        crop_matrix(np.eye(POINT_COUNT, 2), *framing[:3])  # raises for a framing that no crop can have
        if framing.format not in CROP_FORMATS or framing.quality not in range(1, 101):
            raise ValueError
        crops = [_decode_crop(folder, entry) for entry in manifest["crops"]]
        return Enrollment(manifest["name"], framing, crops, manifest["created"])
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(f"{folder} is not an enrollment: it has no {MANIFEST}; choose another name or --out") from None
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path} is damaged or is not an enrollment's manifest; move {folder} away") from None


def _decode_crop(folder: Path, entry: dict[str, Any]) -> Crop:
    if not _CROP_FILE.fullmatch(entry["file"]):
        raise ValueError
    path = folder / entry["file"]
    return Crop(
        path.read_bytes() if path.is_file() else b"",
        entry["source"],
        entry["frame"],
        entry["time"],
        np.array(entry["points"], float).reshape(POINT_COUNT, 2),
        np.array(entry["matrix"], float).reshape(2, 3),
        Pose(*(float(entry["pose"][angle]) for angle in Pose._fields)),
        float(entry["score"]),
        entry["scores"],
        entry["file"],
    )


def _encode(enrollment: Enrollment) -> bytes:
    now = datetime.now().astimezone().isoformat("T", "seconds")
    crops = [
        {
            "file": crop.file,
            "source": crop.source,
            "frame": crop.frame,
            "time": None if crop.time is None else round(crop.time, 6),
            "points": crop.points.astype(float).round(2).tolist(),
            "matrix": crop.matrix.round(8).tolist(),
            "pose": {name: round(float(angle), 1) for name, angle in crop.pose._asdict().items()},
            "score": round(crop.score, 4),
            "scores": {name: round(value, 4) for name, value in crop.scores.items()},
        }
        for crop in enrollment.crops
    ]
    manifest = {
        "format": FORMAT,
        "version": VERSION,
        "livefeat": __version__,
        "name": enrollment.name,
        "created": enrollment.created or now,
        "updated": now,
        "framing": enrollment.framing._asdict(),
        "point_names": POINT_NAMES,
        "crops": crops,
    }
    text = re.sub(
        r"\[\n[^\[{\"\]]*\]", lambda numbers: json.dumps(json.loads(numbers[0])), json.dumps(manifest, indent=2)
    )
    return f"{text}\n".encode()


class Place:
    """The folder of one name. A new state is built beside it and then takes its place.

    That takes two renames when there is an old state. If the process dies between them, the next run puts it back.
    """

    def __init__(self, parent: Path, name: str) -> None:
        self.name = checked_name(name)
        self.folder = parent / self.name
        self._work = parent / f".enrolling-{hashlib.sha256(self.name.casefold().encode()).hexdigest()[:16]}"
        self._new, self._old = self._work / "new", self._work / "old"

    @contextmanager
    def claim(self) -> Iterator[Enrollment | None]:
        """Keep other runs away from this name, and give the enrollment that it has now."""
        made_parent = not self.folder.parent.exists()
        make_folder(self.folder.parent)
        try:
            self._work.mkdir(0o700, exist_ok=True)
        except OSError as error:
            raise cannot_write(self.folder, error) from error
        with ExitStack() as lock:
            try:
                lock.enter_context(locked(self._work))
            except OutputError:
                raise OutputError(f"another run is enrolling {self.name} in {self.folder.parent}") from None
            try:
                self._tidy()
                if self.folder.is_symlink():
                    raise OutputError(f"{self.folder} is a link; give the folder that it leads to with --out")
                with suppress(OSError):
                    self.folder.rmdir()  # an empty folder holds nothing to keep
                yield load_enrollment(self.folder) if self.folder.exists() else None
            finally:
                self._tidy()
                if sys.platform == "win32":
                    lock.close()  # an open file cannot be deleted there
                shutil.rmtree(self._work, ignore_errors=True)
                if made_parent:
                    with suppress(OSError):
                        self.folder.parent.rmdir()

    def save(
        self, enrollment: Enrollment, sheet: Callable[[Sequence[Crop]], bytes], earlier: Enrollment | None
    ) -> None:
        """Name the new crops, and put the enrollment in the place of the `earlier` one. A user's own files stay."""
        try:
            if earlier:
                shutil.copytree(self.folder, self._new, symlinks=True)
                for name in (MANIFEST, SHEET, *(crop.file for crop in earlier.crops)):
                    (self._new / name).unlink(missing_ok=True)
            for folder in (self._new, self._new / "crops"):
                folder.mkdir(0o700, exist_ok=True)
                folder.chmod(0o700)
            # When crops are added, a deleted crop's number is not used again.
            used = [crop.file for crop in earlier.crops] if earlier and enrollment.created else []
            number = max((int(Path(name).stem) for name in used), default=0)
            for crop in enrollment.crops:
                while not crop.file:
                    number += 1
                    name = f"crops/{number:03d}.{enrollment.framing.format}"
                    crop.file = "" if os.path.lexists(self._new / name) else name
                _write_private(self._new / crop.file, crop.data)
            _write_private(self._new / SHEET, sheet(enrollment.crops))
            _write_private(self._new / MANIFEST, _encode(enrollment))
            if earlier:
                self.folder.rename(self._old)
            self._new.rename(self.folder)
        except OSError as error:
            raise cannot_write(self.folder, error) from error

    def _tidy(self) -> None:
        # While both exist the exchange has not happened. Otherwise the old one is only waiting to be deleted.
        if self._old.exists() and self._new.exists():
            self._old.rename(self.folder)
        for leftover in (self._old, self._new):
            shutil.rmtree(leftover, ignore_errors=True)


def _write_private(path: Path, data: bytes) -> None:
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
