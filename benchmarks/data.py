"""The test data, whole or as a fixed slice."""

from dataclasses import dataclass, replace
from fnmatch import fnmatch
from pathlib import Path

from livefeat.app.evaluate import decode, find_videos, read_clip, read_photos
from livefeat.evaluation.clips import Clip


@dataclass(frozen=True)
class TestData:
    __test__ = False  # not for pytest to collect

    root: Path
    """The folder that holds test/."""
    only: str = "*"
    """A pattern for the names of the clips to use."""
    every: int = 1
    """Use every so many photos, and draws of photos."""

    def folder(self, name):
        return self.root / "test" / name

    def unlabelled_photos(self, name):
        return sorted(self.folder(name).iterdir())[:: self.every]

    def photos(self, name):
        photos = read_photos(self.folder(name))
        labels = photos.labels
        kept = set(list(dict.fromkeys(labels.images))[:: self.every])
        rows = [row for row, image in enumerate(labels.images) if image in kept]
        sliced = replace(
            labels,
            lines=[labels.lines[row] for row in rows],
            points=labels.points[rows],
            columns={name: [cells[row] for row in rows] for name, cells in labels.columns.items()},
            images=[labels.images[row] for row in rows],
        )
        return replace(photos, labels=sliced)

    def videos(self, name, pattern="*"):
        paths = find_videos(self.folder(name))
        return [path for path in paths if fnmatch(path.stem, pattern) and fnmatch(path.stem, self.only)]

    def clips(self, name, pattern="*"):
        return [read_clip(path) for path in self.videos(name, pattern)]

    def unlabelled_clips(self, name):
        return [Clip(path, decode) for path in self.videos(name)]
