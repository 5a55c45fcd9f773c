"""An enrollment's folder, which changes whole or not at all."""

import hashlib
import os
import re
import shutil
import sys
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from livefeat.app.enroll.manifest import MANIFEST, Crop, Enrollment, encode_manifest, load_enrollment
from livefeat.display.sheet import contact_sheet, thumbnail
from livefeat.errors import InputError, OutputError
from livefeat.runs.atomic import FolderBusy, cannot_write, locked, make_folder, write_file
from livefeat.runs.crops import encode_image

SHEET = "contact_sheet.jpg"
LONGEST_NAME = 200
"""In bytes of UTF-8."""

_RESERVED_ON_WINDOWS = re.compile(r".*\.|(CON|PRN|AUX|NUL|CONIN\$|CONOUT\$|(COM|LPT)[1-9¹²³]) *(\..*)?", re.IGNORECASE)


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
    elif sys.platform == "win32" and _RESERVED_ON_WINDOWS.fullmatch(composed):
        problem = "end with a dot, or be one that Windows reserves"
    else:
        return composed
    raise InputError(f"the name '{name}' becomes a folder's name, so it cannot {problem}")


class EnrollmentFolder:
    """The folder of one name. A new state is built beside it and then takes its place.

    That takes two renames when there is an old state. If the process dies between them, the next run puts it back.
    """

    def __init__(self, parent: Path, name: str) -> None:
        self.name = checked_name(name)
        self.path = parent / self.name
        self._work = parent / f".enrolling-{hashlib.sha256(self.name.casefold().encode()).hexdigest()[:16]}"
        self._new, self._old = self._work / "new", self._work / "old"

    @contextmanager
    def claim(self) -> Iterator[Enrollment | None]:
        """Keep other runs away from this name, and give the enrollment that it has now."""
        made_parent = not self.path.parent.exists()
        make_folder(self.path.parent)
        try:
            self._work.mkdir(0o700, exist_ok=True)
        except OSError as error:
            raise cannot_write(self.path, error) from error
        with ExitStack() as lock:
            try:
                lock.enter_context(locked(self._work))
            except FolderBusy:
                raise OutputError(f"another run is enrolling {self.name} in {self.path.parent}") from None
            try:
                self._tidy()
                if self.path.is_symlink():
                    raise OutputError(f"{self.path} is a link; give the folder that it leads to with --out")
                with suppress(OSError):
                    self.path.rmdir()  # an empty folder holds nothing to keep
                yield load_enrollment(self.path) if self.path.exists() else None
            finally:
                self._tidy()
                if sys.platform == "win32":
                    lock.close()  # an open file cannot be deleted there
                shutil.rmtree(self._work, ignore_errors=True)
                if made_parent:
                    with suppress(OSError):
                        self.path.parent.rmdir()

    def save(self, enrollment: Enrollment, earlier: Enrollment | None) -> None:
        """Name the new crops, and put the enrollment in the place of the `earlier` one. A user's own files stay."""
        try:
            if earlier:
                shutil.copytree(self.path, self._new, symlinks=True)
                for name in (MANIFEST, SHEET, *(crop.file for crop in (*earlier.crops, *earlier.deleted))):
                    (self._new / name).unlink(missing_ok=True)
            for folder in (self._new, self._new / "crops"):
                folder.mkdir(0o700, exist_ok=True)
                folder.chmod(0o700)
            # When crops are added, a deleted crop's number is not used again.
            used = [crop.file for crop in (*earlier.crops, *earlier.deleted)] if earlier and enrollment.created else []
            number = max((int(Path(name).stem) for name in used), default=0)
            for crop in enrollment.crops:
                while not crop.file:
                    number += 1
                    name = f"crops/{number:03d}.{enrollment.framing.format}"
                    crop.file = "" if os.path.lexists(self._new / name) else name
                write_file(self._new / crop.file, crop.data, sync=True)
            write_file(self._new / SHEET, _sheet_of(enrollment.crops), sync=True)
            write_file(self._new / MANIFEST, encode_manifest(enrollment), sync=True)
            if earlier:
                self.path.rename(self._old)
            self._new.rename(self.path)
        except OSError as error:
            raise cannot_write(self.path, error) from error

    def _tidy(self) -> None:
        # While both exist the exchange has not happened. Otherwise the old one is only waiting to be deleted.
        if self._old.exists() and self._new.exists():
            self._old.rename(self.path)
        for leftover in (self._old, self._new):
            shutil.rmtree(leftover, ignore_errors=True)


def _sheet_of(crops: Sequence[Crop]) -> bytes:
    """The contact sheet as a JPEG, with each crop's file name under it."""
    return encode_image(contact_sheet([thumbnail(crop.image) for crop in crops], [Path(c.file).name for c in crops]))
