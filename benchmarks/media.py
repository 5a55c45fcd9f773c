"""Inputs for the timings, and a stopwatch for whole commands."""

import compileall
import json
import os
import subprocess
import sys
from typing import NamedTuple

import cv2  # isort: skip

import av
from worker import ROOT

RATE = 25
LIVEFEAT = [sys.executable, "-m", "livefeat"]
# A command inherits the peak memory of the process that starts it, so a small one does the starting.
_STOPWATCH = """
import resource, subprocess, sys, time
start = time.perf_counter()
result = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL)
seconds, used = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
print([seconds, used.ru_utime + used.ru_stime, used.ru_maxrss * 1024 / 1e6])
sys.exit(result.returncode)
"""


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float
    """The peak resident memory of the command's largest process."""


def prepare_machine():
    """Keep to two cores, and compile livefeat's bytecode as installing does."""
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    compileall.compile_dir(ROOT / "livefeat", quiet=1)


def cost(*command, may_refuse=False):
    arguments = [sys.executable, "-S", "-c", _STOPWATCH, *map(str, command)]
    result = subprocess.run(arguments, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if result.returncode and (not may_refuse or "Traceback" in result.stderr):
        sys.exit(f"{' '.join(map(str, command))} failed:\n{result.stderr}")
    return Cost(*json.loads(result.stdout))


def filled(image, width, height):
    """The image scaled to cover this size, and cut to it."""
    scale = max(width / image.shape[1], height / image.shape[0])
    image = cv2.resize(image, None, fx=scale, fy=scale)
    x, y = (image.shape[1] - width) // 2, (image.shape[0] - height) // 2
    return image[y : y + height, x : x + width].copy()


def encode(path, images, rate=RATE):
    with av.open(path, "w") as video:
        stream = video.add_stream("libx264", rate, {"preset": "veryfast"})
        for index, image in enumerate(images):
            if index == 0:
                stream.height, stream.width = image.shape[:2]
            video.mux(stream.encode(av.VideoFrame.from_ndarray(image, format="bgr24")))
        video.mux(stream.encode())
    return path


def looped(source, path, frames):
    """Repeat a video, without encoding it again, to at least this many frames. Returns how many it has."""
    count = offset = 0
    with av.open(source) as first, av.open(path, "w") as video:
        stream = video.add_stream_from_template(first.streams.video[0])
        while count < frames:
            with av.open(source) as again:
                packets = [packet for packet in again.demux(video=0) if packet.size]
                length = sum(packet.duration for packet in packets)
                for packet in packets:
                    packet.pts, packet.dts, packet.stream = packet.pts + offset, packet.dts + offset, stream
                    video.mux(packet)
            count, offset = count + len(packets), offset + length
    return count
