"""The layout of summaries and manifests."""

import json

from livefeat.runs.json_text import format_json


def test_numbers_share_a_line_and_text_is_left_alone():
    value = {"spans": [[0, -1.5e-7]], "name": "[\n  1,\n  2\n] caf\udce9", "none": [], "empty": {}}
    text = format_json(value)
    assert json.loads(text) == value
    assert text.splitlines()[:4] == ["{", '  "spans": [', "    [0, -1.5e-07]", "  ],"]
