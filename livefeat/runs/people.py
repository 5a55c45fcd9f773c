"""Who is in a run's records, and giving their tracks to other people."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from livefeat.errors import InputError
from livefeat.runs.atomic import whole_file
from livefeat.runs.layout import TRACK, crop_name
from livefeat.runs.records import Line, encode_line
from livefeat.runs.revision import Revision

CONFIRMING_FRAMES = 3
"""An id counts as a person, and gets crops, once it has been seen this often. A false alarm thus makes no folder."""


def is_confirmed(sightings: int, frames: int) -> bool:
    """A photo, or a clip of two `frames`, has no more to offer."""
    return sightings >= min(CONFIRMING_FRAMES, frames)


@dataclass(slots=True)
class _Tally:
    frames: int = 0
    crops: int = 0
    blinks: int = 0
    tracks: set[int] = field(default_factory=set)
    spans: list[list[float]] = field(default_factory=list)
    last_line: int = -2


class Census:
    """Counts what a summary says of the lines that it is given, in order."""

    def __init__(self, lines: Iterable[Line] = ()) -> None:
        self._lines = self._lines_with_faces = 0
        self._span: list[float] = []
        self._tallies: dict[int, _Tally] = {}
        for line in lines:
            self.add(line)

    def add(self, line: Line) -> None:
        time = line["time"]
        self._span = [self._span[0] if self._span else time, time]
        for entry in line["faces"]:
            tally = self._tallies.get(entry["id"]) or self._tallies.setdefault(entry["id"], _Tally())
            if tally.last_line == self._lines - 1:
                tally.spans[-1][1] = time
            else:
                tally.spans.append([time, time])
            tally.last_line = self._lines
            tally.frames += 1
            tally.crops += bool(entry["crop"])
            tally.blinks += bool(entry["blink"])
            tally.tracks.add(entry["track"])
        self._lines += 1
        self._lines_with_faces += bool(line["faces"])

    def summary(self) -> dict[str, Any]:
        people = [
            {
                "id": id_,
                "frames": tally.frames,
                "crops": tally.crops,
                "blinks": tally.blinks,
                "tracks": sorted(tally.tracks),
                "spans": tally.spans,
            }
            for id_, tally in sorted(self._tallies.items())
            if is_confirmed(tally.frames, self._lines)
        ]
        return {
            "span": self._span,
            "frames": self._lines,
            "frames_with_faces": self._lines_with_faces,
            "crops": sum(tally.crops for tally in self._tallies.values()),
            "people": people,
        }


def reassign(lines: Iterable[Line], person_of_track: Mapping[int, int | None], revision: Revision) -> Census:
    """Stage a track.jsonl in which the given tracks have their new ids, and have their crops follow them.

    A track whose person is None is taken out, with its crops.
    """
    census = Census()
    with whole_file(revision.staging / TRACK) as partial, open(partial, "wb") as file:
        for line in lines:
            people: dict[int, dict[str, Any]] = {}
            for entry in line["faces"]:
                person, crop = person_of_track.get(entry["track"], entry["id"]), entry["crop"]
                if person is None:
                    if crop:
                        revision.delete(crop)
                    continue
                if person in people:
                    pair = f"{people[person]['id']} and {entry['id']}"
                    raise InputError(f"{pair} are both in frame {line['frame']}, so they are not one person")
                if crop and person != entry["id"]:
                    entry["crop"] = crop_name(person, line["frame"], crop.rpartition(".")[2])
                    revision.move(crop, entry["crop"])
                people[person] = entry
            line["faces"] = [entry | {"id": person} for person, entry in sorted(people.items())]
            census.add(line)
            file.write(encode_line(line))
    return census
