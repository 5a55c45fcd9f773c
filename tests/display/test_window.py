"""The real window, on a virtual screen."""

import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from unittest.mock import Mock

import cv2
import pytest
from live_helpers import command, wait_until
from mjpeg_server import MjpegServer

from livefeat import load_run
from livefeat.cli.main import main
from livefeat.display import window

linux = pytest.mark.skipif(sys.platform != "linux", reason="needs X11")


@contextmanager
def running(*words, **options):
    with subprocess.Popen(words, stderr=subprocess.DEVNULL, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


class Screen:
    def __init__(self, display):
        self.env = {**os.environ, "DISPLAY": display}

    def call(self, *words):
        return subprocess.run(words, env=self.env, capture_output=True, text=True, timeout=30).stdout

    def press(self, key):
        wait_until(lambda: "livefeat" in self.call("wmctrl", "-l"))
        self.call("xdotool", "search", "--onlyvisible", "--name", "^livefeat$", "windowactivate", "--sync")
        self.call("xdotool", "key", key)


@pytest.fixture(scope="module")
def screen():
    if not all(map(shutil.which, ("Xvfb", "openbox", "xdotool", "wmctrl"))) or "QT" not in cv2.getBuildInformation():
        pytest.skip("needs Xvfb, openbox, xdotool, wmctrl and an OpenCV with windows")
    with running("Xvfb", "-displayfd", "1", "-noreset", "-screen", "0", "1280x800x24", stdout=subprocess.PIPE) as xvfb:
        screen = Screen(f":{int(xvfb.stdout.readline())}")
        with running("openbox", env=screen.env):
            wait_until(lambda: screen.call("wmctrl", "-m"))
            yield screen


@pytest.fixture
def server(sample_frames):
    with MjpegServer(sample_frames[:10], rate=10) as server:
        yield server


def test_keys_work_even_while_the_stream_is_stalled(screen, server, tmp_path):
    log, out = tmp_path / "log", tmp_path / "out"
    with command(log, "live", server.url(), "--out", out, env=screen.env) as process:
        wait_until(lambda: list(out.glob("*/crops/*/*.jpg")))
        for key in ("Left", "Right", "Home", "v", "f", "r", "Escape"):  # None of them ends the run.
            screen.press(key)
        screen.press("space")
        wait_until(lambda: "Paused" in log.read_text())
        screen.press("s")
        wait_until(lambda: list(out.glob("*/snapshots/*.jpg")))
        screen.press("space")
        server.stalled = True
        wait_until(lambda: "stalled" in log.read_text())
        screen.press("q")
        assert process.wait(30) == 0
    assert load_run(next(out.iterdir())).summary["finished"]
    assert "Traceback" not in log.read_text()


def test_closing_the_window_ends_the_run(screen, server, tmp_path):
    with command(tmp_path / "log", "live", server.url(), env=screen.env) as process:
        wait_until(lambda: "face 1" in (tmp_path / "log").read_text())
        screen.call("wmctrl", "-F", "-c", "livefeat")
        assert process.wait(30) == 0


def test_the_demo_has_a_window(screen, tmp_path):
    with command(tmp_path / "log", "demo", "--loop", env={**screen.env, "QT_QPA_PLATFORM": "wayland"}) as process:
        screen.press("Escape")
        assert process.wait(30) == 0
    assert "No window" not in (tmp_path / "log").read_text()


def test_cancelling_an_enrollment_saves_nothing(screen, server, tmp_path):
    arguments = ("enroll", "Ada", "--source", server.url(), "--out", tmp_path / "out")
    with command(tmp_path / "log", *arguments, env=screen.env) as process:
        screen.press("q")
        assert process.wait(30) == 1
    assert "Cancelled" in (tmp_path / "log").read_text()
    assert not (tmp_path / "out").exists()


@linux
@pytest.mark.parametrize("display", ["", "not a display"])
def test_without_a_screen_the_console_runs_alone(display, sample_frames, tmp_path, monkeypatch, capsys):
    cv2.imwrite(str(tmp_path / "face.jpg"), sample_frames[0])
    for name, value in {"DISPLAY": display, "QT_QPA_PLATFORM": "xcb"}.items():
        monkeypatch.setenv(name, value)
    assert main(["live", str(tmp_path / "face.jpg")]) == 0
    printed = capsys.readouterr()
    assert printed.err.startswith("No window: ") and "Tracked 1 frame" in printed.out


def test_a_headless_opencv_gets_its_cure(monkeypatch):
    def not_implemented(*_):
        raise cv2.error("The function is not implemented")

    monkeypatch.setattr(window, "_check_x11", lambda: None)
    monkeypatch.setattr(cv2, "namedWindow", not_implemented)
    with pytest.raises(window.NoWindowError, match=r"headless.*pip install"):
        window.Window()


@pytest.fixture
def highgui(monkeypatch):
    """OpenCV's window functions, as mocks."""
    mocks = Mock(**{"getWindowProperty.return_value": 1.0, "waitKeyEx.return_value": -1})
    for name in ("namedWindow", "getWindowProperty", "setWindowProperty", "getWindowImageRect", "waitKeyEx"):
        monkeypatch.setattr(cv2, name, getattr(mocks, name))
    monkeypatch.setattr(window, "_check_x11", lambda: None)
    return mocks


def test_only_keys_that_type_something_act(highgui):
    x11, macos, windows = (0xFF51, 0xFF53, 0xFF50), (0xF702, 0xF703, 0xF729), (0x250000, 0x270000, 0x710000)
    keys = dict.fromkeys((-1, *x11, *macos, *windows, ord("ű")), "")
    keys |= {ord("Q"): "q", 0x100000 | ord("s"): "s", 27: "q", 13: "enter", 32: "space"}
    highgui.waitKeyEx.side_effect = list(keys)
    opened = window.Window()
    assert {code: opened.show(None) for code in keys} == keys


@pytest.mark.parametrize(("platform", "key"), [("darwin", ""), ("win32", "q"), ("linux", "q")])
def test_a_window_that_is_not_visible_is_closed_except_on_macos(highgui, monkeypatch, platform, key):
    monkeypatch.setattr(sys, "platform", platform)
    opened = window.Window()
    assert opened.show(None) == ""
    highgui.getWindowProperty.return_value = 0.0
    assert opened.show(None) == key


def test_full_screen_is_drawn_at_the_screens_own_size(highgui):
    opened = window.Window()
    highgui.getWindowImageRect.side_effect = [(0, 0, 1920, 1080), (0, 0, 3840, 2400), (0, 0, 0, 0)]
    assert opened.screen is None
    opened.toggle_full_screen()
    assert [opened.screen for _ in range(3)] == [(1920, 1080), (1920, 1200), None]
