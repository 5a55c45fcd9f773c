"""The model on disk: a NumPy archive of plain arrays named `part.field`, and a format number."""

import io
import os
from dataclasses import fields
from functools import lru_cache
from pathlib import Path
from typing import Any, get_type_hints

import numpy as np

from livefeat import bundled
from livefeat.errors import ModelError
from livefeat.vision.acquire.candidates import Detections
from livefeat.vision.acquire.triplets import propose
from livefeat.vision.face_space import APPEARANCE, FINE, PLACE
from livefeat.vision.fit.refinement import refine
from livefeat.vision.landmarks import LANDMARK_COUNT, Array
from livefeat.vision.model import verdict as v
from livefeat.vision.model.parts import Model
from livefeat.vision.model.thresholds import Signs
from livefeat.vision.model.topology import YAWS

FORMAT = 2
"""It also stands for the views of face_space.py and the order of the networks' outputs, which the arrays assume."""
_LARGEST = 256 << 20
"""Bytes, unpacked."""


def encode_arrays(arrays: dict[str, Any]) -> bytes:
    file = io.BytesIO()
    np.savez(file, **arrays)
    return file.getvalue()


def encode_model(model: Model) -> bytes:
    parts = vars(model).items()
    return encode_arrays(
        {"format": FORMAT} | {f"{name}.{f.name}": getattr(p, f.name) for name, p in parts for f in fields(p)}
    )


def read_arrays(path: Path) -> dict[str, Array]:
    with path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
        assert archive.zip
        if sum(member.file_size for member in archive.zip.infolist()) > _LARGEST:
            raise ModelError(f"{path}: a model may unpack to {_LARGEST >> 20} MB at most")
        return dict(archive)


def load_model(path: str | os.PathLike[str] | None = None) -> Model:
    """The model at `path`, or the bundled one. A file is read again only after it changes."""
    path = bundled.MODEL if path is None else Path(path)
    try:
        status = path.stat()
        return _load(path, (status.st_ino, status.st_size, status.st_mtime_ns))
    except OSError as error:
        raise ModelError(f"{path}: cannot read the model: {error.strerror}") from error


@lru_cache(maxsize=4)
def _load(path: Path, _stamp: tuple[int, ...]) -> Model:
    # Freeing one large block makes glibc keep smaller ones. Else each search's buffers come back as fresh pages.
    np.empty(8 << 20, np.uint8)
    try:
        arrays = read_arrays(path)
        if (version := int(arrays["format"])) > FORMAT:
            raise ModelError(f"{path}: model format {version} is newer than this release reads; upgrade livefeat")
        model = _assemble(_from_format_1(arrays) if version == 1 else arrays)
        if path != bundled.MODEL:
            _try_out(model)
    except (ModelError, OSError, MemoryError):
        raise
    except Exception as error:  # ONNX Runtime's exceptions share no narrower base.
        raise ModelError(f"{path}: not a livefeat model, or a damaged one") from error
    return model


def _assemble(arrays: dict[str, Array]) -> Model:
    if not all(np.isfinite(array).all() for array in arrays.values() if array.dtype != np.uint8):
        raise ValueError("not finite")

    def value(key: str, kind: object) -> Array | float:
        return float(arrays[key]) if kind is float else arrays[key]

    parts = get_type_hints(Model).items()
    return Model(*(part(*(value(f"{name}.{f.name}", f.type) for f in fields(part))) for name, part in parts))


def _from_format_1(old: dict[str, Array]) -> dict[str, Array]:
    """Its topology model, which becomes the frontal one, and its fine and light detectors with their trust.

    The rest is borrowed from the bundled model: format 1's networks know no profiles, roll or landmarks.
    """
    arrays, frontal = read_arrays(bundled.MODEL), len(YAWS) // 2
    arrays["topology.means"][frontal] = old["topology.mean"] + arrays["topology.means"][frontal].mean(axis=0)
    arrays["topology.covariances"][frontal] = old["topology.covariance"]
    kept = ("fine", "light", "fine_trust", "light_trust")
    return arrays | {key: old[key] for key in arrays if key.partition(".")[0] in kept}


def _try_out(model: Model) -> None:
    """Run every part once on a blank picture, so that wrong shapes show now and not in the middle of a video."""
    place, view, fine = (np.zeros((1, each.side, each.side), np.uint8) for each in (PLACE, APPEARANCE, FINE))
    propose(model, Detections.of(model.features(place)))
    model.screening.log_odds(np.zeros(2))
    model.acceptance.log_odds(np.zeros(len(Signs._fields)))
    for network, is_fine in ((model.quick, False), (model.careful, True)):
        verdict = network(view).reshape(v.LENGTH)
        refine(model, fine, verdict[None], fine=is_fine)
        model.landmarks.landmarks(verdict[v.POINTS], verdict[v.OPENNESS], verdict[v.MODES]).reshape(LANDMARK_COUNT, 2)
    for network in (model.ranker, model.scout):
        network(place[None].astype(np.float32)).reshape(4, 4, 4)
    model.descriptor(view)
