"""`detect` and `Tracker` on the sample video, whose motion is known, and on scenes made from it."""

import tracemalloc
from collections import Counter
from random import Random

import cv2
import numpy as np
import pytest

import livefeat
from livefeat.tracking.smoothing import smooth
from livefeat.training.covers import shut_eyes
from livefeat.training.lettering import lettered
from livefeat.vision.geometry import transform
from livefeat.vision.landmarks import openness_of

RATE = 25


def error(face, points):
    return np.linalg.norm(face.points - points, axis=1).mean() / face.size


def follow(frames, **options):
    tracker = livefeat.Tracker(**options)
    return [tracker.update(frame, index / RATE) for index, frame in enumerate(frames)]


@pytest.fixture(scope="module")
def tracked(sample_frames):
    return follow(sample_frames)


@pytest.fixture(scope="module")
def portraits(sample_frames, sample_truth):
    """Each of the two people alone, as a 240-pixel picture and its points."""
    found = []
    for frame, person in ((0, 1), (290, 2)):
        face = next(face for face in sample_truth.faces(frame) if face.id == person)
        scale = 56 / face.size
        matrix = np.column_stack((scale * np.eye(2), 120 - scale * face.points.mean(axis=0)))
        picture = cv2.warpAffine(sample_frames[frame], matrix, (240, 240), borderMode=cv2.BORDER_REPLICATE)
        found.append((picture, transform(matrix, face.points)))
    return found


def scene(*placed, size=(480, 640)):
    """Pictures pasted at (x, y) on grey."""
    frame = np.full((*size, 3), 110, np.uint8)
    for picture, x, y in placed:
        frame[y : y + picture.shape[0], x : x + picture.shape[1]] = picture
    return frame


def test_the_sample_is_followed_closely_with_one_id_a_person(tracked, sample_truth):
    errors, ids = [], set()
    for index, faces in enumerate(tracked):
        for truth in sample_truth.faces(index):
            if truth.visible.all() and (truth.id == 1 or index > 246):
                face = min(faces, key=lambda face: error(face, truth.points))
                errors.append(error(face, truth.points))
                ids.add((truth.id, face.id))
    assert np.mean(errors) < 0.03
    assert max(errors) < 0.1
    assert ids == {(1, 1), (2, 2)}
    assert {face.id for faces in tracked for face in faces} == {1, 2}


def test_a_half_covered_face_is_held_and_a_hidden_one_is_not_reported(tracked, sample_truth):
    for index in range(145, 160):
        (face,), (truth,) = tracked[index], sample_truth.faces(index)
        assert np.linalg.norm(face.points - truth.points, axis=1)[truth.visible].mean() < 0.06 * truth.size
        assert (face.visible == truth.visible).mean() > 0.8
    assert not any(tracked[168:196])


def test_a_returning_face_is_found_by_a_triplet_on_the_face(tracked):
    face = next(faces[0] for faces in tracked[196:202] if faces)
    assert (face.id, face.state) == (1, "reacquired")
    _, regions, likelihoods, (_, triplet, _) = face.evidence()
    assert np.linalg.norm(triplet[:, None] - face.points, axis=2).min(axis=1).max() < 0.4 * face.size
    assert np.linalg.norm(regions.mean(axis=1) - face.points, axis=1).max() < 0.15 * face.size
    assert likelihoods.sum(axis=(1, 2)) == pytest.approx(np.ones(12), abs=1e-4)


def test_the_same_frames_give_the_same_result(tracked, sample_frames):
    for first, second in zip(tracked[:40], follow(sample_frames[:40]), strict=True):
        assert (first[0].points == second[0].points).all()


@pytest.mark.parametrize("degrees", [-135, -30, 0, 90, 170])
@pytest.mark.parametrize("scale", [0.3, 1, 3.5])
def test_detect_at_any_size_and_roll(portraits, degrees, scale):
    picture, points = portraits[0]
    matrix = cv2.getRotationMatrix2D((120, 120), -degrees, scale) + np.array(((0, 0, 200), (0, 0, 120)))
    image = cv2.warpAffine(picture, matrix, (640, 480), borderValue=(110, 110, 110))
    (face,) = livefeat.detect(image)
    assert error(face, transform(matrix, points)) < 0.05
    assert face.pose.roll - livefeat.detect(picture)[0].pose.roll == pytest.approx(degrees, abs=3)


