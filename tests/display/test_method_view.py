import weakref
from dataclasses import replace

import numpy as np
import pytest

from livefeat.display import drawing
from livefeat.display.acquisitions import HOLD_SECONDS, Acquisitions
from livefeat.display.figures import draw_face_space, draw_pyramid, draw_triplets
from livefeat.display.preview import Preview, Scene
from livefeat.tracking.tracker import detect
from livefeat.vision.face import Evidence, Origin
from livefeat.vision.geometry import Similarity
from livefeat.vision.picture import ArrayPicture

BLACK, WHITE = (ArrayPicture(np.full((480, 640), level, np.uint8)) for level in (0, 255))
TRIPLET = np.array(((170.0, 210.0), (230.0, 210.0), (230.0, 270.0)))


@pytest.fixture
def staged(sample_truth):
    """Makes a face of 60 pixels at (200, 240), whose twelve regions all lie right of that and peak at (1, 3)."""
    (face,) = sample_truth.faces(0)
    regions = np.tile(((210.0, 220.0), (250.0, 220.0), (250.0, 260.0), (210.0, 260.0)), (12, 1, 1))
    maps = np.zeros((12, 5, 5))
    maps[:, 1, 3] = 1

    def make(number=1):
        origin = Origin([(9.0, 500 + 100j, 60.0), (5.0, 200 + 240j, 60.0)], TRIPLET, np.empty((0, 3, 2)))
        evidence = Evidence(Similarity(60 + 0j, 200 + 240j), regions, maps, origin)
        return replace(face, id=number, track=number, evidence=lambda: evidence)

    return make


def acquired(face):
    acquisitions = Acquisitions()
    acquisitions.add(0.0, BLACK, [face])
    return acquisitions.subject([face])[1]


def centre_of(mask, mirrored):
    """As shares (x, y) of the picture, were it not mirrored."""
    return (np.argwhere(mask[:, ::-1] if mirrored else mask).mean(axis=0) / mask.shape)[::-1]


@pytest.mark.parametrize("screen", [None, (1920, 1080), (768, 1024)])
def test_a_real_face_shows_its_peak_its_triplets_and_its_regions(sample_frames, screen):
    picture, faces, preview = ArrayPicture(sample_frames[290]), detect(sample_frames[290]), Preview(method=True)
    preview.note(0.0, picture, faces)
    image = preview.draw(Scene(picture, faces), screen)[50:]
    (search, fit), (triplets, _) = (np.array_split(half, 2, axis=1) for half in np.array_split(image, 2))
    assert (search[20:] == drawing.GREEN).all(axis=2).any()
    assert all((triplets == colour).all(axis=2).any() for colour in (drawing.GREEN, drawing.MAGENTA))
    assert (abs(fit.astype(int) - drawing.BLUE).max(axis=2) < 30).any()


@pytest.mark.parametrize("mirrored", [False, True])
def test_a_likelihood_map_is_drawn_where_its_region_is(staged, mirrored):
    image = np.zeros((228, 228, 3), np.uint8)  # two pixels to one of the frame
    draw_face_space(image, BLACK, staged(), mirrored, 1)
    assert centre_of(image[..., 1] > 240, mirrored) == pytest.approx((190 / 228, 98 / 228), abs=0.01)


@pytest.mark.parametrize("mirrored", [False, True])
def test_the_peak_and_the_triplet_that_won_are_drawn_where_they_were(staged, mirrored):
    acquisition = acquired(staged())
    image = np.zeros((405, 1000, 3), np.uint8)
    draw_pyramid(image, acquisition.levels, acquisition, mirrored, 2)
    for colour, place in ((drawing.GREEN, (200, 240)), (drawing.YELLOW, (500, 100))):
        assert centre_of((image[:, 460:] == colour).all(axis=2), mirrored) * (640, 480) == pytest.approx(place, abs=3)
    image = np.zeros((360, 736, 3), np.uint8)
    draw_triplets(image, acquisition, mirrored, 2)
    green = (image[:, -360:] == drawing.GREEN).all(axis=2)
    assert (green[:, ::-1] if mirrored else green)[[120, 120, 240, 240], [120, 240, 240, 120]].tolist() == [1, 1, 1, 0]


def test_an_acquisition_is_drawn_on_its_own_frame_until_its_track_ends(staged):
    acquisitions, face = Acquisitions(), staged()
    acquisitions.add(1.0, BLACK, [face])
    acquisitions.add(2.0, WHITE, [face])
    _, first = acquisitions.subject([face])
    assert first.time == 1.0 and first.place.max() == first.levels[0].pixels.max() == 0

    successor = replace(face, id=2, track=2)  # at a cut, with no search
    acquisitions.add(3.0, WHITE, [successor])
    assert acquisitions.subject([successor]) == (successor, first) and first.person == 1

    first, again = weakref.ref(first), staged(3)
    acquisitions.add(4.0, WHITE, [again])
    assert acquisitions.subject([again])[1].place.min() == 255 and first() is None


def test_the_view_turns_to_a_newer_face_but_not_at_once(staged):
    acquisitions, old, new = Acquisitions(), staged(1), staged(2)
    subjects = []
    for time, faces in ((0, [old]), (1, [old, new]), (HOLD_SECONDS, [old, new]), (HOLD_SECONDS + 1, [old])):
        acquisitions.add(time, BLACK, faces)
        subjects.append(acquisitions.subject(faces)[0].id)
    assert subjects == [1, 1, 2, 1]


@pytest.mark.parametrize("shape", [(1, 1), (90, 2000), (2000, 90), (2160, 3840)])
@pytest.mark.parametrize("count", [0, 1])
def test_any_frame_can_be_shown_with_or_without_a_face(staged, shape, count):
    picture, faces, preview = ArrayPicture(np.zeros(shape, np.uint8)), [staged()][:count], Preview(method=True)
    preview.note(0.0, picture, faces)
    scene = Scene(picture, faces, banner="long " * 40, progress=0.5)
    assert preview.draw(scene).shape == Preview().draw(scene).shape
    assert preview.draw(scene, (480, 1024)).shape == (1024, 480, 3)
