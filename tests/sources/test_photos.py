"""Photos, and folders of numbered frames."""

import pickle
import struct
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image, ImageCms
from pillow_heif import register_heif_opener
from recordings import difference, halved, whole

from livefeat.errors import InputError
from livefeat.sources import photo
from livefeat.sources.opening import open_file
from livefeat.sources.photo import read_photo, to_picture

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


def pil(image):
    register_heif_opener()
    return Image.fromarray(np.ascontiguousarray(image[:, :, ::-1]))


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".tif", ".heic", ".avif"])
@pytest.mark.parametrize("orientation", STORED)
def test_exif_orientation_is_applied(tmp_path, image, suffix, orientation):
    image, exif = image[80:144, 100:196], Image.Exif()
    exif[0x112] = orientation
    quality = {} if suffix == ".tif" else {"quality": 95} | ({"subsampling": 0} if suffix == ".jpg" else {})
    pil(STORED[orientation](image)).save(tmp_path / f"photo{suffix}", exif=exif.tobytes(), **quality)
    picture = read_photo(tmp_path / f"photo{suffix}")
    assert difference(whole(picture), image) < 3
    assert difference(whole(pickle.loads(pickle.dumps(picture))), image) < 3
    with Image.open(tmp_path / f"photo{suffix}") as opened:
        assert difference(whole(to_picture(opened)), image) < 3


@pytest.mark.parametrize(
    ("name", "mode", "options"),
    [
        ("profile.png", "RGB", {"icc_profile": ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()}),
        ("palette.png", "P", {"transparency": bytes([255] * 255 + [9])}),
        ("jpeg.tif", "RGB", {"compression": "jpeg", "quality": 95}),
        ("jpeg_ycbcr.tif", "YCbCr", {"compression": "jpeg", "quality": 95}),
        ("lzw.tif", "RGBA", {"compression": "tiff_lzw"}),
        ("print.jpg", "CMYK", {"quality": 95}),
        ("plain.ppm", "RGB", {}),
        ("wavelets.jp2", "RGB", {}),
    ],
)
def test_every_way_to_store_a_photo_gives_its_pixels(tmp_path, image, name, mode, options):
    (pil(image).quantize() if mode == "P" else pil(image).convert(mode)).save(tmp_path / name, **options)
    source = open_file(tmp_path / name)
    assert (source.still, source.warnings) == (True, [])
    assert difference(whole(source.picture), image) < 3
    assert difference(source.picture.grey(0, 0, 320, 240), cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)) < 3


def test_a_tiled_tiff_gives_its_pixels(tmp_path, image):
    grey = image[:32, :32, 1]
    tags = {256: 32, 257: 32, 258: 8, 259: 1, 262: 1, 322: 32, 323: 32, 324: 8, 325: grey.size}
    directory = struct.pack("<H", len(tags)) + b"".join(struct.pack("<HHII", tag, 4, 1, n) for tag, n in tags.items())
    (tmp_path / "t.tif").write_bytes(
        b"II*\0" + struct.pack("<I", 8 + grey.size) + grey.tobytes() + directory + bytes(4)
    )
    assert difference(read_photo(tmp_path / "t.tif").grey(0, 0, 32, 32), grey) == 0


@pytest.mark.parametrize(("kind", "scale"), [(np.uint16, 257), (np.uint16, 16), (np.float32, 1 / 255)])
def test_deep_grey_is_scaled_and_not_clipped(tmp_path, image, kind, scale):
    Image.fromarray(image[:, :, 1].astype(kind) * scale).save(tmp_path / "deep.tif")
    assert difference(read_photo(tmp_path / "deep.tif").grey(0, 0, 320, 240), image[:, :, 1]) < 1


def test_a_large_jpeg_keeps_all_its_luma_and_half_its_colour(tmp_path, image, monkeypatch):
    pil(image[:-1, :-1]).save(tmp_path / "large.jpg", quality=95)
    expected = read_photo(tmp_path / "large.jpg")
    monkeypatch.setattr(photo, "LARGE_JPEG_PIXELS", 1000)
    monkeypatch.setattr(photo, "_STRIP_PIXELS", 5000)
    picture = read_photo(tmp_path / "large.jpg")
    assert picture._image.size == (160, 120)
    for box in (0, 0, 319, 239), (101, 77, 190, 130):
        assert difference(picture.grey(*box), expected.grey(*box)) < 0.1
        assert difference(picture.bgr(*box), expected.bgr(*box)) < 1


