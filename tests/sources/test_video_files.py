"""Files as devices save them give the pictures, times and faces of a clean copy."""

import gc
import io
import pickle
import socket
from fractions import Fraction

import cv2
import numpy as np
import pytest
from PIL import Image, ImageCms
from recordings import add_tone, add_video, difference, encode, halved, whole, write_video

import livefeat
from livefeat.errors import InputError
from livefeat.sources.decode import decoder
from livefeat.sources.decode.ffmpeg import av
from livefeat.sources.decode.seek import KeyframeSeek
from livefeat.sources.opening import open_file
from livefeat.sources.video import VideoFile
from livefeat.vision.picture import ArrayPicture, warp

COUNT = 6
BT709 = {"colorspace": 1, "conversion": {"dst_colorspace": "ITU709", "dst_color_range": "MPEG"}}


def turned(degrees, mirrored):
    """Stored so that turning it anticlockwise and then mirroring it, as PyAV documents, gives the clean picture."""

    def make(folder, images):
        stored = [np.rot90(image[:, ::-1] if mirrored else image, -degrees // 90) for image in images]
        with av.open(str(folder / "v.mp4"), "w") as output:
            stream = add_video(output, stored[0])
            stream.set_display_rotation(degrees, hflip=mirrored)
            encode(output, stream, stored)
        return folder / "v.mp4"

    return make


def plain(name="v.mp4", **settings):
    return lambda folder, images: write_video(folder / name, images, **settings)


def squeezed(folder, images):
    stored = [cv2.resize(image, (480, 480), interpolation=cv2.INTER_AREA) for image in images]
    return write_video(folder / "v.mp4", stored, sample_aspect_ratio=Fraction(4, 3))


def squeezed_and_turned(folder, images):
    stored = [cv2.resize(np.rot90(image), (360, 640), interpolation=cv2.INTER_AREA) for image in images]
    matrix = [0, 65536, 0, -65536, 0, 0, 0, 0, 1 << 30]
    return write_video(folder / "v.mp4", stored, sample_aspect_ratio=Fraction(4, 3), matrix=matrix)


def hdr(transfer):
    """The clean picture with its white at 203 cd/m2, in BT.2020 colours."""

    def make(folder, images):
        to_2020 = np.array(((0.8956, 0.0880, 0.0164), (0.0114, 0.9195, 0.0691), (0.0433, 0.3293, 0.6274)))
        nits = 203 * cv2.transform((np.arange(256) / 255)[np.vstack(images)].astype(np.float32) ** 2.4, to_2020)
        if transfer == 16:
            power = (nits / 10_000) ** 0.1593017578125
            code = ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375
        else:
            scene = (nits / 1000) ** (1 / 1.2)
            upper = 0.17883277 * np.log(np.maximum(12 * scene - 0.28466892, 1e-6)) + 0.55991073
            code = np.where(scene <= 1 / 12, np.sqrt(3 * scene), upper)
        stored = np.split(np.rint(255 * code).astype(np.uint8), len(images))
        tags = {"color_trc": transfer, "color_primaries": 9, "colorspace": 9}
        conversion = {"dst_colorspace": "BT2020", "dst_color_range": "MPEG"}
        return write_video(folder / "v.mkv", stored, pix_fmt="yuv420p10le", conversion=conversion, **tags)

    return make


def interlaced(folder, images):
    """The second field, here the top one, shows a later moment, at which everything has moved by 12 pixels."""
    woven = [image.copy() for image in images]
    for index, image in enumerate(woven):
        image[::2] = np.roll(image[::2], 12 if index % 2 else -12, axis=1)
    return write_video(folder / "v.ts", woven, options={"x264-params": "bff=1"}, **BT709)


def resized_part_way(folder, images):
    larger = [cv2.resize(image, (960, 720), interpolation=cv2.INTER_CUBIC) for image in images[3:]]
    parts = write_video(folder / "a.ts", images[:3]), write_video(folder / "b.ts", larger)
    (folder / "v.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    return folder / "v.ts"


def png_frames_with_a_colour_profile(folder, images):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    with av.open(str(folder / "v.mov"), "w") as output:
        stream = add_video(output, images[0], "png", "rgb24")
        for index, image in enumerate(images):
            Image.fromarray(image[:, :, ::-1]).save(data := io.BytesIO(), "PNG", icc_profile=profile, compress_level=1)
            packet = av.Packet(data.getvalue())
            packet.stream, packet.time_base, packet.is_keyframe = stream, Fraction(1, 25), True
            packet.pts, packet.dts, packet.duration = index, index, 1
            output.mux(packet)
    return folder / "v.mov"


def with_decoy(name, codec, pix_fmt, disposition, count):
    def make(folder, images):
        decoy = [np.full((600, 800, 3), 90, np.uint8)] * count
        with av.open(str(folder / name), "w") as output:
            first, second = add_video(output, decoy[0], codec, pix_fmt), add_video(output, images[0])
            first.disposition, second.disposition = disposition, av.stream.Disposition.default.value
            encode(output, first, decoy)
            encode(output, second, images)
        return folder / name

    return make


KINDS = {
    **{f"turned {d}{' mirrored' * m}": turned(d, m) for d in (0, 90, 180, 270) for m in (False, True)},
    "non-square pixels": squeezed,
    "non-square and turned": squeezed_and_turned,
    "10-bit": plain(pix_fmt="yuv420p10le"),
    "4:2:2": plain(pix_fmt="yuv422p"),
    "PQ": hdr(16),
    "HLG": hdr(18),
    "full range": plain(color_range=2, conversion={"dst_color_range": "JPEG"}),
    "BT.709": plain(**BT709),
    "motion JPEG": plain("v.avi", codec="mjpeg", pix_fmt="yuvj420p", options={"qmax": "2"}),
    "RGB": plain("v.mkv", codec="ffv1", pix_fmt="bgr0"),
    "grey": plain("v.mkv", codec="ffv1", pix_fmt="gray"),
    "interlaced": interlaced,
    "odd size": lambda folder, images: plain("v.mkv", codec="ffv1")(folder, [image[:-1, :-1] for image in images]),
    "resized part-way": resized_part_way,
    "cover art": with_decoy("v.mp4", "mjpeg", "yuvj420p", av.stream.Disposition.attached_pic.value, 1),
    "second track": with_decoy("v.mkv", "libx264", "yuv420p", 0, COUNT),
    "GIF": plain("v.gif", codec="gif", pix_fmt="rgb8"),
    "animated PNG": plain("v.apng", codec="apng", pix_fmt="rgb24"),
    "PNG frames with a colour profile": png_frames_with_a_colour_profile,
    "B-frames in AVI": plain("v.avi", options={"bf": "2"}),
    "no timestamps": plain("v.h264"),
}
LEVELS_OFF = {"PQ": 9, "HLG": 9, "GIF": 20, "interlaced": 5.5}
# These are reduced first, and then tone-mapped or stretched.
REDUCED_LEVELS_OFF = {"PQ": 3.5, "non-square pixels": 2.5, "non-square and turned": 2.5}


@pytest.fixture(scope="module")
def clean(sample_frames):
    return sample_frames[10 : 10 + COUNT]


@pytest.fixture(scope="module")
def clean_faces(clean):
    tracker = livefeat.Tracker()
    return [tracker.update(image, index / 25) for index, image in enumerate(clean)]


@pytest.fixture(scope="module", params=KINDS)
def recording(request, clean, tmp_path_factory):
    return request.param, KINDS[request.param](tmp_path_factory.mktemp("kind"), clean)


def test_pictures_and_times_are_those_of_a_clean_copy(recording, clean):
    kind, path = recording
    video = VideoFile(path)
    frames = list(video.frames())
    assert [frame.index for frame in frames] == list(range(COUNT))
    assert [frame.time for frame in frames] == pytest.approx(np.arange(COUNT) / 25, abs=1e-4)
    assert len(video.warnings) == (kind == "second track")
    assert (video.width, video.height) == ((639, 479) if kind == "odd size" else (640, 480))
    for frame, image in zip(frames, clean, strict=True):
        image = image[: video.height, : video.width]
        grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
        image = cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR) if kind == "grey" else image
        limit = LEVELS_OFF.get(kind, 3.5)
        assert difference(whole(frame.picture), image) < limit
        assert difference(frame.picture.grey(0, 0, video.width, video.height), grey) < limit


def test_regions_and_warps_agree_with_the_whole_frame(recording):
    *_, frame = VideoFile(recording[1]).frames()
    picture, image = frame.picture, whole(frame.picture)
    grey = picture.grey(0, 0, picture.width, picture.height)
    for x0, y0, x1, y1 in ((201, 133, 330, 290), (0, 0, 1, 1), (600, 470, picture.width, picture.height)):
        assert difference(picture.bgr(x0, y0, x1, y1), image[y0:y1, x0:x1]) < 3
        assert difference(picture.grey(x0, y0, x1, y1), grey[y0:y1, x0:x1]) < 0.5
    for shrink, box in (2, (201, 133, 329, 293)), (8, (201, 133, 329, 293)), (8, (16, 8, 624, 472)):
        region = grey[box[1] : box[3], box[0] : box[2]]
        means = cv2.resize(region, None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA)
        assert difference(picture.reduced(*box, shrink), means) < REDUCED_LEVELS_OFF.get(recording[0], 1.5)
    assert difference(picture.thumbnail(320, 240), ArrayPicture(grey).thumbnail(320, 240)) < 8
    to_frame = (1.1, -0.3, 260), (0.3, 1.1, 140)
    crops = (warp(each, to_frame, 112, 112, colour=True) for each in (picture, ArrayPicture(image)))
    assert difference(*crops) < 2.5
    copy = pickle.loads(pickle.dumps(picture))
    assert difference(copy.grey(0, 0, copy.width, copy.height), grey) == 0
    assert difference(whole(copy), image) < 3


@pytest.mark.filterwarnings("ignore:.*left out")
def test_faces_are_those_of_a_clean_copy(recording, clean_faces):
    for frame, (expected,) in zip(livefeat.track(recording[1]), clean_faces, strict=True):
        (face,) = frame.faces
        assert face.id == expected.id
        assert np.linalg.norm(face.points - expected.points, axis=1).mean() < 0.03 * expected.size


def test_a_frame_of_another_shape_is_fitted_between_black_bars(tmp_path):
    white = np.full((64, 96, 3), 255, np.uint8)
    parts = write_video(tmp_path / "a.ts", [white] * 3), write_video(tmp_path / "b.ts", [white[:, :32]] * 3)
    (tmp_path / "v.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    *_, last = VideoFile(tmp_path / "v.ts").frames()
    assert (whole(last.picture)[32, :, 0] > 128).tolist() == [False] * 32 + [True] * 32 + [False] * 32


@pytest.mark.parametrize("name", ["v.mp4", "v.mkv", "v.ts"])
def test_a_variable_rate_keeps_its_times_counted_from_zero(tmp_path, clean, name):
    times = [0.0, 0.033, 0.05, 0.4, 0.41, 2.0]
    video = VideoFile(write_video(tmp_path / name, halved(clean), times=[1.5 + time for time in times]))
    assert [frame.time for frame in video.frames()] == times
    assert video.warnings == []
    assert [frame.index for frame in video.frames(start=0.033, end=2.0, every=2)] == [1, 3]


@pytest.mark.parametrize("name", ["v.mp4", "v.mkv"])
@pytest.mark.parametrize("open_groups", [0, 1])
def test_a_late_start_decodes_little_and_gives_the_same_frames(tmp_path, small_frames, name, open_groups):
    options = {"x264-params": f"keyint=10:bframes=3:open-gop={open_groups}"}
    video = VideoFile(write_video(tmp_path / name, small_frames, options=options))
    everything = list(video.frames())
    for first in (1, 19, 20, 21, 38, 59):
        frames = list(video.frames(start=first / 25))
        assert [(frame.index, frame.time) for frame in frames] == [(i, i / 25) for i in range(first, 60)]
        assert difference(whole(frames[0].picture), whole(everything[first].picture)) == 0
        assert video.warnings == []
    assert len(list(decoder.Decoder(video.path, seek=KeyframeSeek(video.origin, video.origin + 2.1, None)))) == 10


def test_sound_that_outlasts_the_video_is_not_taken_for_a_cut(tmp_path, clean):
    video = VideoFile(write_video(tmp_path / "v.mkv", halved(clean), sound=("aac", 2.0)))
    assert len(list(video.frames())) == COUNT
    assert video.warnings == []


def test_frames_are_freed_without_the_collector(tmp_path, clean):
    path = turned(90, False)(tmp_path, halved(clean))
    gc.collect()
    gc.disable()
    try:
        before = sum(isinstance(thing, av.VideoFrame) for thing in gc.get_objects())
        assert sum(1 for _ in VideoFile(path).frames()) == COUNT
        assert sum(isinstance(thing, av.VideoFrame) for thing in gc.get_objects()) == before
    finally:
        gc.enable()


def readable_times(path):
    """What one thread decodes when it steps over every error."""
    with av.open(str(path)) as container:
        stream = container.streams.video[0]
        stream.thread_count = 1
        times = []
        for packet in container.demux(stream):
            try:
                times += [frame.pts for frame in packet.decode()]
            except av.FFmpegError:
                continue
    return times


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("harm", ["cut", "middle", "near the end"])
@pytest.mark.parametrize("name", ["v.mp4", "v.mkv", "v.avi", "v.ts"])
def test_a_damaged_video_gives_its_readable_frames_and_says_what_was_lost(
    tmp_path, small_frames, monkeypatch, name, harm, threads
):
    monkeypatch.setattr(decoder, "THREADED_FROM_PIXELS", 0)
    muxer = {"v.mp4": {"movflags": "faststart"}, "v.mkv": {"cluster_time_limit": "300"}}.get(name)
    path = write_video(tmp_path / name, small_frames, options={"g": "10", "bf": "2", "crf": "5"}, muxer=muxer)
    data = bytearray(path.read_bytes())
    if harm == "cut":
        del data[len(data) * 3 // 5 | 1 :]
    else:
        start = len(data) // 2 if harm == "middle" else len(data) - 9000
        data[start : start + 6000] = np.random.default_rng(0).bytes(6000)
    path.write_bytes(data)
    video = VideoFile(path, threads=threads)
    frames = list(video.frames())
    assert len(frames) == len(readable_times(path)) >= 25
    assert [frame.time for frame in frames] == sorted(frame.time for frame in frames)
    assert video.warnings
    if harm == "cut":
        assert video.warnings[-1].startswith("cut off: it ends at 1.")
        assert video.warnings[-1].endswith(("of 2.40 s", "of 2.36 s", "does not state its length"))
    if harm == "middle" and name != "v.avi":  # AVI has no times of its own.
        assert frames[-1].time == pytest.approx(2.36)


@pytest.mark.parametrize("lost_packets", [0, 1])
def test_a_hole_in_a_transport_stream_is_counted_in_frames(tmp_path, small_frames, lost_packets):
    path = write_video(tmp_path / "v.ts", small_frames, options={"g": "10"})
    with av.open(str(path)) as container:
        starts = [packet.pos for packet in container.demux() if packet.size]
    data = path.read_bytes()
    path.write_bytes(data[: starts[20] + 188 * lost_packets] + data[starts[40] :])
    video = VideoFile(path)
    missing = 60 - len(list(video.frames()))
    assert missing in (19, 20)
    assert video.warnings[0].startswith(f"damaged: about {missing} of 60 frames are missing, between 0.")


def test_another_video_track_is_named_and_can_be_chosen(tmp_path, clean):
    path = with_decoy("v.mkv", "libx264", "yuv420p", 0, 2)(tmp_path, halved(clean))
    assert open_file(path).warnings == [
        "left out: video track 1 (800x600). Video track 2 (320x240) was read; choose with --video-track N"
    ]
    other = open_file(path, video_track=1)
    assert (other.size, len(list(other.frames())), other.warnings) == ((800, 600), 2, [])
    with pytest.raises(InputError, match="no video track 3; it has 2"):
        open_file(path, video_track=3)


@pytest.fixture(scope="module")
def small_frames(sample_frames):
    return halved(sample_frames[:60])


def sound_only(path):
    with av.open(str(path), "w") as output:
        add_tone(output, output.add_stream("aac", 48_000, layout="mono"), 0.2)


def without_index(path):
    write_video(path, [np.zeros((32, 32, 3), np.uint8)] * 3)
    path.write_bytes(path.read_bytes().partition(b"moov")[0][:-20])


@pytest.mark.parametrize(
    ("name", "make", "cause"),
    [
        ("gone.mp4", lambda path: None, "No such file"),
        ("empty.mp4", lambda path: path.touch(), "the file is empty"),
        ("song.mp4", sound_only, "only sound"),
        ("notes.txt", lambda path: path.write_text("Notes\n" * 500), "not a video or photo"),
        ("notes.mp4", lambda path: path.write_text("Notes\n" * 500), "not a video or photo"),
        ("cut.mp4", without_index, "cut off"),
        ("phone.heic", lambda path: path.write_bytes(b"\0\0\0\x18ftypheic" + bytes(99)), "cut off"),
        ("shot.NEF", lambda path: path.write_bytes(cv2.imencode(".tif", np.zeros((8, 8), np.uint8))[1]), "camera raw"),
        ("folder", lambda path: path.mkdir(), "no videos or photos"),
        ("huge.y4m", lambda p: p.write_bytes(b"YUV4MPEG2 W12000 H12000 F25:1 C420\nFRAME\n" + bytes(99)), "67 mega"),
    ],
)
def test_what_holds_no_video_is_refused_with_the_cause(tmp_path, name, make, cause):
    make(tmp_path / name)
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        open_file(tmp_path / name)


PLAYLISTS = {
    "list.m3u8": "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nhttp://{}/a.ts\n#EXT-X-ENDLIST\n",
    "concat.mp4": "ffconcat version 1.0\nfile 'http://{}/a.ts'\n",
    "dash.mp4": '<MPD profiles="urn:mpeg:dash:profile:isoff-on-demand:2011"><BaseURL>http://{}/</BaseURL></MPD>',
}


def test_a_local_file_opens_no_network_address(tmp_path, monkeypatch, clean):
    monkeypatch.chdir(tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"127.0.0.1:{server.getsockname()[1]}"
        for name, text in PLAYLISTS.items():
            (tmp_path / name).write_text(text.format(address))
            with pytest.raises(InputError, match="not a video or photo"):
                open_file(name)
        write_video(tmp_path / "tcp:" / f"{address}?.mp4", halved(clean))
        assert len(list(open_file(f"tcp://{address}?.mp4").frames())) == COUNT
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
