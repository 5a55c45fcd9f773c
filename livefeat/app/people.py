"""Mends the people of a saved run by hand. Each change reaches every file of the run, or none."""

import os
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from livefeat.app.batch.exports import export_pictures, export_tables
from livefeat.app.batch.job import open_input
from livefeat.errors import InputError
from livefeat.exports.best_crops import PICTURES, save_best
from livefeat.exports.report import stage_report
from livefeat.runs.atomic import locked
from livefeat.runs.layout import SUMMARY, TRACK, aligned_name, best_name, own_files, person_folder, remove_partial_files
from livefeat.runs.people import Census, reassign
from livefeat.runs.revision import Revision, revise, settle
from livefeat.runs.run import Run, load_run
from livefeat.sources.inputs import fingerprint_of
from livefeat.sources.source import Source

LONGEST_NAME = 200
_ANNOTATED = ("annotated.mp4", "annotated.jpg")


def open_run(folder: Path) -> Run:
    """A run with its people, also one that was cut short, as by a crash during `live`."""
    run = load_run(folder, unfinished=True)
    if not run.finished:
        census = Census(run.lines())
        run.summary.update(census.summary(), people=_carried_over(run, census, {}))
    elif not run.has_all_lines():
        raise InputError(f"{folder}: {TRACK} has lost lines")
    return run


def merge(folder: Path, kept: int, merged: list[int]) -> list[str]:
    """Make the `merged` people part of the `kept` one. Like the other changes, it returns its warnings."""
    with _editing(folder, kept, *merged) as run:
        if kept in merged:
            raise InputError(f"person {kept} cannot be merged with themselves")
        return _apply(run, dict.fromkeys(merged, kept))


def remove(folder: Path, ids: list[int]) -> list[str]:
    """Take people out of the records, and delete their pictures. The warnings name those that remain."""
    with _editing(folder, *ids) as run:
        shared = [*folder.glob("annotated.*"), *sorted(folder.glob("snapshots/*"))]
        _apply(run, dict.fromkeys(ids))
        theirs = [folder / person_folder(id_, kind) for id_ in ids for kind in ("crops", "best")]
        foreign = [path for each in theirs for path in sorted(each.rglob("*")) if path.is_file()]
        return [
            *(f"{path} shows whole frames, so they may still be seen in it" for path in shared),
            *(f"{path} is not livefeat's, and was left" for path in foreign),
        ]


def rename(folder: Path, id_: int, text: str) -> list[str]:
    """An empty text takes the name away."""
    text = text.strip()
    if len(text) > LONGEST_NAME or any(unicodedata.category(c) in ("Cc", "Cs", "Zl", "Zp") for c in text):
        raise InputError(f"a name must be one line of text, of up to {LONGEST_NAME} characters")
    with _editing(folder, id_) as run:
        run.people[id_].pop("name", None)
        if text:
            run.people[id_]["name"] = text
        return _apply(run, {})


@contextmanager
def _editing(folder: Path, *ids: int) -> Iterator[Run]:
    load_run(folder, unfinished=True)  # Someone else's folder must not get a lock file.
    with locked(folder):
        settle(folder)
        run = open_run(folder)
        for id_ in ids:
            if id_ not in run.people:
                raise InputError(f"{folder}: there is no person {id_}; list them with livefeat people RUN")
        remove_partial_files(folder)
        yield run


def _apply(run: Run, new_ids: Mapping[int, int | None]) -> list[str]:
    """Give people new ids, or with None take them out, and make the exports again."""
    # In a run of release 0.1.0, each person is one track of the same number.
    people = run.people
    person_of_track = {track: new for old, new in new_ids.items() for track in people[old].get("tracks", [old])}
    with revise(run.folder) as revision:
        census = reassign(run.lines(), person_of_track, revision)
        staged = Run(revision.staging, run.summary | census.summary())
        staged.summary["people"] = _carried_over(run, census, new_ids)
        staged.summary["lookalikes"] = _lookalikes(run, new_ids)
        for old, new in new_ids.items():
            for crop in own_files(run.folder, person_folder(old)):  # An unfinished run has some that no record names.
                if new is None:
                    revision.delete(crop)
                else:
                    revision.move(crop, f"{person_folder(new)}/{os.path.basename(crop)}")
        _stage_best_crops(run, staged, revision)
        warnings = _stage_exports(run, staged, new_ids, revision)
        staged.save_summary()
        stage_report(run.folder, staged)
    return warnings


