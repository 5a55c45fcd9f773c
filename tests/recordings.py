"""Makes test recordings with PyAV, and runs the command on them."""

import json
import subprocess
import sys
import time
from fractions import Fraction

import cv2
import numpy as np

from livefeat.cli.main import main
from livefeat.sources.decode.ffmpeg import ONE_THREAD, av

COMMAND = [sys.executable, "-m", "livefeat", "process"]
X264 = {"preset": "ultrafast", "crf": "14"}


def add_video(output, image, codec="libx264", pix_fmt="yuv420p", options=None, **settings):
    stream = output.add_stream(codec, 25, X264 | (options or {}) if codec == "libx264" else options)
    stream.codec_context.height, stream.codec_context.width = image.shape[:2]
    stream.codec_context.pix_fmt, stream.codec_context.thread_count = pix_fmt, 1
    for name, value in settings.items():
        setattr(stream.codec_context, name, value)
    return stream


def encode(output, stream, images, times=None, **conversion):
    for index, image in enumerate(images):
        frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), format="bgr24")
        frame = frame.reformat(format=stream.codec_context.pix_fmt, **ONE_THREAD, **conversion)
        frame.pts, frame.time_base = round(1000 * times[index]) if times else 40 * index, Fraction(1, 1000)
        output.mux(stream.encode(frame))
    output.mux(stream.encode(None))


def add_tone(output, stream, seconds, silent_for=0.0):
    clock = np.arange(round(seconds * 48_000)) / 48_000
    samples = (0.5 * np.sin(2 * np.pi * 440 * clock) * (clock >= silent_for)).astype(np.float32)
    frame = av.AudioFrame.from_ndarray(samples[None], format="fltp", layout="mono")
    frame.sample_rate, frame.pts, frame.time_base = 48_000, 0, Fraction(1, 48_000)
    output.mux(stream.encode(frame))
    output.mux(stream.encode(None))


def write_video(path, images, *, times=None, matrix=None, sound=None, muxer=None, conversion=None, **video):
    """`sound` is (codec, seconds, seconds of silence before the tone)."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(f"file:{path}", "w", container_options=muxer) as output:
        stream = add_video(output, images[0], **video)
        if times:
            stream.codec_context.time_base = Fraction(1, 1000)
        if matrix:
            stream.set_display_matrix(matrix)
        tone = output.add_stream(sound[0], 48_000, layout="mono") if sound else None
        encode(output, stream, images, times, **conversion or {})
        if sound:
            add_tone(output, tone, *sound[1:])
    return path


def halved(images):
    return [cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA) for image in images]


def whole(picture):
    return picture.bgr(0, 0, picture.width, picture.height)


def difference(first, second):
    """The mean absolute difference in grey levels."""
    assert first.shape == second.shape
    return cv2.absdiff(np.ascontiguousarray(first), np.ascontiguousarray(second)).mean()


def process(*arguments):
    return main(["process", *map(str, arguments)])


def launch(*arguments, **options):
    return subprocess.Popen(
        [*COMMAND, *map(str, arguments)], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options
    )


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return value


def lines_of(folder):
    return [json.loads(line) for line in (folder / "track.jsonl").read_text().splitlines()]


def summary_of(folder):
    return json.loads((folder / "summary.json").read_text())


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
