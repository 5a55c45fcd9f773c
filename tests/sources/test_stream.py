import signal
import sys
import threading
from functools import partial

import numpy as np
import pytest
from live_helpers import command, reading, wait_until
from mjpeg_server import PASSWORD, MjpegServer

from livefeat import load_run
from livefeat.cli.main import main
from livefeat.sources.realtime import Clock
from livefeat.sources.stream import Stream


@pytest.fixture
def server(sample_frames):
    with MjpegServer(sample_frames[:10]) as server:
        yield server


def test_a_stream_gives_its_pictures(server, sample_frames):
    stream = Stream(server.url())
    with reading(stream) as frames:
        wait_until(lambda: len(frames) >= 3)
    assert (stream.size, stream.name) == ((640, 480), f"http://127.0.0.1:{server.port}")
    assert np.abs(frames[-1].picture.bgr(0, 0, 640, 480).astype(int) - sample_frames[0]).mean() < 3


def test_a_stream_is_reopened_after_a_stall_and_after_a_restart(server, monkeypatch):
    monkeypatch.setattr("livefeat.sources.network.http.TIMEOUT_SECONDS", 1.0)
    stream = Stream(server.url())
    with reading(stream) as frames:
        wait_until(lambda: frames)
        server.stalled = True
        assert "stalled" in wait_until(lambda: stream.trouble)
        server.stalled = False
        wait_until(lambda: stream.reopened == 1 and not stream.trouble)
        server.kill()
        wait_until(lambda: "refused the connection" in stream.trouble)
        assert PASSWORD not in stream.trouble
        count = len(frames)
        server.start()
        wait_until(lambda: len(frames) > count + 2)
    assert (stream.reopened, stream.trouble) == (2, "")
    assert (np.diff([frame.time for frame in frames]) > 0).all()
    assert (np.diff([frame.index for frame in frames]) > 0).all()


def test_times_follow_the_streams_clock_through_bursts_and_restarts():
    arrivals, stamps = (50.0, 50.12, 50.12, 50.121, 57.0, 57.0), (9.0, 9.04, 9.08, 9.12, 0.0, 0.04)
    assert list(map(Clock().time_of, arrivals, stamps)) == pytest.approx([0, 0.04, 0.08, 0.12, 7, 7.04])


def test_a_slow_reader_gets_the_newest_frame(server):
    stream = Stream(server.url())
    frames = stream.frames(threading.Event())
    first = next(frames)
    missed = stream.dropped
    wait_until(lambda: stream.dropped >= missed + 8)
    assert next(frames).index > first.index + 7
    frames.close()


@pytest.mark.parametrize(
    ("address", "cause"),
    [
        (partial(MjpegServer.url, password=f"wrong{PASSWORD}"), "refused the login"),
        (partial(MjpegServer.url, path=f"/missing?pwd={PASSWORD}"), "no stream at that path"),
        (partial(MjpegServer.url, path="/page"), "not of a web page"),
        (lambda server: server.kill() or server.url(), "refused the connection"),
        (lambda server: server.url().replace("http", "ftp"), "is not supported"),
        (lambda server: server.url().removeprefix("http://"), "start it with rtsp://"),
    ],
)
def test_a_bad_address_gets_its_cause_and_keeps_its_password(server, address, cause, tmp_path, capfd):
    assert main(["live", address(server), "--no-window", "--out", str(tmp_path / "out")]) == 1
    printed = "".join(capfd.readouterr())
    assert cause in printed.splitlines()[-1]
    assert PASSWORD not in printed
    assert not (tmp_path / "out").exists()


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_ctrl_c_ends_a_stalled_run_with_whole_files_and_no_password(server, tmp_path):
    log, out = tmp_path / "log", tmp_path / "out"
    with command(log, "live", server.url(f"/video?pwd={PASSWORD}"), "--no-window", "--out", out, "--record") as process:
        wait_until(lambda: list(out.glob("*/crops/*/*.jpg")))
        server.stalled = True
        wait_until(lambda: "stalled" in log.read_text())
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 0
    (folder,) = out.iterdir()
    assert next(iter(load_run(folder))).faces
    assert (folder / "annotated.mp4").stat().st_size > 1000
    for path in (log, *folder.rglob("*")):
        assert PASSWORD not in str(path)
        assert path.is_dir() or PASSWORD.encode() not in path.read_bytes()