def test_grey_mirrored_and_dim_pictures(portraits):
    picture, points = portraits[0]
    assert error(livefeat.detect(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY))[0], points) < 0.04
    assert error(livefeat.detect(picture // 10)[0], points) < 0.05
    assert livefeat.detect(picture[:, ::-1])[0].points[:, 0].mean() == pytest.approx(239 - points[:, 0].mean(), abs=1)


def test_a_tracked_face_is_followed_through_a_full_turn(portraits):
    picture, points = portraits[0]
    matrices = [cv2.getRotationMatrix2D((120, 120), degrees, 1) for degrees in range(0, 360, 6)]
    for faces, matrix in zip(follow(cv2.warpAffine(picture, m, (240, 240)) for m in matrices), matrices, strict=True):
        assert [face.id for face in faces] == [1]
        assert error(faces[0], transform(matrix, points)) < 0.06


def test_a_slow_drift_is_followed(portraits):
    picture, points = portraits[0]
    matrices = [np.array(((1, 0, 0.15 * step), (0, 1, -0.1 * step))) for step in range(60)]
    faces = [face for (face,) in follow((cv2.warpAffine(picture, m, (240, 240)) for m in matrices), smooth=False)]
    misses = np.array([face.points - transform(m, points) for face, m in zip(faces, matrices, strict=True)])[2:]
    assert np.ptp(misses.mean(axis=1), axis=0).max() < 0.012 * faces[0].size


def test_a_blink_or_a_small_cover_on_a_still_face_shows_at_once(portraits):
    picture, points = cv2.cvtColor(portraits[0][0], cv2.COLOR_BGR2GRAY), portraits[0][1]
    blink = shut_eyes(picture, points, 0.3, [1, 4], Random(0))[0]
    patched = cv2.circle(picture.copy(), points[4].astype(int), 24, 150, -1)
    assert not livefeat.detect(patched)[0].visible[4]
    faces = [face for (face,) in follow([picture] * 4 + [blink] + [picture] * 4 + [patched])]
    assert [face.eyes_open for face in faces[3:6]] == [True, False, True]
    assert [face.visible[4] for face in faces[-2:]] == [True, False]


def test_points_beyond_the_edge_are_not_visible(portraits):
    picture, points = portraits[0]
    (face,) = livefeat.detect(picture[:, :140])
    assert face.visible[:3].all()
    assert not face.visible[points[:, 0] > 143].any()


def crowd_of(portraits, count):
    small = [cv2.resize(picture, (120, 120), interpolation=cv2.INTER_AREA) for picture, _ in portraits]
    return scene(*((small[n % 2], 120 * (n % 8), 120 * (n // 8)) for n in range(count)), size=(600, 960))


def test_every_face_of_a_crowd_is_found_unless_a_limit_is_asked_for(portraits):
    crowd = crowd_of(portraits, 40)
    assert [face.id for face in livefeat.detect(crowd)] == list(range(1, 41))
    assert [[face.id for face in faces] for faces in follow([crowd] * 2)] == [list(range(1, 41))] * 2
    assert [len(faces) for faces in follow([crowd] * 12, max_faces=3)] == [3] * 12


def test_the_smallest_face_is_twelve_pixels_or_a_share_of_the_frame(portraits):
    small = cv2.resize(portraits[0][0], None, fx=0.24, fy=0.24, interpolation=cv2.INTER_AREA)
    frame, large = scene((small, 90, 90)), scene((small, 90, 90), size=(1080, 1080))
    assert (len(livefeat.detect(frame)), len(livefeat.detect(frame, min_face=26))) == (1, 0)
    assert (len(livefeat.detect(large)), len(follow([frame])[0]), len(follow([large])[0])) == (1, 1, 0)


@pytest.mark.parametrize("before", [0, 1])
def test_everyone_in_a_new_shot_is_found_within_three_frames(portraits, before):
    first = scene(*[(portraits[0][0], 300, 200)][:before], size=(600, 960)) // 2
    assert len(follow([first] * 7 + [crowd_of(portraits, 16)] * 3)[-1]) == 16


def test_the_landmarks_agree_with_the_points_and_the_openness(tracked):
    for (face,) in tracked[:130:10]:
        corners = face.landmarks[[36, 39, 42, 45, 30, 48, 54]] - face.points[[0, 2, 3, 5, 6, 9, 11]]
        assert np.linalg.norm(corners, axis=1).mean() < 0.04 * face.size
        assert openness_of(face.landmarks) == pytest.approx(face.openness, abs=0.07)
        assert face.landmarks[8, 1] > face.points[10, 1] + 0.4 * face.size


@pytest.mark.parametrize("arrival", [7, 11, 16])
@pytest.mark.parametrize("scale", [0.5, 1])
def test_a_newcomer_is_noticed_within_half_a_second(portraits, arrival, scale):
    first, second = (portraits[0][0], 20, 100), (cv2.resize(portraits[1][0], None, fx=scale, fy=scale), 380, 200)
    results = follow([scene(first)] * arrival + [scene(first, second)] * 13)
    assert [face.id for face in results[-1]] == [1, 2]


@pytest.mark.parametrize("gap", [0, 10])
def test_someone_else_in_the_same_place_gets_a_new_id(portraits, gap):
    first, second = (scene((picture, 200, 100)) for picture, _ in portraits)
    results = follow([first] * 10 + [scene()] * gap + [second] * 5 + [first] * 5)
    assert [[face.id for face in faces] for faces in results] == [[1]] * 10 + [[]] * gap + [[2]] * 5 + [[1]] * 5


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("length", [8, 15, 30])
def test_a_cross_fade_hands_no_id_on_and_its_middle_gives_no_crop(portraits, order, length):
    first, second = (scene((picture, 200, 100)) for picture, _ in portraits[::order])
    shares = np.r_[[0] * 12, np.linspace(0, 1, length + 2), [1] * 12]
    tracker = livefeat.Tracker()
    results = [tracker.update(cv2.addWeighted(first, 1 - s, second, s, 0), n / RATE) for n, s in enumerate(shares)]
    people, _, dissolved = tracker.regroup()
    clean = [
        (face, shares[n]) for n, faces in enumerate(results) for face in faces if not (face.blended or n in dissolved)
    ]
    thirds = {(people[face.track], min(int(3 * share), 2)) for face, share in clean}
    assert sorted(third for _, third in thirds) == [0, 2]
    assert len({person for person, _ in thirds}) == 2


@pytest.mark.parametrize("seconds", [5, 60, 3600])
def test_someone_who_returns_gets_their_id_back(portraits, seconds):
    tracker = livefeat.Tracker()
    for index in range(10):
        tracker.update(scene((portraits[0][0], 20, 20)), index / RATE)
    assert tracker.update(scene(), 0.4) == []
    faces = tracker.update(scene((portraits[1][0], 20, 20), (portraits[0][0], 380, 200)), 0.4 + seconds)
    assert [(face.id, face.state, face.points[0, 0] > 380) for face in faces] == [
        (1, "reacquired", True),
        (2, "acquired", False),
    ]
    assert tracker.regroup().person_of_track == {1: 1, faces[0].track: 1, faces[1].track: 2}


def test_frames_that_are_far_apart_are_one_track(portraits):
    tracker = livefeat.Tracker()
    faces = [tracker.update(scene((portraits[0][0], 20 + 3 * n, 20)), 6.0 * n) for n in range(5)]
    assert [(face.id, face.track) for (face,) in faces] == [(1, 1)] * 5


def test_the_search_goes_on_where_every_frame_has_the_same_time(portraits):
    tracker = livefeat.Tracker()
    faces = [tracker.update(frame, 0) for frame in [scene()] * 20 + [scene((portraits[0][0], 20, 20))] * 15]
    assert len(faces[-1]) == 1


def test_reacquiring_starts_a_track_and_keeps_the_id(portraits):
    tracker = livefeat.Tracker()
    tracker.update(portraits[0][0], 0)
    tracker.reacquire()
    assert [(face.id, face.track, face.state) for face in tracker.update(portraits[0][0], 0.04)] == [
        (1, 2, "reacquired")
    ]


def test_ids_survive_crossing(portraits):
    (behind, behind_points), (front, front_points) = portraits
    steps = range(0, 400, 8)
    results = follow(scene((behind, x, 100), (front[:, 40:200], 440 - x, 110)) for x in steps)
    seen = Counter()
    for x, faces in zip(steps, results, strict=True):
        truths = behind_points + np.array((x, 100)), front_points + np.array((400 - x, 110))
        seen.update((face.id, error(face, truths[1]) < error(face, truths[0])) for face in faces)
    assert {face.id for face in results[-1]} == {1, 2}
    assert len(seen) == len({number for number, _ in seen})
    assert {number for (number, _), frames in seen.items() if frames > 2} == {1, 2}


def test_smoothing_steadies_noise_and_can_be_switched_off(portraits):
    rng = np.random.default_rng(0)
    frames = [np.clip(portraits[0][0] + rng.normal(0, 6, (240, 240, 3)), 0, 255).astype(np.uint8) for _ in range(30)]
    faces = [faces[0] for faces in follow(frames)[10:]]
    steady, raw = (np.diff([getattr(f, name) for f in faces], axis=0).std() for name in ("points", "raw_points"))
    assert steady < raw / 3
    assert all((face.points == face.raw_points).all() for (face,) in follow(frames, smooth=False))


@pytest.mark.parametrize("rate", [10, 25, 120])
@pytest.mark.parametrize("speed", [0.05, 0.5, 5])
def test_smoothing_lags_by_less_than_the_expected_error(rate, speed):
    points = [0j] * 12
    for step in range(1, 3 * rate):
        truth = [speed * step / rate * (0.6 + 0.8j)] * 12
        points = smooth(points, truth, [np.log(0.01)] * 12, 2, 1 / rate)
    assert abs(np.subtract(truth, points)).max() < 0.01


def test_repeated_times_a_changing_size_and_changed_results_do_no_harm(portraits):
    picture, points = portraits[0]
    tracker = livefeat.Tracker()
    for time in (0, 0, 0.04, 0.04):
        (face,) = tracker.update(picture, time)
        assert error(face, points) < 0.04
        face.points[:], face.raw_points[:] = 0, 0
    (face,) = tracker.update(cv2.resize(picture, None, fx=2, fy=2), 0.08)
    assert (face.id, error(face, 2 * points + 0.5) < 0.04) == (1, True)


@pytest.mark.parametrize("shape", [(1, 1), (3, 500), (500, 3, 3), (37, 41, 1), (480, 640, 3)])
def test_pictures_of_nothing(shape):
    noise = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    assert livefeat.detect(noise) == livefeat.detect(noise * 0) == []
    assert follow([noise, noise * 0, noise]) == [[], [], []]


def test_lettering_is_no_face():
    rng, paper = Random(0), np.full((360, 480), 128, np.uint8)
    assert sum(len(livefeat.detect(lettered(paper, rng))) for _ in range(150)) == 0


def test_faces_that_are_kept_hold_little_memory(sample_frames):
    tracemalloc.start()
    try:
        kept = follow(sample_frames[:100])
        before = tracemalloc.get_traced_memory()[0]
        del kept
        assert 0 < before - tracemalloc.get_traced_memory()[0] < 100 * 6000
    finally:
        tracemalloc.stop()


def test_bad_arguments_are_named():
    image = np.zeros((40, 40), np.uint8)
    for bad, kind, words in [
        (None, TypeError, "NoneType"),
        (image.astype(float), TypeError, "uint8"),
        (np.zeros((40, 40, 5), np.uint8), ValueError, "shape"),
        (image[:0], ValueError, "shape"),
    ]:
        with pytest.raises(kind, match=words):
            livefeat.detect(bad)
    for option, value in (("max_faces", 0), ("max_faces", 501), ("min_face", 1), ("min_face", float("nan"))):
        with pytest.raises(ValueError, match=option):
            livefeat.Tracker(**{option: value})
    with pytest.raises(TypeError, match="max_faces must be a whole number"):
        livefeat.detect(image, max_faces=2.0)
    tracker = livefeat.Tracker()
    tracker.update(image, 1)
    for time in (0.5, float("nan")):
        with pytest.raises(ValueError, match="time"):
            tracker.update(image, time)
