"""Times every way into livefeat, on small and large inputs and at ten times the length. Under four minutes."""

import argparse
import shutil
import sys
from collections import defaultdict
from itertools import product
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

import cv2
import pillow_heif
import results
from collage import SHOT, Collage
from media import LIVEFEAT, RATE, cost, encode, looped, prepare_machine
from PIL import Image
from systems import add_common_options, add_measure_option
from timer import timed
from worker import Worker

import livefeat

SIZES = {"240p": (426, 240), "480p": (854, 480), "720p": (1280, 720), "1080p": (1920, 1080), "4K": (3840, 2160)}
PHOTO_SIZES = {1: (1152, 864), 12: (4000, 3000), 48: (8000, 6000)}
"""By megapixels."""
PHOTO_FORMATS = {
    "jpg": ({}, (1, 12, 48)),
    "heic": ({"enc_params": {"preset": "ultrafast"}}, (1, 12, 48)),
    "png": ({"compress_level": 1}, (12,)),
    "webp": ({"method": 0}, (12,)),
    "avif": ({"speed": 10}, (12,)),
}
"""How each is saved, and at how many megapixels."""
OPTIONS = (
    "--crops=none", "--crops=all", "--crops=10", "--landmarks", "--json", "--csv", "--mot", "--annotated", "--aligned",
    "--report",
)  # fmt: skip
FOR_A_FRAME = ("`detect`", "`Tracker`", "Slowest frame", "`draw`")
FOR_A_FACE = ("`landmarks`", "`align`", "`assess`", "`to_dict`")
TRACK = "import sys, livefeat\nfor _ in livefeat.track(sys.argv[1], model=sys.argv[2] or None): pass"
ENROLL = "import sys, livefeat\nlivefeat.enroll('someone', *sys.argv[1:3], model=sys.argv[3] or None)"
PIPE = ["sh", "-c", 'cat "$0" | "$@"']


class Library:
    """Lives in a worker, whose numerical libraries have one thread."""

    def __init__(self, data, model):
        self._collage, self._model = Collage(data), model

    def frames(self, size, faces, count):
        """The mean number of faces tracked, and milliseconds by column. The first frame warms up."""
        tracker, taken, tracked = livefeat.Tracker(model=self._model), defaultdict(list), []
        for index, image in enumerate(self._collage.frames(size, faces, count=count)):
            milliseconds, found = timed(tracker.update, image, index / RATE)
            taken["`Tracker`"].append(milliseconds)
            tracked.append(len(found))
            if index % 5 == 0:
                taken["`detect`"].append(self.detect(image))
                for face in found:
                    taken["`landmarks`"].append(timed(getattr, face, "landmarks")[0])
                    taken["`align`"].append(timed(livefeat.align, image, face)[0])
                    taken["`assess`"].append(timed(livefeat.assess, image, face)[0])
                    taken["`to_dict`"].append(timed(face.to_dict)[0])
                taken["`draw`"].append(timed(livefeat.draw, image, found)[0])
        times = {name: mean(values[1:]) for name, values in taken.items() if values[1:]}
        return mean(tracked), times | {"Slowest frame": max(taken["`Tracker`"][1:])}

    def detect(self, image):
        return timed(lambda: livefeat.detect(image, model=self._model))[0]