def _carried_over(run: Run, census: Census, new_ids: Mapping[int, int | None]) -> list[dict[str, Any]]:
    """The census's people, with what only the summary knows of them: their names and best crops."""
    people = {person["id"]: person for person in census.summary()["people"]}
    for old, before in sorted(run.people.items(), key=lambda item: item[0] in new_ids):
        if person := people.get(new_ids.get(old, old)):
            if "name" in before:
                person.setdefault("name", before["name"])
            if "best" in before:
                person.setdefault("best", []).extend(best | {"owner": old} for best in before["best"])
    return list(people.values())


def _lookalikes(run: Run, new_ids: Mapping[int, int | None]) -> list[tuple[int, int]]:
    pairs = ((new_ids.get(a, a), new_ids.get(b, b)) for a, b in run.summary.get("lookalikes", ()))
    return list(dict.fromkeys((min(a, b), max(a, b)) for a, b in pairs if a and b and a != b))


def _stage_best_crops(run: Run, staged: Run, revision: Revision) -> None:
    """Each person keeps a few, evenly spread, of those that they and whoever was merged into them had."""
    for old_name in own_files(run.folder, "best"):
        revision.delete(old_name)
    names = []
    for id_, person in staged.people.items():
        if "best" in person:
            files = {best["frame"]: run.folder / best_name(best.pop("owner"), best["frame"]) for best in person["best"]}
            found = sorted((best for best in person["best"] if files[best["frame"]].exists()), key=lambda b: b["frame"])
            count = min(len(found), PICTURES)
            person["best"] = [found[place * len(found) // count] for place in range(count)]
            for frame in (best["frame"] for best in person["best"]):
                names.append(save_best(staged.folder, id_, frame, files[frame].read_bytes()))
    if "report" in staged.summary.get("exports", {}):
        staged.summary["exports"]["report"] = names


def _stage_exports(run: Run, staged: Run, new_ids: Mapping[int, int | None], revision: Revision) -> list[str]:
    """Make again those that the run has. Returns a warning if the annotated one keeps its old labels."""
    has = {kind for kind, file in (("csv", "track.csv"), ("mot", "mot.txt")) if (run.folder / file).exists()}
    export_tables(staged, has)

    exports = staged.summary.get("exports", {})
    aligned = [id_ for id_ in new_ids if (run.folder / aligned_name(id_)).exists()]
    for id_ in aligned:
        revision.delete(aligned_name(id_))
    if "aligned" in exports:
        exports["aligned"] = [file for file in exports["aligned"] if file not in map(aligned_name, new_ids)]
    annotated = next((run.folder / file for file in _ANNOTATED if (run.folder / file).exists()), None)
    wanted = {"annotated"} if annotated else set()
    if any(new_ids[id_] for id_ in aligned):
        wanted.add("aligned")
    if wanted and (source := _input_of(run)):
        for _ in export_pictures(staged, source, wanted):
            pass
    elif "aligned" in wanted:
        raise InputError(
            f"{run.folder}: the aligned videos cannot be joined without the input that {SUMMARY} names; "
            "put it back, or delete aligned/"
        )
    elif annotated:
        exports.pop("annotated", None)  # So that process makes it again.
        return [f"{annotated} keeps its old labels: it cannot be drawn again without its input"]
    return []


def _input_of(run: Run) -> Source | None:
    """The run's input, if it is still where and what it was."""
    described = run.summary["input"]
    path = described.get("path")
    if path and os.path.exists(path) and fingerprint_of(Path(path)) == described["fingerprint"]:
        return open_input(Path(path), run.settings)
    return None
