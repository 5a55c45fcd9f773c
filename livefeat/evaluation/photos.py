"""Labelled photos, as the measures take them."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from livefeat.errors import InputError
from livefeat.labels import Labels
from livefeat.vision.landmarks import Array


@dataclass(frozen=True)
class Photos:
    labels: Labels
    read: Callable[[Path], Array]
    """From a photo's path to its BGR pixels."""

    def __len__(self) -> int:
        return len(set(self.labels.images))

    def __iter__(self) -> Iterator[tuple[Path, Array, Array]]:
        """Each photo once: its path, its pixels and its rows in `labels`."""
        rows = defaultdict(list)
        for row, path in enumerate(self.labels.images):
            rows[path].append(row)
        for path in rows:
            yield path, self.read(path), np.array(rows[path])

    def groups(self, column: str | None) -> dict[str, Array]:
        """For each value of a column, which rows have it. There is no group without a column."""
        if column is None:
            return {}
        if column not in self.labels.columns:
            raise InputError(f"{self.labels.path} has no column {column!r}")
        values = np.array(self.labels.columns[column])
        return {value: values == value for value in np.unique(values).tolist()}
