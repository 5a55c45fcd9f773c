"""Turns what the user named into inputs, and gives each one a folder of its own."""

import itertools
import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from livefeat.errors import InputError
from livefeat.runs.layout import REPORT
from livefeat.runs.run import read_summary
from livefeat.sources.inputs import find_media, fingerprint_of


def gather(named: Iterable[Path], *, sequences: bool = False) -> tuple[list[Path], list[Path]]:
    """Each input once, and the files that were passed over. With `sequences`, a folder is one input.

    What is missing or holds nothing stays among the inputs, to fail with its own message.
    """
    inputs: dict[str, Path] = {}
    strays: list[Path] = []
    for path in named:
        media: list[Path] = []
        if os.path.isdir(path) and not sequences and os.access(path, os.R_OK):
            media, others = find_media(path)
            strays += others
        for each in media or [path]:
            inputs.setdefault(os.path.realpath(each), each)
    return list(inputs.values()), strays


def _stem(path: Path) -> str:
    name = Path(os.path.abspath(path)).name
    stem = name if os.path.isdir(path) else Path(name).stem
    return stem if stem.strip(". ") else f"input{stem}_"


def _key(name: str) -> str:
    """Names that some file systems take for the same."""
    return unicodedata.normalize("NFC", name).casefold()


def _owner(folder: Path) -> dict[str, str] | None:
    try:
        summary = read_summary(folder)
    except InputError:
        return None  # The job will say what is wrong with it.
    return summary["input"] if summary else None


def assign_folders(inputs: list[Path], out: Path) -> list[Path]:
    """`out/<stem>` for each input; where that belongs to another input, `<stem>-2`, `<stem>-3` and so on.

    An input keeps the folder whose summary names it, whatever else is given this time, and also after it has moved.
    """
    existing: dict[str, list[Path]] = defaultdict(list)
    for name in sorted(os.listdir(out)) if os.path.isdir(out) else ():
        existing[_key(name)].append(out / name)
        stem, _, number = name.rpartition("-")
        if number.isdecimal():
            existing[_key(stem)].append(out / name)

    stems = [_stem(path) for path in inputs]
    owners = {folder: _owner(folder) for key in set(map(_key, stems)) for folder in existing[key]}
    by_path = {owner.get("path"): folder for folder, owner in owners.items() if owner}
    chosen = [by_path.get(os.path.realpath(path)) for path in inputs]

    orphans: dict[str, list[Path]] = defaultdict(list)
    for folder, owner in owners.items():
        if owner and "fingerprint" in owner and not os.path.exists(owner["path"]):
            orphans[owner["fingerprint"]].append(folder)
    for index, path in enumerate(inputs):
        if orphans and not chosen[index] and (nearby := existing[_key(stems[index])]):
            matches = orphans.get(fingerprint_of(path), [])
            if folder_found := next((folder for folder in matches if folder in nearby), None):
                matches.remove(folder_found)
                chosen[index] = folder_found

    taken = {REPORT} | {_key(folder.name) for folder, owner in owners.items() if owner}
    for index, stem in enumerate(stems):
        if not chosen[index] and _key(stem) not in taken:
            taken.add(_key(stem))
            chosen[index] = out / stem
    numbers: dict[str, itertools.count[int]] = defaultdict(lambda: itertools.count(2))

    def numbered(stem: str) -> Path:
        names = (f"{stem}-{number}" for number in numbers[_key(stem)])
        name = next(name for name in names if _key(name) not in taken)
        taken.add(_key(name))
        return out / name

    return [folder or numbered(stem) for folder, stem in zip(chosen, stems, strict=True)]
