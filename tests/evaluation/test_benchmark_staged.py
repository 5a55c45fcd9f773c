"""The staged measures, on trackers whose faults are known."""

from dataclasses import replace

import numpy as np
import pytest
import staged
from systems import reported

from livefeat.app.evaluate import read_clip

MAGENTA = (255, 0, 255)
TEXTURES = [np.full((64, 64, 3), MAGENTA, np.uint8)]


@pytest.fixture(scope="module")
def clip(sample_path):
    clip = replace(read_clip(sample_path), length=40)
    for index in [index for index in clip.faces if index >= 40]:
        del clip.faces[index]
    return clip


@pytest.fixture(autouse=True)
def oracle(monkeypatch):
    """Makes a system a function from a frame's number and its truth to the faces reported."""
    monkeypatch.setattr(staged, "play", lambda system, shots: [system(*numbered) for numbered in enumerate(shots)])


def perfect(index, shot):
    return [] if shot.hidden.all() else [replace(reported(shot.points), visible=~shot.hidden)]


@pytest.mark.parametrize(
    ("box", "hidden"),
    [
        (staged.WHOLE, range(12)),
        (staged.EYES, range(6)),
        (staged.NOSE_AND_MOUTH, range(6, 12)),
        (staged.SIDES[0], (0, 1, 2, 7, 9)),
        (staged.SIDES[1], (3, 4, 5, 8, 11)),
    ],
)
def test_a_cover_hides_the_points_that_it_says(clip, box, hidden):
    shot = staged.frames_of(clip, 36)[-1].moved(1).covered(box, TEXTURES[0])
    x, y = shot.points.round().astype(int).T
    assert np.flatnonzero(shot.hidden).tolist() == list(hidden)
    np.testing.assert_array_equal((shot.image[y, x] == MAGENTA).all(axis=1), shot.hidden)


def test_a_perfect_tracker_passes_every_occlusion(clip):
    figures = staged.score_occlusion(perfect, [clip], TEXTURES).figures
    assert figures.pop("ghosts, %") == 0
    assert list(figures.values()) == [100] * 6


def test_a_tracker_that_stays_put_fails_the_right_measures(clip):
    def stuck(index, shot):
        return [reported(clip.faces[index][0][0])]

    assert staged.score_occlusion(stuck, [clip], TEXTURES).figures == {
        "held, %": 100,
        "uncovered points right, %": 100,
        "covered points right, %": 0,
        "back at once, %": 75,
        "back half covered, %": 0,
        "ghosts, %": 100,
        "same id, %": 0,
    }


def test_jitter_is_the_rms_distance_from_the_mean(clip):
    def shaking(index, shot):
        return [reported(shot.points + (-1) ** index * shot.unit * np.array((0.003, 0.004)))]

    assert staged.score_jitter(shaking, [clip]).figures["jitter"] == pytest.approx(0.005)


@pytest.mark.parametrize(("second_id", "mixed"), [(2, 0), (1, 100), (None, 100)])
def test_the_second_person_needs_an_id_of_their_own(clip, monkeypatch, second_id, mixed):
    def system(index, shot):
        number = 1 if index < 40 else second_id
        return [replace(face, id=number) for face in perfect(index, shot) if number]

    shots = staged.frames_of(clip, 40)
    monkeypatch.setattr(staged, "frames_of", lambda clip, count: shots)
    other = replace(clip, path=clip.path.with_stem("other"))
    assert staged.score_identities(system, [clip, other], TEXTURES).figures == {"mixed, %": mixed}
