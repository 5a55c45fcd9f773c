"""Runs whose faces follow a script, so that what is saved can be tested whatever the model finds."""

import csv
from dataclasses import replace

import numpy as np
from recordings import contents, lines_of, summary_of

from livefeat.tracking.people import Grouping

# By frame, (id, track, side of the picture). Person 1 comes back in frame 8, and is taken for a third until the end.
INTERVIEW = [[(1, 1, 0)]] * 4 + [[(2, 2, 1)]] * 4 + [[(2, 2, 1), (3, 3, 0)]] * 4 + [[(4, 4, 0)]] * 4
REGROUPED = Grouping({1: 1, 2: 2, 3: 1, 4: 3}, [(1, 3)])


def side_by_side(image):
    return np.hstack((image, image[:, :, ::-1]))


def scripted_tracker(face, width, script=INTERVIEW, grouping=REGROUPED):
    """A stand-in for FrameTracker. `face` lies in the left one of two pictures that are `width` wide."""

    class Scripted:
        def __init__(self, settings, still=False):
            self.warnings = []

        def update(self, frame):
            return [
                replace(face, id=id_, track=track, points=face.points + np.array((side * width, 0)))
                for id_, track, side in script[frame.index]
            ]

        def regroup(self):
            return grouping

    return Scripted


def ids_in(folder):
    """The ids of each frame, once records, crops, summary and whatever exports there are have been found to agree."""
    lines, summary, files = lines_of(folder), summary_of(folder), contents(folder)
    faces = [(line["frame"], face) for line in lines for face in line["faces"]]
    named = [face["crop"] for _, face in faces if face["crop"]]
    assert sorted(named) == sorted(name for name in files if name.startswith("crops/"))
    assert all(face["crop"].startswith(f"crops/{face['id']:04d}/{frame:06d}.") for frame, face in faces if face["crop"])
    assert {int(path.name) for path in folder.glob("crops/*")} == {p["id"] for p in summary["people"] if p["crops"]}
    assert summary["crops"] == len(named)
    for person in summary["people"]:
        own = [face for _, face in faces if face["id"] == person["id"]]
        assert (person["frames"], person["crops"]) == (len(own), sum(bool(face["crop"]) for face in own))
    exported = {name for names in summary.get("exports", {}).values() for name in names}
    assert exported == set(files) - {*named, ".lock", "summary.json", "track.jsonl"}
    best = {f"best/{p['id']:04d}/{each['frame']:06d}.jpg" for p in summary["people"] for each in p.get("best", ())}
    assert best == {name for name in files if name.startswith("best/")}
    if "track.csv" in files:
        rows = csv.DictReader(files["track.csv"].decode().splitlines())
        assert [(int(row["id"]), row["crop"]) for row in rows] == [
            (face["id"], face["crop"] or "") for _, face in faces
        ]
    if "mot.txt" in files:
        assert [int(row.split(b",")[1]) for row in files["mot.txt"].splitlines()] == [face["id"] for _, face in faces]
    return [[face["id"] for face in line["faces"]] for line in lines]
