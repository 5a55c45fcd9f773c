"""The model on disk: a NumPy archive of plain arrays named `part.field`, and a format number."""

import io
import os
import zipfile
import zlib
from dataclasses import fields
from functools import lru_cache
from pathlib import Path
from typing import Any, get_type_hints

import cv2
import numpy as np

from livefeat import bundled
from livefeat.errors import ModelError
from livefeat.vision.appearance import OUTPUTS
from livefeat.vision.face_space import APPEARANCE, COARSE, FINE, PLACE
from livefeat.vision.landmarks import LARGE_FEATURES, POINT_COUNT
from livefeat.vision.model import Model
from livefeat.vision.refinement import Regions, Solution

FORMAT = 1
"""It also stands for the views of face_space.py and the order of the networks' outputs, which the arrays assume."""
_LARGEST = 256 << 20
"""Bytes, unpacked."""


def encode_parts(parts: dict[str, Any]) -> bytes:
    """The file that holds some or all of a model's parts, by name."""
    arrays = {f"{name}.{f.name}": getattr(part, f.name) for name, part in parts.items() for f in fields(part)}
    file = io.BytesIO()
    np.savez(file, format=FORMAT, **arrays)
    return file.getvalue()


def read_parts(path: Path) -> dict[str, Any]:
    """The parts that a file holds, by name."""
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
            assert archive.zip
            if sum(member.file_size for member in archive.zip.infolist()) > _LARGEST:
                raise ModelError(f"{path}: a model may unpack to {_LARGEST >> 20} MB at most")
            if (version := int(archive["format"])) > FORMAT:
                raise ModelError(f"{path}: model format {version} is newer than this release reads; upgrade livefeat")
            arrays = dict(archive)
        if not all(np.isfinite(array).all() for array in arrays.values()):
            raise ValueError("not finite")
        present = {key.partition(".")[0] for key in arrays}
        kinds = {name: kind for name, kind in get_type_hints(Model).items() if name in present}
        return {name: kind(*(arrays[f"{name}.{f.name}"] for f in fields(kind))) for name, kind in kinds.items()}
    except OSError as error:
        raise ModelError(f"{path}: cannot read the model: {error.strerror}") from error
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, TypeError, RuntimeError) as error:
        raise _damaged(path) from error


def load_model(path: str | os.PathLike[str] | None = None) -> Model:
    """The model at `path`, or the bundled one. A file is read again only after it changes."""
    path = bundled.MODEL if path is None else Path(path)
    try:
        status = path.stat()
    except OSError as error:
        raise ModelError(f"{path}: cannot read the model: {error.strerror}") from error
    return _load(path, (status.st_ino, status.st_size, status.st_mtime_ns))


@lru_cache(maxsize=4)
def _load(path: Path, _stamp: tuple[int, ...]) -> Model:
    parts = read_parts(path)
    # Freeing one large block makes glibc keep smaller ones. Else each search's buffers come back as fresh pages,
    # which can triple its time.
    np.empty(8 << 20, np.uint8)
    try:
        model = Model(**parts)
        if _fits_together(model):
            return model
    except (ValueError, TypeError, IndexError, ZeroDivisionError, cv2.error) as error:
        raise _damaged(path) from error
    raise _damaged(path)


def _damaged(path: Path) -> ModelError:
    return ModelError(f"{path}: not a livefeat model, or a damaged one")


def _fits_together(model: Model) -> bool:
    """Run every part once on a blank picture, so that wrong shapes show now and not in the middle of a video."""
    coarse, place, small, fine = (np.zeros((1, v.side, v.side), np.float32) for v in (COARSE, PLACE, APPEARANCE, FINE))
    verdicts = model.quick.judge(small)
    for detectors, trust in ((model.fine, model.fine_trust), (model.light, model.light_trust)):
        regions = Regions(detectors, verdicts[0])
        Solution(trust, model.topology, verdicts[0], regions.expected, regions.likelihoods(fine[0]))
    return (
        verdicts.shape == model.careful.judge(small).shape == (1, OUTPUTS)
        and model.topology.mean.shape == (POINT_COUNT, 2)
        and model.signature.describe(small[0], model.topology.mean).ndim == 2
        and model.sieve.judge(coarse).shape == (1, 1)
        and model.coarse.scan(coarse).shape == (len(LARGE_FEATURES), 1, 3, 3)
        and len(model.place.scan(place)) == POINT_COUNT
        and (model.prior.spread.shape, model.prior.regions.shape) == ((3,), (POINT_COUNT, POINT_COUNT, 4))
    )
