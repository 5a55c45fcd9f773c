"""Photos, and folders of numbered frames."""

import struct
import zlib

import cv2
import numpy as np
import pytest
from recordings import difference, halved, whole

from livefeat.errors import InputError
from livefeat.sources.opening import open_file
from livefeat.sources.photo import read_photo

# What a camera stores for each EXIF orientation, given the upright picture.
STORED = {
    1: lambda image: image,
    2: lambda image: image[:, ::-1],
    3: lambda image: image[::-1, ::-1],
    4: lambda image: image[::-1],
    5: lambda image: image.swapaxes(0, 1),
    6: lambda image: np.rot90(image),
    7: lambda image: image[::-1, ::-1].swapaxes(0, 1),
    8: lambda image: np.rot90(image, -1),
}


@pytest.fixture(scope="module")
def image(sample_frames):
    return halved(sample_frames[:1])[0]


def png_chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def with_orientation(image, suffix, orientation):
    exif = b"II*\0" + struct.pack("<IHHHIII", 8, 1, 0x112, 3, 1, orientation, 0)
    data = cv2.imencode(suffix, np.ascontiguousarray(image))[1].tobytes()
    if suffix == ".jpg":
        return data[:2] + b"\xff\xe1" + struct.pack(">H", len(exif) + 8) + b"Exif\0\0" + exif + data[2:]
    if suffix == ".png":
        return data[:33] + png_chunk(b"eXIf", exif) + data[33:]
    size = b"".join((side - 1).to_bytes(3, "little") for side in image.shape[1::-1])
    body = b"WEBPVP8X" + struct.pack("<II", 10, 8) + size + data[12:] + b"EXIF" + struct.pack("<I", len(exif)) + exif
    return b"RIFF" + struct.pack("<I", len(body)) + body


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp"])
@pytest.mark.parametrize("orientation", STORED)
def test_exif_orientation_is_applied(tmp_path, image, suffix, orientation):
    path = tmp_path / f"photo{suffix}"
    path.write_bytes(with_orientation(STORED[orientation](image), suffix, orientation))
    assert difference(whole(read_photo(path)), image) < 3


@pytest.mark.parametrize(
    ("suffix", "change", "flags"),
    [
        (".jpg", lambda image: image, [cv2.IMWRITE_JPEG_PROGRESSIVE, 1]),
        (".jpg", lambda image: image[:, :, 1], []),
        (".jpg", lambda image: image[:-1, :-3], []),
        (".png", lambda image: image.astype(np.uint16) * 257, []),
        (".png", lambda image: cv2.cvtColor(image, cv2.COLOR_BGR2BGRA), []),
        (".png", lambda image: image[:1, :1], []),
        (".webp", lambda image: image, [cv2.IMWRITE_WEBP_QUALITY, 90]),
        (".bmp", lambda image: image, []),
        (".tif", lambda image: image, []),
    ],
)
def test_a_photo_reads_as_opencv_reads_it_whatever_its_name(tmp_path, image, suffix, change, flags):
    data = cv2.imencode(suffix, np.ascontiguousarray(change(image)), flags)[1]
    (tmp_path / "100%d.MP4").write_bytes(data.tobytes())
    (frame,) = open_file(tmp_path / "100%d.MP4").frames()
    assert difference(whole(frame.picture), cv2.imdecode(data, cv2.IMREAD_COLOR)) < 2


def test_a_motion_photo_gives_its_still(tmp_path, image, sample_path):
    (tmp_path / "motion.jpg").write_bytes(cv2.imencode(".jpg", image)[1].tobytes() + sample_path.read_bytes())
    assert difference(whole(read_photo(tmp_path / "motion.jpg")), image) < 3


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp"])
def test_a_photo_that_is_cut_off_is_refused(tmp_path, image, suffix):
    data = cv2.imencode(suffix, image)[1].tobytes()
    (tmp_path / f"cut{suffix}").write_bytes(data[: len(data) // 2])
    with pytest.raises(InputError, match="damaged or cut off"):
        read_photo(tmp_path / f"cut{suffix}")


@pytest.mark.parametrize("side", [9000, 60_000])
def test_a_photo_past_the_size_limit_is_refused_on_its_header(tmp_path, image, side):
    png = cv2.imencode(".png", image)[1].tobytes()
    header = png_chunk(b"IHDR", struct.pack(">II", side, side) + png[24:29])
    jpeg = cv2.imencode(".jpg", image)[1].tobytes()
    at = jpeg.index(b"\xff\xc0") + 5
    for data in (png[:8] + header + png[33:], jpeg[:at] + struct.pack(">HH", side, side) + jpeg[at + 4 :]):
        (tmp_path / "huge").write_bytes(data)
        with pytest.raises(InputError, match="67 megapixels"):
            read_photo(tmp_path / "huge")


def test_numbered_frames_are_a_video_in_the_order_of_their_numbers(tmp_path):
    for number in (1, 2, 9, 10, 11):
        cv2.imwrite(str(tmp_path / f"shot{number}.png"), np.full((8, 8), number, np.uint8))
    cv2.imwrite(str(tmp_path / "poster.png"), np.zeros((8, 8), np.uint8))
    (tmp_path / "shot9.png").write_text("lost")
    video = open_file(tmp_path, sequence_fps=10)
    frames = [(frame.index, frame.time, whole(frame.picture).max()) for frame in video.frames()]
    assert frames == [(0, 0.0, 1), (1, 0.1, 2), (3, 0.3, 10), (4, 0.4, 11)]
    assert len(video.warnings) == 1
    assert "frame 2 is lost" in video.warnings[0]


def test_two_series_in_one_folder_are_not_mixed(tmp_path):
    for name in ("left1", "left2", "right1"):
        cv2.imwrite(str(tmp_path / f"{name}.png"), np.zeros((8, 8), np.uint8))
    with pytest.raises(InputError, match="more than one series"):
        open_file(tmp_path, sequence_fps=10)
