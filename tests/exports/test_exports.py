"""Tables, videos and the report."""

import base64
import hashlib
import html
import json
import os
import re
import shutil
import subprocess
from urllib.parse import unquote

import cv2
import numpy as np
import pytest
from recordings import contents, difference, lines_of, process, summary_of, whole, write_video

from livefeat.exports.aligned_video import smooth_over_time, steady_maps
from livefeat.exports.report import Notes, timeline, write_report
from livefeat.sources.decode.ffmpeg import av
from livefeat.sources.video import VideoFile
from livefeat.vision.geometry import transform

EVERYTHING = ("--csv", "--mot", "--annotated", "--aligned", "--report")
TIMES = [0.0, 0.04, 0.07, 0.2, 0.24, 0.28, 0.5, 0.54, 0.6, 0.7, 0.8, 0.9]
NAME = "<b>José & 李雷.mp4" if os.name == "posix" else "José & 李雷.mp4"


@pytest.fixture(scope="module")
def clip(tmp_path_factory, sample_frames):
    images = [sample_frames[round(25 * time)] for time in TIMES]
    return write_video(tmp_path_factory.mktemp("in") / NAME, images, times=TIMES, sound=("aac", 1.0, 0.5))


@pytest.fixture(scope="module")
def folder(clip, tmp_path_factory):
    out = tmp_path_factory.mktemp("out")
    assert process(clip, clip.with_name("<i>gone.mp4"), "--out", out, *EVERYTHING, "--workers", "1") == 1
    return out / clip.stem


def sound_packets(path):
    with av.open(str(path)) as container:
        return [bytes(packet) for packet in container.demux(audio=0) if packet.size]


def test_csv_opens_in_pandas(folder):
    table = pytest.importorskip("pandas").read_csv(folder / "track.csv")
    faces = [line["faces"][0] for line in lines_of(folder)]
    assert table["time"].tolist() == TIMES
    assert table[["mouth_left_x", "mouth_left_y"]].values.tolist() == [face["points"][11] for face in faces]
    assert table["crop"].tolist() == [face["crop"] for face in faces]
    assert list(table.select_dtypes(exclude="number")) == ["state", "crop"]
    assert table[["x0", "y0", "x1", "y1"]].values.tolist() == [face["box"] for face in faces]
    later = "crop track name x0 y0 x1 y1 right_eye_openness left_eye_openness mouth_openness blink quality"
    assert list(table)[45:] == later.split()


def test_mot_counts_frames_and_pixels_from_1(folder):
    rows = np.loadtxt(folder / "mot.txt", delimiter=",")
    face = lines_of(folder)[0]["faces"][0]
    x0, y0, x1, y1 = face["box"]
    assert rows[:, 0].tolist() == list(range(1, 13))
    assert rows[0] == pytest.approx((1, 1, x0 + 1, y0 + 1, x1 - x0, y1 - y0, face["score"], -1, -1, -1), abs=0.01)


def test_the_annotated_video_keeps_timing_and_sound(clip, folder):
    frames = list(VideoFile(folder / "annotated.mp4").frames())
    assert [frame.time for frame in frames] == TIMES
    assert sound_packets(folder / "annotated.mp4") == sound_packets(clip)
    marked, original = whole(frames[0].picture), whole(next(VideoFile(clip).frames()).picture)
    x0, y0, x1, y1 = np.rint(lines_of(folder)[0]["faces"][0]["box"]).astype(int)
    assert difference(marked[:40], original[:40]) < 3
    assert np.count_nonzero(cv2.absdiff(marked, original)[y0:y1, x0:x1].max(axis=2) > 40) > 50


def test_the_aligned_video_shows_the_crops_at_their_times(folder):
    frames = list(VideoFile(folder / "aligned" / "0001.mp4").frames())
    assert [frame.time for frame in frames] == TIMES
    for frame in frames:
        assert difference(whole(frame.picture), cv2.imread(str(folder / f"crops/0001/{frame.index:06d}.jpg"))) < 12


def test_steadying_removes_a_pumping_zoom_but_follows_the_eyes():
    times = np.arange(100) / 25
    eyes = 300 + 80 * np.sin(9 * times) + 200j
    factor = 0.5 * (1 + 0.03 * np.sin(25 * times))
    maps = np.array(list(steady_maps(np.stack((times, eyes, factor, 56 + 52j - factor * eyes), axis=1))))
    assert abs(maps[10:-10, 0, 0] / 2 - 1).max() < 0.002
    assert np.allclose(transform(maps, np.array([[56.0, 52.0]]))[:, 0] @ (1, 1j), eyes)


