"""Who may write to a run's folder."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from livefeat.errors import OutputError
from livefeat.runs.atomic import LOCK_NAME, PARTIAL_SUFFIX, locked, make_folder
from livefeat.runs.layout import TRACK
from livefeat.runs.revision import settle
from livefeat.runs.run import DamagedSummary, Run, read_summary


def is_free(folder: Path) -> bool:
    """Whether a new run could take this place without meeting anything that is already there."""
    if not os.path.isdir(folder):
        return not os.path.lexists(folder)
    return all(name == LOCK_NAME or name.endswith(PARTIAL_SUFFIX) for name in os.listdir(folder))


@contextmanager
def claim(folder: Path, *, overwrite: bool = False, wait: float = 0.0) -> Iterator[Run | None]:
    """Make and lock a run's folder. Gives the run that it already holds, if that has a summary to go by."""
    make_folder(folder)
    _earlier_run(folder, overwrite)  # Someone else's folder must not even get a lock file.
    with locked(folder, wait):
        settle(folder)
        yield _earlier_run(folder, overwrite)


def _earlier_run(folder: Path, overwrite: bool) -> Run | None:
    if is_free(folder):
        return None
    try:
        if summary := read_summary(folder):
            return Run(folder, summary)
    except DamagedSummary as error:
        if os.path.exists(folder / TRACK) or os.path.exists(folder / LOCK_NAME):
            if error.blank or overwrite:
                return None
            raise OutputError(f"{error}; add --overwrite to replace the run") from None
    raise OutputError(f"{folder} holds files that are not a livefeat run; choose another --out")
