"""The bundled model on a fixed slice of the real data, so that a worse one cannot land.

A limit lies about two faces from the model's own figure. Tighten it when the model improves: `pytest -rP`
prints the figures.
"""

from operator import ge as at_least
from operator import le as at_most

import pytest
from accuracy import measure

from livefeat.evaluation.system import Livefeat

# A measure of benchmarks/accuracy.py: its slice, and the limit of each figure.
LIMITS = {
    "crowds": ({"every": 5}, [("boxes found, %", at_least, 70), ("false faces a photo", at_most, 0.08)]),
    "poses": (
        {"every": 4},
        [("boxes found, %", at_least, 92), ("yaw error, degrees", at_most, 4.3), ("turned error", at_most, 0.025)],
    ),
    "masks": ({"every": 4}, [("boxes found, %", at_least, 87)]),
    "rolled": ({"every": 5}, [("found, %", at_least, 90), ("wrong way up, %", at_most, 2.5)]),
    "animals": ({"every": 4}, [("with a face, %", at_most, 4.6)]),
    "sunglasses": ({"every": 1}, [("reported hidden, %", at_least, 92)]),
    "glasses": ({"every": 8}, [("eyes visible, %", at_least, 95)]),
    "outlines": ({"every": 5}, [("boxes found, %", at_least, 95), ("landmark error", at_most, 0.055)]),
    "bioid": ({"every": 12}, [("found, %", at_least, 96), ("corners", at_most, 0.026)]),
    "fairface": ({"every": 3}, [("found, %", at_least, 95)]),
    "video": ({"only": "near_profile"}, [("tracked, %", at_least, 98), ("mean error", at_most, 0.036)]),
    "scenes": ({"only": "cuts_film_*"}, [("boxes found, %", at_least, 94), ("false faces a frame", at_most, 0.04)]),
    "no_face": ({"only": "tree"}, [("frames with a face, %", at_most, 0)]),
    "jitter": ({"only": "studio_a"}, [("jitter", at_most, 0.0002)]),
}


@pytest.mark.parametrize("name", LIMITS)
def test_the_bundled_model_is_no_worse(name, shared_data):
    part, limits = LIMITS[name]
    figures = measure(name, Livefeat(), shared_data, **part).figures
    print(figures)
    assert {figure: figures[figure] for figure, holds, limit in limits if not holds(figures[figure], limit)} == {}
