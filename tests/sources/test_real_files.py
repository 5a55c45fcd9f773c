"""Files from real devices, whose right results are known."""

import cv2
import pytest
from recordings import difference, whole

import livefeat
from livefeat.sources.decode.ffmpeg import av
from livefeat.sources.video import VideoFile

EXPECTED = {
    "phone_rotation_tag.mov": (25, 480, 640),
    "rotated_and_mirrored.mp4": (30, 720, 1080),
    "non_square_pixels.mp4": (120, 193, 144),
    "mpeg_odd_aspect.mpg": (36, 501, 288),
    "browser_no_duration.webm": (185, 640, 480),
    "hevc_10bit_hdr.MOV": (4, 720, 1280),
    "header_overstates_frames.mp4": (300, 1920, 1080),
    "slow_motion.mp4": (63, 320, 240),
}


@pytest.fixture
def formats(shared_data):
    return shared_data / "test" / "formats"


@pytest.mark.parametrize("name", EXPECTED)
def test_frames_sizes_and_times(formats, name):
    video = VideoFile(formats / name)
    times = [frame.time for frame in video.frames()]
    assert (len(times), video.width, video.height) == EXPECTED[name]
    assert times[0] == 0
    assert times == sorted(times)
    if name == "browser_no_duration.webm":
        assert times[-1] == 7.552
    # This one breaks off inside its last frames. FFmpeg's own tools report the same broken frame.
    lost = [
        "damaged: about 1 of 37 frames is missing, between 1.36 s and 1.44 s",
        "damaged: 1 frame at 1.36 s decoded only in part",
    ]
    assert video.warnings == (lost if name == "mpeg_odd_aspect.mpg" else [])


def test_a_matrix_that_turns_and_mirrors_does_both(formats):
    with av.open(str(formats / "rotated_and_mirrored.mp4")) as container:
        stored = next(container.decode(video=0)).to_ndarray(format="bgr24")
    shown = whole(next(VideoFile(formats / "rotated_and_mirrored.mp4").frames()).picture)
    assert difference(shown, cv2.transpose(stored)) < 3


@pytest.mark.parametrize("name", ["phone_rotation_tag.mov", "non_square_pixels.mp4"])
def test_the_one_face_is_found_upright(formats, name):
    frames = [frame.faces for frame in livefeat.track(formats / name)]
    assert sum(len(faces) == 1 and abs(faces[0].pose.roll) < 30 for faces in frames) >= 0.8 * len(frames)


@pytest.mark.parametrize(
    "name", ["colour_profile.png", "jpeg_inside.tif", "tiled.tif", "phone.HEIC", "web.avif", "108_megapixels.jpg"]
)
def test_an_ordinary_photo_has_its_one_upright_face(shared_data, name):
    (frame,) = livefeat.track(shared_data / "test" / "faults" / name)
    assert [abs(face.pose.roll) < 30 for face in frame.faces] == [True]


@pytest.mark.parametrize(
    ("name", "warning"),
    [("hole.ts", "damaged: about 35 of 100 frames are missing"), ("two_cameras.mp4", "left out: video track 2")],
)
def test_what_is_lost_is_said(shared_data, name, warning):
    video = VideoFile(shared_data / "test" / "faults" / name)
    assert list(video.frames())
    assert video.warnings[0].startswith(warning)


@pytest.mark.parametrize(
    ("name", "people"),
    [("twelve_people.jpg", 12), ("call_of_25.mp4", 25), ("four_take_turns.mp4", 4), ("held_frames.mkv", 1)],
)
def test_each_person_has_one_id(shared_data, name, people):
    frames = livefeat.track(shared_data / "test" / "faults" / name)
    assert len({face.id for frame in frames for face in frame.faces}) == people


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("face", [1, 2])
def test_no_crop_is_enrolled_from_a_dissolve(shared_data, tmp_path, face):
    crops = livefeat.enroll("someone", shared_data / "test/faults/dissolve.mp4", tmp_path, face=face, count=50).crops
    assert all(crop.time < 2.1 if face == 1 else crop.time > 2.7 for crop in crops)


def test_narrow_smiling_eyes_are_mostly_open(shared_data):
    frames = livefeat.track(shared_data / "test" / "videos" / "three_people.avi")
    is_open = [face.eyes_open for frame in frames for face in frame.faces if face.id == 1]
    assert sum(is_open) > 0.8 * len(is_open) > 500
