"""The annotated video keeps all the sound, whatever its rate or timestamps."""

import numpy as np
import pytest
from recordings import add_tone, add_video, encode, process, write_video

from livefeat.sources.decode.ffmpeg import av
from livefeat.sources.video import VideoFile

SECOND = [np.full((64, 64, 3), 99, np.uint8)] * 25


def annotate(path, *options):
    assert process(path, "--out", path.parent, "--annotated", *options) == 0
    return path.parent / path.stem / "annotated.mp4"


def tones(path, track=0):
    """When each tone starts and ends, in seconds from the first frame."""
    with av.open(str(path)) as container:
        frames = container.decode(audio=track)
        loud = np.concatenate([f.time + np.flatnonzero(abs(f.to_ndarray()[0]) > 0.25) / f.sample_rate for f in frames])
    parts = np.split(loud - VideoFile(path).origin, np.flatnonzero(np.diff(loud) > 0.1) + 1)
    return [float(time) for part in parts for time in (part[0], part[-1])]


def write_with_tracks(path, tracks, times=None):
    """`tracks` holds (codec, rate, seconds, seconds of silence first)."""
    with av.open(str(path), "w") as output:
        video = add_video(output, SECOND[0])
        sounds = [output.add_stream(codec, rate, layout="mono") for codec, rate, *_ in tracks]
        encode(output, video, SECOND, times)
        for sound, (_, _, *tone) in zip(sounds, tracks, strict=True):
            add_tone(output, sound, *tone)
    return path


@pytest.mark.parametrize(
    ("name", "codec"), [("v.mp4", "aac"), ("v.ts", "aac"), ("v.mkv", "libopus"), ("v.avi", "pcm_s16le")]
)
def test_sound_stays_in_step_in_a_range_of_any_file(tmp_path, name, codec):
    images = [image[:-1, :-1] for image in SECOND] if name == "v.mkv" else SECOND
    path = write_video(tmp_path / name, images, sound=(codec, 1.0, 0.5), pix_fmt="yuv444p")
    video = VideoFile(annotate(path, "--start", "0.2", "--end", "0.8", "--every", "4"))
    assert [frame.time for frame in video.frames()] == pytest.approx(np.arange(15) / 25)
    assert video.duration == pytest.approx(0.6, abs=0.06)
    assert tones(video.path)[0] == pytest.approx(0.3, abs=0.01)


def test_every_track_is_kept_also_at_a_rate_that_mp4_refuses(tmp_path):
    path = write_with_tracks(tmp_path / "v.mkv", [("libmp3lame", 8000, 1.0, 0.5), ("aac", 48_000, 1.0, 0.2)])
    annotated = annotate(path)
    assert tones(annotated, 0) == pytest.approx([0.5, 1.0], abs=0.02)
    assert tones(annotated, 1) == pytest.approx([0.2, 1.0], abs=0.02)


def test_joined_recordings_keep_the_sound_of_each_part_with_its_pictures(tmp_path):
    parts = [write_with_tracks(tmp_path / f"{rate}.ts", [("aac", rate, 0.7, 0.3)]) for rate in (48_000, 22_050)]
    (tmp_path / "joined.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    assert tones(annotate(tmp_path / "joined.ts")) == pytest.approx([0.3, 0.7, 1.3, 1.7], abs=0.03)


def test_sound_before_the_first_frame_is_kept(tmp_path):
    path = write_with_tracks(tmp_path / "v.mkv", [("aac", 48_000, 2.0, 0.2)], times=[1 + n / 25 for n in range(25)])
    assert tones(annotate(path)) == pytest.approx([-0.8, 1.0], abs=0.02)
