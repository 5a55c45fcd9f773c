"""A steady aligned video of each person in a saved run."""

import heapq
from array import array
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import ExitStack

import numpy as np

from livefeat.crops.align import PRESETS, crop_matrix
from livefeat.exports.video_writer import VideoWriter
from livefeat.runs.atomic import make_folder
from livefeat.runs.layout import aligned_name
from livefeat.runs.run import Run
from livefeat.sources.frame import Frame
from livefeat.vision import landmarks as lm
from livefeat.vision.face import Face
from livefeat.vision.geometry import similarity_matrix
from livefeat.vision.landmarks import Array
from livefeat.vision.picture import warp

OPEN_VIDEOS = 100
"""The most that are written at once: each holds a file and an encoder."""
TURN_SECONDS = 0.06
ZOOM_SECONDS = 0.2
_EYE_CORNERS = [lm.RIGHT_EYE_OUTER, lm.RIGHT_EYE_INNER, lm.LEFT_EYE_INNER, lm.LEFT_EYE_OUTER]


def smooth_over_time(times: Array, values: Array, seconds: float) -> Array:
    """A line fitted around each time with Gaussian weights: no lag, at the ends either, and no reach across gaps."""
    weight, moment, square = np.ones(len(times)), np.zeros(len(times)), np.full(len(times), 1e-6)
    total, product = values.copy(), np.zeros_like(values)
    for offset in range(1, min(len(times), 200)):
        gaps = (times[offset:] - times[:-offset]) / seconds
        if gaps.min() > 3:
            break
        weights = np.exp(-(gaps**2) / 2) * (gaps <= 3)
        earlier, later = slice(None, -offset), slice(offset, None)
        for here, there, distance in ((earlier, later, gaps), (later, earlier, -gaps)):
            weight[here] += weights
            moment[here] += weights * distance
            square[here] += weights * distance**2
            total[here] += weights * values[there]
            product[here] += weights * distance * values[there]
    return (square * total - moment * product) / (square * weight - moment**2)


def steady_maps(rows: Array) -> Iterator[Array]:
    """Crop-to-frame maps from rows of (time, eyes, factor, shift), all complex: a crop is factor * z + shift.

    The eyes are followed exactly. The zoom, the turn and the eyes' place in the crop are smoothed, because a preset
    that is fitted to the mouth too makes them pump as a person talks.
    """
    times, eyes, factor, shift = rows[:, 0].real, rows[:, 1], rows[:, 2], rows[:, 3]
    place = smooth_over_time(times, factor * eyes + shift, ZOOM_SECONDS)
    zoom = smooth_over_time(times, np.log(abs(factor)), ZOOM_SECONDS)
    turn = smooth_over_time(times, np.unwrap(np.angle(factor)), TURN_SECONDS)
    step = np.exp(-zoom - 1j * turn)
    return iter(similarity_matrix(step, eyes - step * place))


def passes(run: Run) -> list[list[int]]:
    """The people, in as few groups as keep at most `OPEN_VIDEOS` of them between their first frame and their last."""
    groups: dict[int, list[int]] = defaultdict(list)
    lanes: list[tuple[float, int]] = []  # A heap of (busy until, number).
    for person in sorted(run.people.values(), key=lambda person: person["spans"][0][0]):
        first, last = person["spans"][0][0], person["spans"][-1][1]
        lane = heapq.heappop(lanes)[1] if lanes and lanes[0][0] < first else len(lanes)
        heapq.heappush(lanes, (last, lane))
        groups[lane // OPEN_VIDEOS].append(person["id"])
    return list(groups.values())


class AlignedVideos(ExitStack):
    """Writes aligned/<id>.mp4. Each starts when its person first shows, and holds its frame while they are away."""

    def __init__(self, run: Run, ids: Collection[int], rate: float) -> None:
        super().__init__()
        settings = run.settings
        self._folder = run.folder
        self._rate = rate
        self._side = settings.size or PRESETS[settings.preset].side
        self._people = {id_: person for id_, person in run.people.items() if id_ in ids}
        self._left = {id_: person["frames"] for id_, person in self._people.items()}
        self._videos: dict[int, tuple[VideoWriter, ExitStack]] = {}
        rows = {id_: array("d") for id_ in self._people}
        for record in run:
            for face in record.faces:
                if face.id in rows:
                    matrix, _ = crop_matrix(face.points, settings.preset, settings.size, settings.margin)
                    eyes = face.points[_EYE_CORNERS].mean(axis=0)
                    rows[face.id].extend((record.time, 0, *eyes, *matrix[:, 0], *matrix[:, 2]))
        self._maps = {id_: steady_maps(np.array(row).view(complex).reshape(-1, 4)) for id_, row in rows.items()}

    def add(self, frame: Frame, faces: list[Face]) -> None:
        for face in faces:
            if face.id not in self._people:
                continue
            if face.id not in self._videos:
                path = self._folder / aligned_name(face.id)
                make_folder(path.parent)
                own = self.enter_context(ExitStack())
                self._videos[face.id] = own.enter_context(VideoWriter(path, self._rate)), own
            crop = warp(frame.picture, next(self._maps[face.id]).tolist(), self._side, self._side, colour=True)
            self._videos[face.id][0].add(crop, frame.time - self._people[face.id]["spans"][0][0])
            self._left[face.id] -= 1
            if not self._left[face.id]:
                self._videos.pop(face.id)[1].close()
