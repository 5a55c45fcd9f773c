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
_NAMES = {10: "enter", 13: "enter", 32: "space"}
_NATIVE = ("win32", "darwin")
"""The platforms on which OpenCV's window is the system's own. Elsewhere it is Qt's, on X11."""
_SHORTEST_SCREEN, _FINEST_SCREEN = 480, 1200
"""Of a screen's shorter side, in pixels. For a finer one the system enlarges the picture."""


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
        if sys.platform not in _NATIVE:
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
        self._was_visible = self._full = False

    def close(self) -> None:
        with suppress(cv2.error):  # the user may have closed it
            cv2.destroyWindow(self._title)
            cv2.waitKey(1)

    @property
    def screen(self) -> tuple[int, int] | None:
        """The width and height to fill, in full screen."""
        if not self._full or self._closed():
            return None
        _, _, width, height = cv2.getWindowImageRect(self._title)
        if min(width, height) < _SHORTEST_SCREEN:  # it is minimised, or has yet to grow
            return None
        shrink = max(min(width, height) / _FINEST_SCREEN, 1)
        return round(width / shrink), round(height / shrink)

    def toggle_full_screen(self) -> None:
        self._full = not self._full
        mode = cv2.WINDOW_FULLSCREEN if self._full else cv2.WINDOW_NORMAL
        ratio = cv2.WINDOW_FREERATIO if self._full else cv2.WINDOW_KEEPRATIO
        cv2.setWindowProperty(self._title, cv2.WND_PROP_FULLSCREEN, mode)
        if sys.platform not in _NATIVE:
            cv2.setWindowProperty(self._title, cv2.WND_PROP_ASPECT_RATIO, ratio)

    def show(self, image: Array | None) -> str:
        """Show any new picture, and return the key pressed: ASCII, "enter", "space", or "" for none.

        Closing counts as "q". So does Escape, unless it leaves full screen.
        """
        if self._closed():
            return "q"
        if image is not None:
            cv2.imshow(self._title, image)
            if image.shape[:2] != self._size and not self._full:
                self._size = image.shape[:2]
                cv2.resizeWindow(self._title, image.shape[1], image.shape[0])
        # waitKey keeps only the low byte, which makes X11's Left arrow a "Q". The bits above 16 are GTK's modifiers,
        # and on Windows the whole code of a key that types nothing.
        code = cv2.waitKeyEx(1) & 0xFFFF
        if code == _ESCAPE:
            return "f" if self._full else "q"
        return _NAMES.get(code, chr(code).lower() if 0 < code < 128 else "")

    def _closed(self) -> bool:
        if sys.platform == "darwin":
            return False  # Its window has no close button, and is not visible while it is minimised.
        try:
            visible = cv2.getWindowProperty(self._title, cv2.WND_PROP_VISIBLE) >= 1
        except cv2.error:
            return True
        self._was_visible |= visible
        return self._was_visible and not visible
