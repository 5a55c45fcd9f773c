"""Which frames belong to a dissolve."""

from types import SimpleNamespace

import pytest

from livefeat.runs.dissolves import Dissolves


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("aaaaaaAAAbbbbbb", "...xxxxxxxxx..."),
        ("aaaaAbbbb", "..xxxxx.."),
        ("aaaa-BBbbbb", "...xxxxxx.."),
        ("aaaAAaaabbb", "..........."),
    ],
)
def test_blended_frames_at_a_change_of_track_reach_as_far_again(script, expected):
    """A letter is a track, a capital is a blended face, and a dash is no face."""
    dissolves = Dissolves()
    for letter in script:
        dissolves.update([SimpleNamespace(track=ord(letter.lower()), blended=letter.isupper())] * letter.isalpha())
    assert "".join(".x"[frame in dissolves.frames] for frame in range(len(script))) == expected
