"""Many inputs, and runs that are interrupted, killed, starved of disk or doubled."""

import os
import random
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

import cv2
import numpy as np
import pytest
from recordings import contents, halved, launch, lines_of, process, summary_of, wait_for, write_video

from livefeat.app.batch.plan import assign_folders
from livefeat.errors import OutputError
from livefeat.runs.atomic import locked

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's signals and /proc")


@pytest.fixture(scope="module")
def archive(tmp_path_factory, sample_frames):
    folder = tmp_path_factory.mktemp("archive")
    images = halved(sample_frames[:25])
    for name, count in (("a", 400), ("b", 20), ("c", 5)):
        write_video(folder / f"{name}.mp4", ((images + images[::-1]) * 8)[:count])
    return folder


@pytest.fixture(scope="module")
def expected(archive, tmp_path_factory):
    out = tmp_path_factory.mktemp("expected")
    assert process(archive, "--out", out, "--csv") == 0
    assert summary_of(out / "a")["crops"] > 250
    return contents(out)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def start():
    """Launches commands, and ends those that a failing test leaves."""
    with ExitStack() as stack:

        def start(*arguments, **options):
            command = stack.enter_context(launch(*arguments, start_new_session=True, **options))
            stack.callback(command.kill)
            return command

        yield start


def crops_in(folder):
    with suppress(OSError):
        return len(list(folder.glob("**/crops/*/*.jpg")))
    return 0


def is_unlocked(folder):
    with suppress(OutputError), locked(folder):
        return True


def assert_whole(out, expected):
    """Every crop is whole, every line names a crop that exists, and what says it is finished is."""
    for folder in out.iterdir():
        wait_for(lambda folder=folder: is_unlocked(folder))
    found = contents(out)
    for name, data in found.items():
        run = name.partition("/")[0]
        if name.endswith(".jpg"):
            assert data == expected[name]
        elif name.endswith("track.jsonl"):
            assert expected[name].startswith(data)
            crops = [face["crop"] for line in lines_of(out / run) for face in line["faces"]]
            assert all(f"{run}/{crop}" in found for crop in crops if crop)
        elif name.endswith("summary.json") and summary_of(out / run)["finished"]:
            assert all(found[file] == expected[file] for file in expected if file.startswith(f"{run}/"))


def holder_of(folder):
    """The process that is writing a run's records."""
    for link in Path("/proc").glob("[0-9]*/fd/*"):
        with suppress(OSError):
            if os.readlink(link) == str(folder / "track.jsonl"):
                return int(link.parts[2])


@linux_only
def test_an_untidy_folder_with_its_output_inside(tmp_path, sample_frames, capsys):
    clip = write_video(tmp_path / "clip.mp4", sample_frames[:4])
    names = ["my clip é.MP4", "50%d.mp4", "a:b.mp4", "[bold]x[red].mp4", "clip.mov", "sub/Clip.mp4", "caf\udce9.mp4"]
    (tmp_path / "sub").mkdir()
    for name in names:
        shutil.copy(clip, tmp_path / name)
    cv2.imwrite(str(tmp_path / "photo.JPG"), sample_frames[0])
    (tmp_path / "sub" / "loop").symlink_to(tmp_path)
    for name in ("notes.txt", "._clip.mp4", "broken.mp4"):
        (tmp_path / name).write_text("not a video")
    for tally in ("9 done, 0 skipped, 1 failed", "0 done, 9 skipped, 1 failed"):
        assert process(tmp_path, clip, "--out", tmp_path / "out", "--annotated", "--report") == 1
        said, warned = capsys.readouterr()
        assert tally in said
        assert "[bold]x[red].mp4" in said
        assert "notes.txt" in warned
        (row,) = (line for line in said.splitlines() if "broken.mp4" in line)
        assert "failed" in row
        assert "not a video or photo" in row
    runs = {path.parent.name: summary_of(path.parent) for path in tmp_path.glob("out/*/summary.json")}
    videos = {"my clip é", "50%d", "a:b", "[bold]x[red]", "clip", "clip-2", "Clip-3", "caf\udce9"}
    assert {name: run["crops"] for name, run in runs.items()} == dict.fromkeys(videos, 4) | {"photo": 1}


def test_inputs_with_one_stem_keep_their_folders_in_any_order(tmp_path, out):
    paths = [tmp_path / name for name in ("x.png", "x.jpg", "x-2.png", "...png", "report.html.png")]
    for path in paths:
        path.write_bytes(cv2.imencode(".png", np.zeros((32, 32), np.uint8))[1].tobytes())
    names = [folder.name for folder in assign_folders(paths, out)]
    assert (names[:3], names[4]) == (["x", "x-3", "x-2"], "report.html-2")
    assert names[3].strip(".")
    for path in paths[1::-1]:
        assert process(path, "--out", out, "--overwrite") == 0
    assert [folder.name for folder in assign_folders(paths[:3], out)] == ["x-2", "x", "x-2-2"]


