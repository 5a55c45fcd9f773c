"""An enrollment and its crops, and the manifest.json that describes them."""

import json
import os
import re
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import cv2
import numpy as np

from livefeat import __version__
from livefeat.crops.align import crop_matrix
from livefeat.errors import InputError
from livefeat.runs.crops import CROP_FORMATS
from livefeat.runs.json_text import format_json
from livefeat.vision.face import Pose
from livefeat.vision.landmarks import POINT_COUNT, POINT_NAMES, Array

if TYPE_CHECKING:
    from livefeat.app.enroll.report import Report

FORMAT = "livefeat-enrollment"
VERSION = 1
MANIFEST = "manifest.json"

_CROP_FILE = re.compile(r"crops/(\d{3,9})\.(jpg|png|webp)")


class Framing(NamedTuple):
    """What all crops of one enrollment share."""

    preset: str
    size: int
    margin: float
    format: str
    quality: int

    def check(self) -> None:
        """Raise ValueError for a framing that no crop can have."""
        crop_matrix(np.eye(POINT_COUNT, 2), self.preset, self.size, self.margin)
        if self.format not in CROP_FORMATS:
            raise ValueError(f"crop_format must be one of {', '.join(CROP_FORMATS)}, not {self.format!r}")
        if not isinstance(self.quality, int) or not 1 <= self.quality <= 100:
            raise ValueError(f"quality must be a whole number from 1 to 100, not {self.quality!r}")


@dataclass(slots=True, eq=False, kw_only=True)
class Crop:
    """One aligned picture of the person, with its entry in the manifest."""

    file: str = ""
    """Its path in the enrollment, once it has one."""
    data: bytes = field(repr=False)
    """The file's content."""
    source: str
    frame: int | None
    time: float | None
    """None for a photo, as is `frame`."""
    points: Array = field(repr=False)
    """(12, 2) in the source's pixels."""
    matrix: Array = field(repr=False)
    """2x3, from the source's pixels to the crop's."""
    pose: Pose = field(repr=False)
    score: float
    scores: dict[str, float] = field(repr=False)
    """The measures of `assess`."""

    @property
    def image(self) -> Array:
        """(side, side, 3) BGR uint8."""
        image = cv2.imdecode(np.frombuffer(self.data, np.uint8), cv2.IMREAD_COLOR) if self.data else None
        if image is None:
            raise InputError(f"the enrollment's {self.file} is damaged; delete it")
        return image


@dataclass(kw_only=True)
class Enrollment:
    name: str
    folder: Path
    framing: Framing
    crops: list[Crop]
    created: str = ""
    deleted: list[Crop] = field(default_factory=list, repr=False)
    """Crops that the manifest lists, but whose files the user has deleted."""
    report: "Report | None" = field(default=None, repr=False)
    """What the source gave. None on an enrollment that was loaded."""


def load_enrollment(folder: str | os.PathLike[str]) -> Enrollment:
    """Open the folder that holds one person's manifest.json and crops."""
    folder = Path(folder)
    path = folder / MANIFEST
    try:
        manifest = json.loads(path.read_bytes())
        if manifest["format"] != FORMAT:
            raise ValueError
        if manifest["version"] > VERSION:
            raise InputError(f"{path} has format version {manifest['version']}, from a newer livefeat: upgrade it")
        framing = Framing(*(manifest["framing"][name] for name in Framing._fields))
        framing.check()
        crops = [_decode_crop(folder, entry) for entry in manifest["crops"]]
        return Enrollment(
            name=manifest["name"],
            folder=folder,
            framing=framing,
            crops=[crop for crop in crops if crop.data],
            created=manifest["created"],
            deleted=[crop for crop in crops if not crop.data],
        )
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(f"{folder} is not an enrollment: it has no {MANIFEST}; choose another folder") from None
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}") from error
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path} is damaged or is not an enrollment's manifest; move {folder} away") from None


def _decode_crop(folder: Path, entry: dict[str, Any]) -> Crop:
    if not _CROP_FILE.fullmatch(entry["file"]):
        raise ValueError
    path = folder / entry["file"]
    return Crop(
        file=entry["file"],
        data=path.read_bytes() if path.is_file() else b"",
        source=entry["source"],
        frame=entry["frame"],
        time=entry["time"],
        points=np.array(entry["points"], float).reshape(POINT_COUNT, 2),
        matrix=np.array(entry["matrix"], float).reshape(2, 3),
        pose=Pose(*(float(entry["pose"][angle]) for angle in Pose._fields)),
        score=float(entry["score"]),
        scores=entry["scores"],
    )


def encode_manifest(enrollment: Enrollment) -> bytes:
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
    return f"{format_json(manifest)}\n".encode()
