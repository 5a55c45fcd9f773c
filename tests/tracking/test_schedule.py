"""When and where the scheduler searches."""

import numpy as np
import pytest

from livefeat.tracking.schedule import EMPTY_SWEEP_EVERY, THOROUGH_EVERY, SearchScheduler, around
from livefeat.vision.geometry import Similarity
from livefeat.vision.picture import ArrayPicture

RATE = 25
FACE = Similarity(40 + 0j, 150 + 200j)


def picture(spot=None, level=100):
    image = np.full((480, 640), level, np.uint8)
    if spot:
        image[spot[1] - 20 : spot[1] + 20, spot[0] - 16 : spot[0] + 16] = 200
    return ArrayPicture(image)


def schedule(pictures, followed=(FACE,), rate=RATE, disturbed=()):
    scheduler = SearchScheduler(12)
    return [scheduler.areas(each, followed, n / rate, n in disturbed) for n, each in enumerate(pictures)]


def covers(areas, x, y):
    """Whether a face there is sought at every size."""
    sizes = {(a.smallest, a.octaves) for a in areas if a.box[0] <= x < a.box[2] and a.box[1] <= y < a.box[3]}
    return (12, None) in sizes or {(12, 1), (24, None)} <= sizes


def test_the_first_frame_is_searched_whole_and_a_still_picture_is_then_left_alone():
    areas = schedule([picture()] * int(RATE * THOROUGH_EVERY + 15))
    assert all(covers(areas[0], x, y) for x in (0, 320, 639) for y in (0, 479))
    assert not any(areas[1 : int(RATE * THOROUGH_EVERY)])
    assert covers([area for frame in areas[1:] for area in frame], 600, 50)


@pytest.mark.parametrize("rate", [10, 15, 24, 25, 30, 60])
@pytest.mark.parametrize("arrival", [1, 4, 9, 11])
def test_a_change_is_searched_within_half_a_second_and_only_about_itself(rate, arrival):
    areas = schedule([picture()] * arrival + [picture((500, 300))] * (rate // 2 + 1), rate=rate)
    searched = [area for frame in areas[arrival:] for area in frame]
    assert covers(searched, 500, 300)
    assert not covers(searched, 100, 100)


def test_a_routine_sweep_is_one_scouted_area_that_knows_what_changed():
    ((area,),) = filter(None, schedule([picture()] + [picture((500, 300))] * 13)[1:])
    assert area.scouted == 2
    assert (area.changed[300 // 16, 500 // 16], area.changed[:, :25].any()) == (1, False)


def test_a_followed_face_that_changes_causes_no_search():
    assert not any(schedule([picture((150, 200)), picture((160, 190))] * 20)[1:])


@pytest.mark.parametrize("followed", [(FACE,), ()])
def test_a_cut_is_searched_in_three_frames_with_one_slice_in_each(followed):
    areas = schedule([picture()] * 6 + [picture(level=30)] * 3, followed, disturbed={6} if followed else ())
    assert [len(frame) for frame in areas[6:]] == [1, 1, 1]
    assert all(covers([frame[0] for frame in areas[6:]], x, 240) for x in (0, 320, 639))


def test_a_pan_over_an_empty_scene_is_no_run_of_cuts():
    areas = schedule([picture(level=(30, 100, 200)[n % 3]) for n in range(25)], followed=())
    scouted = [area.scouted for frame in areas[1:] for area in frame]
    assert set(scouted) == {2} and len(scouted) <= 1 / EMPTY_SWEEP_EVERY


def test_frames_that_are_far_apart_are_each_searched_whole():
    assert covers(schedule([picture(), picture(level=30)], rate=1 / 3)[1], 600, 50)


def test_a_lost_face_is_sought_ever_further_out_and_never_outside_the_frame():
    near, far = (around(picture(), FACE, seconds).box for seconds in (0.04, 1.0))
    assert 0 == far[0] < near[0] < 150 < near[2] < far[2]
    assert around(picture(), Similarity(40 + 0j, -900 + 0j), 0.1) is None
