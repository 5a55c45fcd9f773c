"""Which tracks show the same person."""

from typing import NamedTuple


class Grouping(NamedTuple):
    person_of_track: dict[int, int]
    """People count from 1, in the order of their first appearance."""
    lookalikes: list[tuple[int, int]]
    """Pairs of people who never share a frame and look alike, though not enough to be joined. The likest first."""