def test_smoothing_neither_lags_nor_reaches_across_a_gap():
    times = np.array([0, 0.03, 0.03, 0.1, 0.12, 5, 9, 9.04])
    values = np.array([0, 3, 3, 10, 12, -70, 1, 1.0])
    assert smooth_over_time(times, values, 0.2) == pytest.approx(values, abs=1e-3)


def test_exports_added_later_equal_those_made_at_once(clip, folder, tmp_path):
    assert process(clip, "--out", tmp_path) == 0
    written = (tmp_path / clip.stem / "track.jsonl").stat().st_mtime_ns
    assert process(clip, "--out", tmp_path, *EVERYTHING) == 0
    assert (tmp_path / clip.stem / "track.jsonl").stat().st_mtime_ns == written
    assert contents(tmp_path / clip.stem) == contents(folder)


def test_exports_of_a_photo_and_of_a_clip_without_faces(sample_frames, tmp_path):
    cv2.imwrite(str(tmp_path / "photo.png"), sample_frames[0])
    write_video(tmp_path / "wall.mp4", [np.full((64, 64, 3), 99, np.uint8)] * 4)
    for name in ("photo.png", "wall.mp4"):
        assert process(tmp_path / name, "--out", tmp_path / "out", *EVERYTHING) == 0
    assert cv2.imread(str(tmp_path / "out/photo/annotated.jpg")).shape == (480, 640, 3)
    assert summary_of(tmp_path / "out/wall")["exports"]["aligned"] == []
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert (page.count("<img"), page.count("<h2>")) == (1, 2)


def test_a_long_report_links_to_pictures_that_it_has_no_room_for(folder, tmp_path, monkeypatch):
    monkeypatch.setattr("livefeat.exports.report.EMBEDDED_PICTURES", 2)
    shutil.copytree(folder, tmp_path / "50% #1")
    page = write_report(tmp_path, Notes()).read_text(encoding="utf-8")
    addresses = re.findall(r'src="(.*?)"', page)
    assert [address.startswith("data:") for address in addresses] == [True] * 2 + [False] * 4
    assert page.count(' data-src="') == 4
    script = re.search("<script>(.*)</script>", page, re.DOTALL)[1]
    assert f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'" in page
    assert all((tmp_path / unquote(address)).is_file() and "#" not in address for address in addresses[2:])


def test_a_timeline_has_a_bounded_size():
    assert timeline([[0, 1], [9, 10]], 0, 10) == "M0 0H102V1H0zM898 0H1000V1H898z"
    assert timeline([[time, time + 0.5] for time in range(100_000)], 0, 99_999.5) == "M0 0H1000V1H0z"


def test_a_users_own_report_html_is_kept(clip, tmp_path, capsys):
    (tmp_path / "report.html").write_text("mine")
    assert process(clip, "--out", tmp_path, "--report") == 1
    assert "not a livefeat report" in capsys.readouterr().err
    assert (tmp_path / "report.html").read_text() == "mine"


INSPECTOR = """<meta charset="utf-8"><iframe src="report.html" width="900" height="900" onload="
const page = this.contentDocument, all = selector => [...page.querySelectorAll(selector)];
document.body.textContent = JSON.stringify({
  pictures: all('img').map(image => image.naturalWidth),
  bars: all('.timeline path').map(bar => bar.getBBox().width / bar.parentNode.viewBox.baseVal.width),
  headings: all('h2').map(heading => heading.textContent),
  failed: all('li').map(item => item.textContent),
})"></iframe>"""


def test_the_report_alone_shows_everything_in_a_browser(folder, tmp_path):
    browser = shutil.which("chromium") or pytest.skip("needs chromium")
    shutil.copy(folder.parent / "report.html", tmp_path)
    (tmp_path / "inspector.html").write_text(INSPECTOR)
    options = "--headless --no-sandbox --disable-gpu --allow-file-access-from-files --disable-background-networking"
    offline = "--host-resolver-rules=MAP * ~NOTFOUND"
    page = (tmp_path / "inspector.html").as_uri()
    command = [browser, *options.split(), offline, f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom", page]
    shown = subprocess.run(command, capture_output=True, encoding="utf-8", check=True, timeout=120).stdout
    seen = json.loads(html.unescape(re.search(r"<body>(.*)</body>", shown)[1]))
    assert seen["pictures"] == [112] * 6
    assert seen["bars"] == [1]
    assert seen["headings"] == ["What failed", NAME]
    assert "<i>gone.mp4: No such file" in seen["failed"][0]