@linux_only
def test_a_worker_that_dies_fails_only_its_own_input(archive, expected, out, start):
    command = start(archive, "--out", out, "--csv", "--workers", "1")
    os.kill(wait_for(lambda: holder_of(out / "a")), signal.SIGKILL)
    said, _ = command.communicate()
    assert command.returncode == 1
    assert "its worker died" in next(line for line in said.splitlines() if "a.mp4" in line)
    assert "2 done, 0 skipped, 1 failed" in said
    assert process(archive, "--out", out, "--csv") == 0
    assert contents(out) == expected


@linux_only
@pytest.mark.parametrize(("inputs", "name"), [("a.mp4", "SIGHUP"), ("", "SIGINT")])
def test_ctrl_c_or_a_hang_up_leaves_whole_files_and_an_unfinished_run(archive, expected, out, start, inputs, name):
    command = start(archive / inputs, "--out", out, "--csv", "--quiet")
    wait_for(lambda: crops_in(out / "a"))
    os.killpg(command.pid, signal.Signals[name])
    assert command.communicate() == ("", "livefeat: interrupted\n")
    assert command.returncode == 130
    assert not summary_of(out / "a")["finished"]
    assert_whole(out, expected)


@linux_only
def test_kill_9_at_random_moments_and_then_the_same_command(archive, expected, out, start):
    chance = random.Random(5)
    for kill in (os.killpg, os.kill):
        command = start(archive, "--out", out, "--csv")
        track, length = out / "a" / "track.jsonl", chance.randrange(1, 60_000)
        wait_for(lambda: holder_of(out / "a"))
        wait_for(lambda: track.exists() and track.stat().st_size > length)  # noqa: B023
        kill(command.pid, signal.SIGKILL)
        command.communicate()
        assert_whole(out, expected)
    assert process(archive, "--out", out, "--csv") == 0
    assert contents(out) == expected


@linux_only
@pytest.mark.parametrize("limit", [3000, 20_000])
def test_a_disk_that_takes_no_more_leaves_whole_files(archive, expected, out, start, limit):
    """The smaller limit cuts a crop short, and the larger one a line."""
    import resource

    def no_more():
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    command = start(archive / "a.mp4", "--out", out, "--csv", "--quiet", preexec_fn=no_more)
    (line,) = command.communicate()[1].splitlines()
    assert command.returncode == 1
    assert "cannot write" in line
    assert (".jpg" if limit == 3000 else "track.jsonl") in line
    assert not summary_of(out / "a")["finished"]
    assert not list(out.rglob("*.partial"))
    assert_whole(out, expected)


@linux_only
def test_two_runs_into_one_folder_cannot_corrupt_it(archive, expected, out, start):
    first = start(archive / "a.mp4", "--out", out, "--csv")
    wait_for(lambda: crops_in(out))
    first.send_signal(signal.SIGSTOP)
    second = start(archive, "--out", out, "--csv", "--overwrite")
    assert "another run is writing" in second.communicate()[0]
    first.send_signal(signal.SIGCONT)
    first.communicate()
    assert (first.returncode, second.returncode) == (0, 1)
    assert contents(out) == expected


@linux_only
def test_a_cluster_that_loses_workers_gives_the_local_result(archive, expected, out, start, tmp_path):
    pytest.importorskip("distributed")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    address = f"tcp://127.0.0.1:{port}"
    common = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with ExitStack() as stack:

        def dask(*arguments):
            command = [sys.executable, "-m", "dask", *arguments, *common]
            node = stack.enter_context(subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL))
            stack.callback(node.kill)
            return node.pid

        dask("scheduler", "--port", str(port))
        workers = [dask("worker", address, "--no-nanny", "--nthreads", "1") for _ in range(3)]
        from distributed import Client

        with Client(address, timeout=120) as client:
            client.wait_for_workers(3, timeout=120)
        command = start(archive.name, "--out", out, "--csv", "--scheduler", address, cwd=archive.parent)
        for ending in (signal.SIGTERM, signal.SIGKILL):
            victim = wait_for(lambda: (pid := holder_of(out / "a")) in workers and pid)
            workers.remove(victim)
            os.kill(victim, ending)
        assert "3 done, 0 skipped, 0 failed" in command.communicate(timeout=120)[0]
    assert contents(out) == expected
