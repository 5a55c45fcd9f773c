"""Makes window.gif, method.png and console.svg from the sample video, with the real window's and console's code.

    python docs/images/make.py

It plays the sample once, at its own pace. The pictures show the speed of this run, so use a quiet machine.
"""

import io
import re
import tempfile
from pathlib import Path

import cv2
from PIL import Image
from rich.console import Console

from livefeat.app.live import LiveRun, Saving
from livefeat.bundled import SAMPLE_VIDEO
from livefeat.display.console import panel
from livefeat.runs.settings import Settings
from livefeat.sources.playback import Playback
from livefeat.sources.video import VideoFile

HERE = Path(__file__).parent
FIRST, CONSOLE_AT, METHOD_FROM, EVERY = 24, 270, 284, 4
SCALE, METHOD_SCREEN = 0.6, (1260, 759)


class Recorder:
    """Takes the window's place, keeps what it would show, and presses v near the end."""

    def __init__(self):
        self.images, self.method, self.console, self.screen = {}, None, None, None

    def show(self, image):
        if image is None or run.monitor.newest is None:
            return ""
        if run.monitor.preview.method:
            self.method = image
            return ""
        index = run.monitor.newest.frame.index
        self.images.setdefault(index // EVERY, image)
        if index >= CONSOLE_AT and self.console is None:
            status, seconds = run.status(), run.loop.time
            self.console = panel(run.source.name, status, status.frames / seconds, seconds / status.progress - seconds)
        if index < METHOD_FROM:
            return ""
        self.screen = METHOD_SCREEN
        return "v"


def save_animation(images):
    small = [cv2.resize(image, None, fx=SCALE, fy=SCALE, interpolation=cv2.INTER_AREA)[..., ::-1] for image in images]
    palette = Image.fromarray(cv2.vconcat(small[::8])[::2, ::2]).quantize(96, Image.Quantize.MAXCOVERAGE, kmeans=2)
    first, *rest = (Image.fromarray(image).quantize(palette=palette, dither=Image.Dither.NONE) for image in small)
    first.save(HERE / "window.gif", save_all=True, append_images=rest, duration=40 * EVERY, loop=0, optimize=True)


def save_console(renderable):
    console = Console(file=io.StringIO(), record=True, width=76, force_terminal=True, color_system="truecolor")
    console.print(renderable)
    svg = console.export_svg(title="livefeat demo --out faces")
    without_web_fonts = re.sub(r"@font-face \{.*?\}\s*", "", svg, flags=re.DOTALL)
    (HERE / "console.svg").write_text(without_web_fonts, "utf-8")


cv2.setNumThreads(1)
window = Recorder()
with tempfile.TemporaryDirectory() as out:
    run = LiveRun(Playback(VideoFile(SAMPLE_VIDEO), drop=False), Settings(), window, saving=Saving(Path(out)))
    run.play(whole=True)
save_animation([image for step, image in window.images.items() if step * EVERY >= FIRST])
cv2.imwrite(str(HERE / "method.png"), window.method, (cv2.IMWRITE_PNG_COMPRESSION, 9))
save_console(window.console)
