"""The window on the screen. It belongs to the main thread."""

import ctypes
import os
import sys
from contextlib import suppress
from pathlib import Path

import cv2

from livefeat.errors import LivefeatError
from livefeat.vision.landmarks import Array

_ESCAPE = 27


class NoWindowError(LivefeatError):
    """A window cannot be opened here."""


def _check_x11() -> None:
    """Qt ends the whole process when it cannot reach a screen, so try what it will try first."""
    if not os.environ.get("DISPLAY"):
        raise NoWindowError("there is no screen (DISPLAY is not set)")
    plugin = Path(cv2.__file__).parent / "qt" / "plugins" / "platforms" / "libqxcb.so"
    if not plugin.exists():
        return
    os.environ["QT_QPA_PLATFORM"] = "xcb"  # the only one in OpenCV's wheels; on Wayland it goes through XWayland
    os.environ.pop("XDG_SESSION_TYPE", None)  # or Qt warns about that
    try:
        xcb = ctypes.CDLL(str(plugin))
    except OSError as error:
        raise NoWindowError(
            f"the system library {str(error).partition(':')[0]} is missing; install it "
            "(Debian, Ubuntu: sudo apt install libsm6 libice6 libxext6)"
        ) from None
    xcb.xcb_connect.restype = ctypes.c_void_p
    connection = ctypes.c_void_p(xcb.xcb_connect(None, None))
    failed = xcb.xcb_connection_has_error(connection)
    xcb.xcb_disconnect(connection)
    if failed:
        raise NoWindowError(f"the screen {os.environ['DISPLAY']} does not answer; check DISPLAY")


class Window:
    """Opens a window, or raises `NoWindowError` with the cause and the cure."""

    def __init__(self, title: str = "livefeat") -> None:
        if sys.platform not in ("win32", "darwin"):
            _check_x11()
        try:
            cv2.namedWindow(title, cv2.WINDOW_NORMAL | cv2.WINDOW_KEEPRATIO | cv2.WINDOW_GUI_NORMAL)
        except cv2.error:
            raise NoWindowError(
                "this build of OpenCV is headless; for a window, run: "
                "pip uninstall opencv-python-headless && pip install --force-reinstall opencv-python"
            ) from None
        self._title = title
        self._size: tuple[int, ...] = ()
        self._was_visible = False

    def close(self) -> None:
        with suppress(cv2.error):  # the user may have closed it
            cv2.destroyWindow(self._title)
            cv2.waitKey(1)

    def show(self, image: Array | None) -> str:
        """Show a new picture, if there is one, and return the key pressed, or "". Escape and closing count as "q"."""
        if self._closed():
            return "q"
        if image is not None:
            cv2.imshow(self._title, image)
            if image.shape[:2] != self._size:
                self._size = image.shape[:2]
                cv2.resizeWindow(self._title, image.shape[1], image.shape[0])
        key = cv2.waitKey(1)
        return "" if key < 0 else "q" if key == _ESCAPE else chr(key).lower()

    def _closed(self) -> bool:
        try:
            visible = cv2.getWindowProperty(self._title, cv2.WND_PROP_VISIBLE) >= 1
        except cv2.error:
            return True
        self._was_visible |= visible
        return self._was_visible and not visible