class Width:
    """Each public method is a measure. It yields its table's header, then the rows."""

    def __init__(self, args, folder):
        self.args, self.folder, self.out, self.collage = args, folder, folder / "out", Collage(args.data)
        self.frames, self.shot = args.frames, min(args.frames, SHOT)

    def _library(self):
        return Worker([sys.executable], "width:Library", self.args.data, self.args.model)

    def _command(self, *arguments, through=(), may_refuse=False):
        shutil.rmtree(self.out, ignore_errors=True)
        model = ["--model", self.args.model] if self.args.model else []
        return cost(*through, *LIVEFEAT, *arguments, *model, "--out", self.out, may_refuse=may_refuse)

    def _script(self, code, *arguments):
        shutil.rmtree(self.out, ignore_errors=True)
        return cost(sys.executable, "-c", code, *arguments, self.args.model or "")

    def _video(self, size, faces, frames, name="video.mp4"):
        """A video of at least that many frames, and how many it has."""
        shot = self.folder / f"{size}-{faces}.mp4"
        if not shot.exists():
            encode(shot, self.collage.frames(SIZES[size], faces, count=self.shot))
        return self.folder / name, looped(shot, self.folder / name, frames)

    def _cases(self):
        """Every number of faces at each size, but only one face at 4K."""
        return [(size, n) for size, n in product(self.args.sizes, self.args.faces) if size != "4K" or n == 1]

    def library(self):
        yield "Size", "Faces", "Tracked", *FOR_A_FRAME, *FOR_A_FACE
        with self._library() as worker:
            for size, faces in self._cases():
                tracked, times = worker.call("frames", SIZES[size], faces, self.shot)
                cells = (f"{times[name]:.2f}" if name in times else "" for name in FOR_A_FRAME + FOR_A_FACE)
                yield size, faces, f"{tracked:.1f}", *cells

    def videos(self):
        yield "Size", "Faces", "`process`, fps", "`process`, MB", "`track`, fps", "`enroll`, s", "`live`, % of a core"
        for size, faces in self._cases():
            video, frames = self._video(size, faces, self.frames)
            process, track = self._command("process", video), self._script(TRACK, video)
            video, _ = self._video(size, faces, self.shot)
            enroll = self._command("enroll", "someone", "--source", video, may_refuse=True)
            live = self._command("live", video, "--no-window")
            rates = frames / process.seconds, process.megabytes, frames / track.seconds
            yield size, faces, *map(round, rates), f"{enroll.seconds:.2f}", round(100 * live.cpu_seconds / live.seconds)

    def photos(self):
        yield "Photo of eight faces", "Megapixels", "`detect`, ms", "`process`, s", "`process`, MB"
        pillow_heif.register_heif_opener()
        with self._library() as worker:
            for suffix, (options, sizes) in PHOTO_FORMATS.items():
                for megapixels in sorted({min(size, self.args.megapixels) for size in sizes}):
                    (image,) = self.collage.frames(PHOTO_SIZES[megapixels], 8, count=1)
                    photo = self.folder / f"photo.{suffix}"
                    Image.fromarray(cv2.cvtColor(image, cv2.COLOR_BGR2RGB)).save(photo, **options)
                    detect, taken = min(worker.call("detect", photo) for _ in range(2)), self._command("process", photo)
                    yield f".{suffix}", megapixels, round(detect), f"{taken.seconds:.2f}", round(taken.megabytes)

    def options(self):
        videos = [self._video("480p", faces, self.frames, f"{faces}.mp4") for faces in (1, 8)]
        yield f"`process` on {videos[0][1]} frames of 480p, with", "One face, s", "Eight, s"
        for option in OPTIONS:
            yield f"`{option}`", *(f"{self._command('process', video, option).seconds:.2f}" for video, _ in videos)

    def length(self):
        yield "At 480p", "Length", "Seconds", "MB", "Ten times: seconds", "Ten times: MB"
        short, long = (list(self._at_length(times * self.frames)) for times in (2, 20))
        for (what, length, once), (_, _, tenfold) in zip(short, long, strict=True):
            yield (
                what,
                length,
                f"{once.seconds:.2f}",
                round(once.megabytes),
                f"{tenfold.seconds:.2f}",
                round(tenfold.megabytes),
            )

    def _at_length(self, frames):
        """Yield (what was run, the length of its input, its cost)."""
        video, count = self._video("480p", 1, frames, "steady.mkv")
        length = f"{count:,} frames"
        yield "`process`, one person", length, self._command("process", video)
        yield "`process - --json` from a pipe", length, cost(*PIPE, video, *LIVEFEAT, "process", "-", "--json")
        yield "`livefeat.track`", length, self._script(TRACK, video)
        # A real clip, since a collage's small portraits do not pass enrollment's checks.
        count = looped(self.args.data / "test/videos/glasses_motion.mp4", video := self.folder / "talk.mp4", frames)
        yield "`livefeat.enroll`", f"{count:,} frames", self._script(ENROLL, video, self.out)

        length = f"{looped(self._cuts(), video := self.folder / 'cuts.mp4', frames):,} frames"
        yield "`process`, people come and go", length, self._command("process", video)
        run = self.out / video.stem
        first, second = self._two_people(run)
        for action in ([], ["name", first, "Ann"], ["merge", first, second], ["remove", first]):
            yield f"`{' '.join(['people', *action[:1]])}` on that run", length, cost(*LIVEFEAT, "people", run, *action)

        for suffix, count in (("jpg", max(frames // 10, 1)), ("mp4", max(frames // 100, 1))):
            what = "photos" if suffix == "jpg" else f"clips of {self.shot} frames"
            yield "`process`, a folder", f"{count:,} {what}", self._command("process", self._folder(suffix, count))

    def _cuts(self):
        """A cut every second, to one, three, no or four new people."""
        path, shots = self.folder / "shots.mp4", max(2 * self.frames // RATE, 2)
        crowds = [(1, 3, 0, 4)[shot % 4] for shot in range(shots)]
        frames = (self.collage.frames(SIZES["480p"], faces, 4 * shot, RATE) for shot, faces in enumerate(crowds))
        return path if path.exists() else encode(path, (image for shot in frames for image in shot))

    @staticmethod
    def _two_people(run):
        """The ids of two who never share a frame, so that they may be merged."""
        company = defaultdict(set)
        for record in livefeat.load_run(run):
            for face in record.faces:
                company[face.id].update(other.id for other in record.faces)
        return next((one, other) for one, other in product(company, repeat=2) if other not in company[one])

    def _folder(self, suffix, count):
        (folder := self.folder / f"{count}-{suffix}").mkdir(exist_ok=True)
        for number in range(count):
            path = folder / f"{number}.{suffix}"
            if suffix == "mp4":
                self._video("480p", 1, self.shot, path)
            else:
                cv2.imwrite(str(path), next(self.collage.frames(SIZES["480p"], 1, number)))
        return folder

    def cores(self):
        yield "`process` on two cores", "One file, s", "Two of half the length, s", "Ratio"
        for size, frames in (("480p", 10 * self.frames), ("1080p", 4 * self.frames)):
            halves = [self._video(size, 1, frames // 2, f"half{number}.mp4") for number in (1, 2)]
            whole, count = self._video(size, 1, 2 * halves[0][1])
            one, two = (self._command("process", *videos).seconds for videos in ([whole], [v for v, _ in halves]))
            yield f"{count:,} frames of {size}", f"{one:.2f}", f"{two:.2f}", f"{one / two:.2f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_common_options(parser)
    add_measure_option(parser, ["library", "videos", "photos", "options", "length", "cores"])
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=["480p", "1080p", "4K"])
    parser.add_argument("--faces", nargs="+", type=int, choices=range(29), default=[0, 1, 8, 25], metavar="N")
    parser.add_argument("--frames", type=int, default=200, help="the length that all inputs scale with")
    parser.add_argument("--megapixels", type=int, choices=PHOTO_SIZES, default=48, help="of the largest photo")
    args = parser.parse_args()
    if args.save and args.model:
        parser.error("--save is for the bundled model")
    prepare_machine()
    with TemporaryDirectory() as folder:
        width = Width(args, Path(folder))
        for measure in args.measures:
            header, *rows = getattr(width, measure)()
            results.report(f"width {measure}", header, rows, save=args.save)


if __name__ == "__main__":
    main()