@pytest.mark.parametrize(
    ("suffix", "unit"), [(".tif", "pages"), (".mpo", "views"), (".heic", "pictures"), (".webp", "frames")]
)
def test_further_pages_are_named(tmp_path, image, suffix, unit):
    image = image[80:144, 100:196]
    options = {} if suffix == ".tif" else {"quality": 95, "subsampling": 0}
    pil(image).save(
        tmp_path / f"p{suffix}", save_all=True, append_images=[pil(255 - image), pil(image // 2)], **options
    )
    source = open_file(tmp_path / f"p{suffix}")
    assert difference(whole(source.picture), image) < 3
    assert [warning.partition(";")[0] for warning in source.warnings] == [f"left out: 2 of its 3 {unit}"]


def test_a_gain_map_is_no_further_view(tmp_path, image):
    pil(image).save(tmp_path / "hdr.jpg", "MPO", save_all=True, append_images=[pil(image).reduce(2).convert("L")])
    source = open_file(tmp_path / "hdr.jpg")
    assert source.warnings == []
    assert difference(whole(source.picture), image) < 4


def test_an_animated_avif_is_a_video(tmp_path, image):
    frames = [pil(image[:64, :64] // n) for n in (1, 2, 3)]
    frames[0].save(tmp_path / "a.avif", save_all=True, append_images=frames[1:], duration=40)
    video = open_file(tmp_path / "a.avif")
    assert (len(list(video.frames())), video.warnings) == (3, [])


@pytest.mark.parametrize("shrink", [2, 4, 6, 8])
def test_a_reduction_is_the_mean_of_whole_cells(shrink):
    noise = np.random.default_rng(0).integers(0, 256, (48, 96), np.uint8)
    means = noise.reshape(48 // shrink, shrink, -1, shrink).mean(axis=(1, 3))
    assert np.abs(to_picture(Image.fromarray(noise)).reduced(0, 0, 96, 48, shrink) - means).max() <= 1.5


def test_arrays_and_paths_become_pictures(tmp_path, image):
    pil(image).save(tmp_path / "p.png")
    for given in (
        image,
        cv2.cvtColor(image, cv2.COLOR_BGR2BGRA),
        pil(image),
        tmp_path / "p.png",
        str(tmp_path / "p.png"),
    ):
        assert difference(whole(to_picture(given)), image) == 0
    with pytest.raises(TypeError, match="not list"):
        to_picture([[0]])


def test_a_jpeg_whose_data_breaks_off_is_refused_but_a_grey_one_is_not(tmp_path, image):
    data = cv2.imencode(".jpg", image)[1].tobytes()
    (tmp_path / "broken.jpg").write_bytes(data[: len(data) // 2] + data[-2:])
    with pytest.raises(InputError, match="damaged or cut off"):
        read_photo(tmp_path / "broken.jpg")
    pil(np.full_like(image, 128)).save(tmp_path / "grey.jpg")
    assert (whole(read_photo(tmp_path / "grey.jpg")) == 128).all()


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
    pil(image).save(tmp_path / "motion.jpg", quality=95, xmp=b'<rdf:Description GCamera:MotionPhoto="1"/>')
    with open(tmp_path / "motion.jpg", "ab") as file:
        file.write(sample_path.read_bytes())
    source = open_file(tmp_path / "motion.jpg")
    assert difference(whole(source.picture), image) < 3
    assert source.warnings == ["left out: the short video in this motion photo"]


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".tif", ".heic", ".avif"])
def test_a_photo_that_is_cut_off_is_refused(tmp_path, image, suffix):
    pil(image).save(tmp_path / f"cut{suffix}")
    data = (tmp_path / f"cut{suffix}").read_bytes()
    (tmp_path / f"cut{suffix}").write_bytes(data[: len(data) // 2])
    with pytest.raises(InputError, match="damaged or cut off"):
        read_photo(tmp_path / f"cut{suffix}")


@pytest.mark.parametrize("side", [17_000, 60_000])
def test_a_photo_past_the_size_limit_is_refused_on_its_header(tmp_path, image, side):
    png = cv2.imencode(".png", image)[1].tobytes()
    header = png_chunk(b"IHDR", struct.pack(">II", side, side) + png[24:29])
    jpeg = cv2.imencode(".jpg", image)[1].tobytes()
    at = jpeg.index(b"\xff\xc0") + 5
    for data in (png[:8] + header + png[33:], jpeg[:at] + struct.pack(">HH", side, side) + jpeg[at + 4 :]):
        (tmp_path / "huge").write_bytes(data)
        with pytest.raises(InputError, match="268 megapixels"):
            read_photo(tmp_path / "huge")


def test_numbered_frames_are_a_video_in_the_order_of_their_numbers(tmp_path):
    for number in (1, 2, 9, 10, 11):
        cv2.imwrite(str(tmp_path / f"shot{number}.png"), np.full((8, 8), number, np.uint8))
    cv2.imwrite(str(tmp_path / "poster.png"), np.zeros((8, 8), np.uint8))
    (tmp_path / "shot9.png").write_text("lost")
    video = open_file(tmp_path, sequence_fps=10)
    frames = [(frame.index, frame.time, whole(frame.picture).max()) for frame in video.frames()]
    assert frames == [(0, 0.0, 1), (1, 0.1, 2), (3, 0.3, 10), (4, 0.4, 11)]
    assert len(video.warnings) == 2
    assert "poster.png" in video.warnings[0]
    assert "frame 2 is lost" in video.warnings[1]


def test_two_series_in_one_folder_are_not_mixed(tmp_path):
    for name in ("left1", "left2", "right1"):
        cv2.imwrite(str(tmp_path / f"{name}.png"), np.zeros((8, 8), np.uint8))
    with pytest.raises(InputError, match="more than one series"):
        open_file(tmp_path, sequence_fps=10)
