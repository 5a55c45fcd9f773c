"""Grouping tracks into people, on made-up descriptors."""

import numpy as np
import pytest

from livefeat.model_file import load_model
from livefeat.tracking.people import People, strangers

FACES = np.linalg.qr(np.random.default_rng(0).normal(size=(128, 128)))[0]


@pytest.fixture
def bars():
    return load_model().thresholds


def like(face, cosine, other=127):
    return cosine * FACES[face] + (1 - cosine**2) ** 0.5 * FACES[other]


def show(people, descriptor, first, last, weight=1.0, predecessor=None, present=()):
    track = people.start(first, weight * descriptor, weight, predecessor)
    people.recognise([track], present)
    track.last_frame = last
    people.finish(track)
    return track


def test_someone_who_returns_gets_their_id_and_a_stranger_a_new_one(bars):
    people = People(bars)
    tracks = [show(people, FACES[face], 10 * n, 10 * n + 5) for n, face in enumerate((0, 1, 0, 2, 1))]
    assert [track.person for track in tracks] == [1, 2, 1, 3, 2]
    assert people.regroup().person_of_track == {1: 1, 2: 2, 3: 1, 4: 3, 5: 2}


def test_faces_that_share_a_frame_are_never_one_person_even_through_a_third_track(bars):
    people = People(bars)
    show(people, FACES[0], 0, 10)
    assert show(people, FACES[0], 10, 20).person == 2
    show(people, FACES[0], 30, 40)
    grouping = people.regroup()
    assert grouping.person_of_track[1] != grouping.person_of_track[2]
    assert (len(set(grouping.person_of_track.values())), grouping.lookalikes) == (2, [])


def test_in_doubt_two_tracks_stay_apart_and_are_named_as_lookalikes(bars):
    people = People(bars)
    show(people, FACES[0], 0, 5)
    show(people, like(0, (bars.same_place + bars.same_person) / 2), 100, 105)
    assert people.regroup()[:2] == ({1: 1, 2: 2}, [(1, 2)])


def test_the_same_place_speaks_for_the_same_person_but_cannot_overrule_a_clear_view(bars):
    weak = (bars.same_place + bars.same_person) / 2
    for descriptor, weight, person in ((like(0, weak), 0.1, 1), (like(0, weak), 1.0, 2), (-FACES[0], 0.1, 2)):
        people = People(bars)
        assert show(people, descriptor, 8, 9, weight, predecessor=show(people, FACES[0], 0, 5)).person == person
        assert people.regroup().person_of_track == {1: 1, 2: person}


def test_regrouping_uses_what_a_track_showed_later(bars):
    people = People(bars)
    show(people, FACES[0], 0, 5)
    late = show(people, FACES[5], 100, 200, weight=0.1)
    late.total, late.weight = late.total + 3 * FACES[0], 3.1
    assert (late.person, people.regroup().person_of_track[2]) == (2, 1)


def test_a_hundred_people_in_a_thousand_noisy_tracks_are_each_one(bars):
    rng, people = np.random.default_rng(1), People(bars)
    faces = np.r_[:100, rng.integers(100, size=900)]
    for n, face in enumerate(faces):
        show(people, FACES[face] + rng.normal(0, 0.04, 128), 90 * n, 90 * n + 80)
    assert list(people.regroup().person_of_track.values()) == (faces + 1).tolist()


def test_nobody_is_grouped_into_nobody(bars):
    assert People(bars).regroup() == ({}, [], set())


def test_strangers_among_photos():
    own = [like(0, 0.85, other) for other in (10, 11, 12)]
    assert strangers(own) == strangers(own[:1]) == strangers([]) == []
    assert strangers([FACES[1], *own, FACES[2]]) == [0, 4]
    assert strangers([own[0], FACES[1]]) == [1]
    assert strangers([FACES[1], *own], trusted=1) == [1, 2, 3]
