"""A run opens no network socket and writes nothing outside its output, native code included."""

import os
import re
import shutil
import subprocess
import sys

import cv2
import pytest

# Every socket() is made to fail, so that nothing is sent even when the test finds an attempt.
STRACE = ["strace", "-ff", "--seccomp-bpf", "-s4096", "-etrace=socket,%file", "-einject=socket:error=EACCES"]
NETWORK_SOCKET = re.compile(r"socket\((?!AF_UNIX)")
WRITE = re.compile(r"(open\w*\(.*O_(WRONLY|RDWR|CREAT)|(creat|mkdir|mknod|rename|link|symlink|truncate)\w*\().* = \d+$")
NOT_FILES = "/dev/null", "/dev/shm/sem."  # Python's locks between processes are named semaphores.
API = """
import sys, livefeat
for frame in livefeat.track(sys.argv[1], end=0.3):
    for face in livefeat.detect(frame.image):
        livefeat.align(frame.image, face), livefeat.assess(frame.image, face), face.landmarks
    livefeat.draw(frame.image, frame.faces)
"""
EXPORTS = ["--csv", "--mot", "--annotated", "--aligned", "--report"]
RUNS = {
    "process": ["-m", "livefeat", "process", "{video}", "{photo}", "--end", "0.5", *EXPORTS, "--out", "{out}"],
    "json": ["-m", "livefeat", "process", "{photo}", "--json"],
    "enroll": ["-m", "livefeat", "enroll", "Ann", "--source", "{photo}", "--out", "{out}"],
    "api": ["-c", API, "{video}"],
}

pytestmark = pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")


def run_at_home(arguments, home, through):
    """Run Python in an empty home folder, with none of this machine's settings, such as one that stops telemetry."""
    home.mkdir()
    environment = {name: value for name, value in os.environ.items() if name in ("PATH", "PYTHONPATH", "SYSTEMROOT")}
    environment |= dict.fromkeys(("HOME", "USERPROFILE", "LOCALAPPDATA", "TMPDIR", "TEMP"), str(home))
    command = [*through, sys.executable, *arguments]
    subprocess.run(command, cwd=home, env=environment | {"PYTHONDONTWRITEBYTECODE": "1"}, check=True, timeout=120)


def leaks(arguments, folder):
    """The system calls of a run that open a network socket, or write outside `folder`/out."""
    run_at_home(arguments, folder / "home", [*STRACE, "-o", folder / "trace"])
    calls = [line for trace in folder.glob("trace.*") for line in trace.read_text().splitlines()]
    assert any(call.startswith("execve") for call in calls)
    allowed = str(folder / "out"), *NOT_FILES
    return [
        call
        for call in calls
        if NETWORK_SOCKET.match(call)
        or (WRITE.match(call) and not all(path.startswith(allowed) for path in re.findall(r'"(.*?)"', call)))
    ]


@pytest.fixture
def places(tmp_path, sample_path, sample_frames):
    cv2.imwrite(str(photo := tmp_path / "photo.png"), sample_frames[5])
    return {"video": sample_path, "photo": photo, "out": tmp_path / "out"}


def test_the_trace_sees_a_socket_and_a_file_that_native_code_opens(tmp_path):
    code = "import ctypes; libc = ctypes.CDLL(None); libc.socket(2, 1, 0); libc.fopen(b'device_id', b'w')"
    socket, file = leaks(["-c", code], tmp_path)
    assert socket.startswith("socket(AF_INET")
    assert "device_id" in file


@pytest.mark.parametrize("run", RUNS)
def test_a_run_opens_no_network_socket_and_writes_only_its_output(run, places, tmp_path):
    assert leaks([argument.format(**places) for argument in RUNS[run]], tmp_path) == []
    assert list((tmp_path / "home").iterdir()) == []
