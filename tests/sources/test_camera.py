"""The camera code, against a stand-in for cv2.VideoCapture."""

import os
import subprocess
import sys
import threading
import time
from dataclasses import dataclass, field

import cv2
import numpy as np
import pytest
from live_helpers import reading, wait_until

from livefeat.cli.advice import import_advice
from livefeat.cli.main import main
from livefeat.errors import InputError
from livefeat.sources import camera
from livefeat.sources import realtime as live
from livefeat.sources.opening import is_camera, open_source


@dataclass
class Hardware:
    devices: list
    opens: bool = True
    gives: bool = True
    hung: threading.Event | None = None
    opened: list = field(default_factory=list)
    asked: list = field(default_factory=list)
    released: int = 0


@pytest.fixture
def hardware(monkeypatch, tmp_path):
    devices = [camera.Device(number, name, str(tmp_path / name)) for number, name in ((2, "Front [IR]"), (4, "USB"))]
    for device in devices:
        (tmp_path / device.name).touch()
    hardware = Hardware(devices)

    class Capture:
        def __init__(self, number, backend):
            hardware.opened.append(number)

        def isOpened(self):
            return hardware.opens

        def set(self, name, value):
            hardware.asked.append((name, value))

        def get(self, name):
            return 15.0

        def read(self):
            time.sleep(0.01)
            if hardware.hung:
                hardware.hung.wait()
            return (True, np.zeros((48, 64, 3), np.uint8)) if hardware.gives else (False, None)

        def release(self):
            hardware.released += 1

    monkeypatch.setattr(cv2, "VideoCapture", Capture)
    monkeypatch.setattr(camera, "list_cameras", lambda: list(hardware.devices))
    monkeypatch.setattr(camera, "PLATFORM", camera._PLATFORMS["linux"])
    monkeypatch.setattr(camera, "FIRST_FRAME_SECONDS", 0.2)
    monkeypatch.setattr(camera, "STALL_SECONDS", 0.2)
    monkeypatch.setattr(live, "RETRY_SECONDS", 0.02)
    return hardware


@pytest.mark.parametrize("source", [None, "0", "12", "/dev/video2", "/dev/v4l/by-id/usb-Cam-video-index0"])
def test_what_names_a_camera(source):
    assert is_camera(source)
    assert not any(map(is_camera, ("./0", "0.mp4", "rtsp://camera/0")))


def test_the_default_is_the_first_camera_and_others_go_by_number_or_link(hardware, tmp_path):
    (tmp_path / "by-id").symlink_to(hardware.devices[1].path)
    assert open_source(None).name == "camera 2 (Front [IR])"
    assert open_source("4").name == camera.Camera(str(tmp_path / "by-id")).name == "camera 4 (USB)"


def test_it_asks_for_format_size_and_rate_in_order_and_reports_what_it_got(hardware):
    source = camera.Camera(None, (1280, 720), 60)
    with reading(source) as frames:
        wait_until(lambda: frames)
    assert hardware.asked == [
        (cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG")),
        (cv2.CAP_PROP_FRAME_WIDTH, 1280),
        (cv2.CAP_PROP_FRAME_HEIGHT, 720),
        (cv2.CAP_PROP_FPS, 60),
    ]
    assert (source.size, source.rate) == ((64, 48), 15.0)
    wait_until(lambda: hardware.released == 1)


def test_missing_busy_and_forbidden_cameras_are_told_apart(hardware, monkeypatch):
    with pytest.raises(InputError, match=r"no camera 0: choose from 2 \(Front \[IR\]\), 4 \(USB\)"):
        camera.Camera(0)
    hardware.gives = False
    with pytest.raises(InputError, match=r"busy.*close the program"):
        next(camera.Camera().frames(threading.Event()))
    hardware.opens = False
    with pytest.raises(InputError, match=r"busy.*close the program"):
        camera.Camera()
    monkeypatch.setattr("os.access", lambda *_: False)
    with pytest.raises(InputError, match=r"forbidden.*usermod"):
        camera.Camera()
    hardware.devices = []
    with pytest.raises(InputError, match=r"no camera was found.*livefeat demo"):
        camera.Camera()


@pytest.mark.parametrize(("system", "cure"), [("darwin", "System Settings"), ("win32", "allow desktop apps")])
def test_each_system_has_its_own_cure(hardware, monkeypatch, system, cure):
    monkeypatch.setattr(camera, "PLATFORM", camera._PLATFORMS[system])
    hardware.opens = False
    with pytest.raises(InputError, match=cure):
        camera.Camera()


def test_an_unplugged_camera_is_found_again_and_no_other_is_opened_in_its_place(hardware):
    front, usb = hardware.devices
    source = camera.Camera(2)
    with reading(source) as frames:
        wait_until(lambda: frames)
        hardware.devices, hardware.gives = [usb._replace(number=2)], False
        wait_until(lambda: "was unplugged" in source.trouble and "stalled" not in source.trouble)
        hardware.devices, hardware.gives = [usb._replace(number=2), front._replace(number=6)], True
        wait_until(lambda: source.reopened)
    assert hardware.opened == [2, 6]


def test_a_driver_that_hangs_is_noticed_and_does_not_hold_up_the_end(hardware, monkeypatch):
    monkeypatch.setattr(live, "STALL_SECONDS", 0.2)
    source = camera.Camera()
    with reading(source) as frames:
        wait_until(lambda: frames)
        hardware.hung = threading.Event()
        wait_until(lambda: "stalled" in source.trouble)
    hardware.hung.set()
    wait_until(lambda: hardware.released == 1)


def test_cameras_lists_names_as_they_are(hardware, monkeypatch, capsys):
    monkeypatch.setattr("livefeat.cli.cameras.list_cameras", lambda: hardware.devices)
    assert main(["cameras"]) == 0
    assert capsys.readouterr().out.splitlines()[1].split()[:3] == ["2", "Front", "[IR]"]
    assert not hardware.opened


def test_a_missing_system_library_gets_its_cure():
    advice = import_advice(ImportError("libGL.so.1: cannot open shared object file: No such file or directory"))
    assert "libGL.so.1" in advice and "apt install libgl1" in advice and "\n" not in advice


def test_windows_is_told_to_open_cameras_quickly_before_opencv_loads():
    name = "OPENCV_VIDEOIO_MSMF_ENABLE_HW_TRANSFORMS"
    code = f"import os, sys, livefeat; print(os.environ['{name}'], 'cv2' in sys.modules)"
    environment = {key: value for key, value in os.environ.items() if key != name}
    assert subprocess.check_output([sys.executable, "-c", code], env=environment, text=True).split() == ["0", "False"]
