"""The measures of keeping people apart. They go through `livefeat process` and `enroll`, so they have no peers."""

import subprocess
import warnings
from collections import Counter, defaultdict
from itertools import islice, permutations
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from media import LIVEFEAT, RATE, encode

import livefeat
from livefeat.app.evaluate import decode
from livefeat.evaluation.boxes import labelled_boxes, match
from livefeat.evaluation.score import Score
from livefeat.evaluation.system import mean

FADES = (0.3, 0.6, 1.2)
"""Seconds."""
DRAWS, PHOTOS_A_DRAW = 200, 5


def _process(system, videos, out):
    """The saved run of each video."""
    model = ["--model", system.model] if system.model else []
    subprocess.run([*LIVEFEAT, "process", *videos, "--out", out, "--quiet", *model], check=True)
    return [livefeat.load_run(out / video.stem) for video in videos]


def _sightings(clip, run):
    """Yield (person, frame, face) for each reported face that has a crop and finds a reference with a person."""
    boxes, persons = labelled_boxes(clip.labels), clip.labels.numbers("person")
    for record in run:
        rows = clip.rows.get(record.index, [])
        for index, face in match(record.faces, boxes[rows])[0].items():
            if persons[rows[index]] > 0 and face.id in record.crops:
                yield int(persons[rows[index]]), record.index, face


def tally(pairs):
    """The figures of one clip from its sightings as (person, id), and whom each id mostly shows."""
    ids_of, people_of = defaultdict(Counter), defaultdict(Counter)
    for person, face_id in pairs:
        ids_of[person][face_id] += 1
        people_of[face_id][person] += 1
    owners = {face_id: people.most_common(1)[0][0] for face_id, people in people_of.items()}
    figures = {
        "sightings": len(pairs),
        "people": len(ids_of),
        "ids": len(people_of),
        "gathered, %": 100 * mean([max(ids.values()) / ids.total() for ids in ids_of.values()]),
        "strays": sum(owners[face_id] != person for person, face_id in pairs),
    }
    return figures, owners


def folders(system, data, worst):
    clips, parts = data.clips("scenes"), {}
    with TemporaryDirectory() as out:
        for clip, run in zip(clips, _process(system, [clip.path for clip in clips], Path(out)), strict=True):
            sightings = list(_sightings(clip, run))
            parts[clip.path.stem], owners = tally([(person, face.id) for person, _, face in sightings])
            for person, index, face in sightings:
                if worst and owners[face.id] != person:
                    image, _ = next(islice(clip.frames(), index, None))
                    name = f"{clip.path.stem[:9]} {index} id {face.id}"
                    worst.add(1.0, name, image, np.array(face.box), [face], sheet="stray")
    sightings, people, ids, strays = (
        sum(part[name] for part in parts.values()) for name in ("sightings", "people", "ids", "strays")
    )
    figures = {
        "gathered, %": mean([part["gathered, %"] for name, part in parts.items() if name.startswith("cuts_")]),
        "a person": ids / people,
        "strays, %": 100 * strays / sightings,
        "strays": strays,
    }
    return Score(figures, parts)


def cross_fade(first, second, seconds):
    """Two lists of images as one, and the second's weight in each of its frames."""
    length = round(seconds * RATE)
    ramp = np.arange(1, length + 1) / (length + 1)
    blends = [
        cv2.addWeighted(a, 1 - w, b, w, 0) for a, b, w in zip(first[-length:], second[:length], ramp, strict=True)
    ]
    before, after = first[:-length], second[length:]
    return before + blends + after, np.concatenate([np.zeros(len(before)), ramp, np.ones(len(after))])


def judge_fade(crops):
    """From the crops of a cross-fade, as (id, the second person's weight)."""
    first = {face_id for face_id, weight in crops if weight <= 1 / 3}
    second = {face_id for face_id, weight in crops if weight >= 2 / 3}
    return {
        "ids with both": len(first & second),
        "crops from the middle": sum(bool(1 / 3 < weight < 2 / 3) for _, weight in crops),
        "people with crops": bool(first) + bool(second),
    }


def dissolves(system, data, worst):
    shots = {path.stem: [image for image, _ in decode(path)] for path in data.videos("videos", "studio_*")}
    cases = [(*pair, seconds) for pair in permutations(shots, 2) for seconds in FADES][:: data.every]
    weights, parts = {}, {}
    with TemporaryDirectory() as folder:
        for first, second, seconds in cases:
            video = Path(folder, f"{first}-{second}-{round(1000 * seconds)}ms.mp4")
            images, weights[video] = cross_fade(shots[first], shots[second], seconds)
            encode(video, images)
        for video, run in zip(weights, _process(system, list(weights), Path(folder, "out")), strict=True):
            crops = [(face_id, weights[video][record.index]) for record in run for face_id in record.crops]
            parts[video.stem] = judge_fade(crops)
    mixed = [part["ids with both"] + part["crops from the middle"] > 0 for part in parts.values()]
    both = [part["people with crops"] == 2 for part in parts.values()]
    return Score({"mixed, %": 100 * mean(mixed), "both people saved, %": 100 * mean(both)}, parts)


def _refused(system, photos):
    """The names of the photos that `enroll` leaves out as a stranger's; all of them if it enrolls nobody."""
    with TemporaryDirectory() as out, warnings.catch_warnings(action="ignore"):
        try:
            left_out = livefeat.enroll("someone", photos, out, model=system.model).report.left_out
        except livefeat.EnrollmentError:
            return {photo.name for photo in photos}
    return {Path(name).name for name, checks in left_out.items() if "stranger" in checks}


def strangers(system, data, worst):
    """Draws among the bioid photos that pass the quality checks: any other is left out whoever it shows."""
    photos, albums = data.photos("bioid"), defaultdict(list)
    for path, image, (row,) in photos:
        faces = system.detect(image)
        if len(faces) == 1 and not livefeat.assess(image, faces[0]).failed:
            albums[photos.labels.columns["person"][row]].append(path)
    hosts = [person for person, album in albums.items() if len(album) >= PHOTOS_A_DRAW]
    random, outcomes = np.random.default_rng(0), defaultdict(list)
    for _ in range(DRAWS // data.every):
        host = random.choice(hosts).item()
        own = random.choice(albums[host], PHOTOS_A_DRAW, replace=False).tolist()
        stranger = random.choice(albums[random.choice([person for person in albums if person != host])])
        refused = _refused(system, [*own[1:], stranger])
        caught = stranger.name in refused and len(refused) < PHOTOS_A_DRAW
        outcomes[f"person {host}"].append((caught, bool(_refused(system, own))))

    def figures(draws):
        caught, refused = 100 * np.mean(draws, axis=0)
        return {"draws": len(draws), "caught, %": float(caught), "own photos refused, %": float(refused)}

    whole = figures([draw for draws in outcomes.values() for draw in draws])
    return Score(whole, {host: figures(draws) for host, draws in sorted(outcomes.items())})
