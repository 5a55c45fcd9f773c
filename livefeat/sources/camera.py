"""Cameras, through OpenCV's backend for each system: V4L2, AVFoundation or Media Foundation."""

import os
import sys
import threading
import time
from typing import Any, NamedTuple

import cv2

from livefeat.errors import InputError
from livefeat.sources.channel import POLL_SECONDS
from livefeat.sources.realtime import STALL_SECONDS, Pictures, ReconnectingSource
from livefeat.vision.picture import ArrayPicture

FIRST_FRAME_SECONDS = 5.0
NO_CAMERA = "no camera was found: plug one in, name a video or a stream instead, or try: livefeat demo"


class Platform(NamedTuple):
    backend: int
    refusal: str
    """Why a camera that is there gives no picture, and the cure."""


_PLATFORMS = {
    "darwin": Platform(
        cv2.CAP_AVFOUNDATION,
        "is forbidden or busy: allow your terminal in System Settings > Privacy & Security > Camera, "
        "close other programs that use it, and try again",
    ),
    "win32": Platform(
        cv2.CAP_MSMF,
        "is busy or forbidden: close other programs that use it, and allow desktop apps in "
        "Settings > Privacy & security > Camera",
    ),
    "linux": Platform(
        cv2.CAP_V4L2, "is busy or gives no picture: close the program that uses it (fuser -v /dev/video*)"
    ),
}
PLATFORM = _PLATFORMS.get(sys.platform, _PLATFORMS["linux"])


class Device(NamedTuple):
    number: int
    name: str
    path: str
    """A device file on Linux; elsewhere the system's own identifier."""


def list_cameras() -> list[Device]:
    """The cameras that are plugged in, numbered as OpenCV numbers them. None of them is switched on."""
    from cv2_enumerate_cameras import enumerate_cameras

    return sorted(Device(found.index, found.name, found.path or "") for found in enumerate_cameras(PLATFORM.backend))


def _choose(devices: list[Device], wanted: int | str | None) -> Device:
    """The camera with this number or device file; by default the first."""
    for device in devices:
        if wanted in (None, device.number) or (isinstance(wanted, str) and os.path.realpath(wanted) == device.path):
            return device
    if not devices:
        raise InputError(NO_CAMERA)
    others = ", ".join(f"{device.number} ({device.name})" for device in devices)
    raise InputError(f"there is no camera {wanted}: choose from {others}")


class Camera(ReconnectingSource):
    """`size` and `rate` are wishes; the attributes of the same names hold what the camera gave. Make it on the main
    thread: macOS shows its request for permission only from there."""

    def __init__(
        self, wanted: int | str | None = None, size: tuple[int, int] | None = None, rate: float | None = None
    ) -> None:
        # OpenCV's own read timeout covers no camera backend. V4L2 has this one, which is 10 s unless set.
        os.environ.setdefault("OPENCV_VIDEOIO_V4L_SELECT_TIMEOUT", str(round(STALL_SECONDS)))
        if "OPENCV_LOG_LEVEL" not in os.environ:
            logging: Any = getattr(cv2.utils, "logging", cv2)  # OpenCV 4.10 has it at the top
            logging.setLogLevel(0)
        devices = list_cameras()
        self._device = _choose(devices, wanted)
        self._twins = {other.path for other in devices if other.name == self._device.name} - {self._device.path}
        super().__init__(f"camera {self._device.number} ({self._device.name})")
        self._wanted_size, self._wanted_rate = size, rate
        self._opened: cv2.VideoCapture | None = self._open(self._device)

    def connect(self, stop: threading.Event) -> Pictures:
        capture, self._opened = self._opened or self._open(self._find_again()), None
        try:
            self._configure(capture)
            deadline, problem = time.perf_counter() + FIRST_FRAME_SECONDS, PLATFORM.refusal
            while not stop.is_set():
                read, image = capture.read()
                if read:
                    deadline, problem = time.perf_counter() + STALL_SECONDS, "has stalled or was unplugged"
                    yield ArrayPicture(image), None
                elif time.perf_counter() >= deadline:
                    raise InputError(f"{self.name} {problem}")
                else:
                    stop.wait(POLL_SECONDS)
        except cv2.error as error:
            raise InputError(f"{self.name} failed ({error.err})") from None
        finally:
            capture.release()

    def _find_again(self) -> Device:
        """A camera that is plugged in again may have a new number, and its old one may now be another camera's."""
        for device in list_cameras():
            if device.name == self._device.name and device.path not in self._twins:
                return device
        raise InputError(f"{self.name} was unplugged")

    def _open(self, device: Device) -> cv2.VideoCapture:
        if PLATFORM.backend == cv2.CAP_V4L2 and not os.access(device.path, os.R_OK | os.W_OK):
            raise InputError(
                f"{self.name} is forbidden to this user: run `sudo usermod -aG video $USER` and log in again"
            )
        capture = cv2.VideoCapture(device.number, PLATFORM.backend)
        if not capture.isOpened():
            raise InputError(f"{self.name} {PLATFORM.refusal}")
        return capture

    def _configure(self, capture: cv2.VideoCapture) -> None:
        # In this order: a format limits the sizes on offer, and a size limits the rates.
        if PLATFORM.backend == cv2.CAP_V4L2 and (self._wanted_size or self._wanted_rate):
            capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))  # USB 2 is too slow for raw 720p
        if self._wanted_size:
            capture.set(cv2.CAP_PROP_FRAME_WIDTH, self._wanted_size[0])
            capture.set(cv2.CAP_PROP_FRAME_HEIGHT, self._wanted_size[1])
        if self._wanted_rate:
            capture.set(cv2.CAP_PROP_FPS, self._wanted_rate)
        rate = capture.get(cv2.CAP_PROP_FPS)
        self.rate = rate if 0 < rate < 1000 else None
