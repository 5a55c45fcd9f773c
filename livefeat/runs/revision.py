"""Changes many files of a run at once, or not at all.

The new files are made in a staging folder, beside a journal of the files to move or delete. Giving the journal its name
commits the revision. Every later step can be repeated, so whoever opens the run after a crash finishes the work.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from livefeat.errors import InputError
from livefeat.runs.atomic import cannot_write, create_file, make_folder, sync_file
from livefeat.runs.layout import REPORT, SUMMARY, is_own_file, remove_empty_folders

STAGING = ".next"
_JOURNAL = ".journal"
_DRAFT = ".journal-draft"


class Revision:
    """What is written under `staging` replaces the run's file of that name. A report there replaces the one above."""

    def __init__(self, folder: Path) -> None:
        self.staging = folder / STAGING
        self.abandoned = False
        """Set it to leave the run as it was."""
        make_folder(self.staging)
        self._journal = open(create_file(self.staging / _DRAFT), "w", encoding="utf-8")  # noqa: SIM115

    def delete(self, name: str) -> None:
        self._note(name)

    def move(self, name: str, new_name: str) -> None:
        """The new name may be one that the same revision moves or deletes."""
        self._note(name, new_name)

    def _note(self, *names: str) -> None:
        _check(self.staging.parent, names)
        self._journal.write(" ".join(names) + "\n")


@contextmanager
def revise(folder: Path) -> Iterator[Revision]:
    """A revision of a locked run, which takes effect unless the block raises."""
    revision = Revision(folder)
    try:
        with revision._journal:
            yield revision
        if not revision.abandoned:
            # Crops are too many to sync. `Run.damage` notices those that a power cut took.
            for path in (*revision.staging.glob("*.*"), *revision.staging.glob("aligned/*")):
                sync_file(path)
            os.replace(revision.staging / _DRAFT, revision.staging / _JOURNAL)
    finally:
        settle(folder)


def is_pending(folder: Path) -> bool:
    """Whether a revision is committed, but not yet carried out."""
    return os.path.exists(folder / STAGING / _JOURNAL)


def settle(folder: Path) -> None:
    """Carry out a locked run's committed revision, or throw away one that never got that far."""
    staging = folder / STAGING
    try:
        if is_pending(folder):
            _carry_out_journal(folder, staging)
            _install(staging, folder)
        if os.path.lexists(staging):
            shutil.rmtree(staging)
    except OSError as error:
        raise cannot_write(folder, error) from error


def _check(folder: Path, names: tuple[str, ...] | list[str]) -> None:
    for name in names:
        if not is_own_file(name):
            raise InputError(f"{folder}: the run names {name}, which is not one of its files")


def _carry_out_journal(folder: Path, staging: Path) -> None:
    """Files that move go to the staging folder first, so that none lands on one that has yet to leave."""
    made: set[str] = set()
    with open(staging / _JOURNAL, "r+", encoding="utf-8") as journal:
        for line in journal:
            _check(folder, names := line.split())
            with suppress(FileNotFoundError):
                if len(names) == 1:
                    os.unlink(f"{folder}/{names[0]}")
                    continue
                if (parent := os.path.dirname(names[1])) not in made:
                    make_folder((staging / parent).parent)
                    make_folder(staging / parent)
                    made.add(parent)
                os.replace(f"{folder}/{names[0]}", f"{staging}/{names[1]}")
        journal.truncate(0)  # From here on, its names may be those of new files.
        os.fsync(journal.fileno())
    remove_empty_folders(folder)


def _install(staged: Path, folder: Path) -> None:
    for name in sorted(os.listdir(staged), key=lambda name: name == SUMMARY):
        if os.path.isdir(folder / name) and os.path.isdir(staged / name):
            _install(staged / name, folder / name)
        elif name != _JOURNAL:
            os.replace(staged / name, (folder.resolve().parent if name == REPORT else folder) / name)
