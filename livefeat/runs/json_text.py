"""JSON for people to read, as in a run's summary and an enrollment's manifest."""

import json
from typing import Any


def format_json(value: Any, indent: str = "") -> str:
    """Indented by two spaces, but with a list of numbers on one line. Keys must be strings."""
    inner = indent + "  "
    if isinstance(value, dict) and value:
        items = [f"{inner}{json.dumps(key)}: {format_json(item, inner)}" for key, item in value.items()]
        return "{\n" + ",\n".join(items) + f"\n{indent}}}"
    if isinstance(value, list | tuple) and not all(isinstance(item, int | float) for item in value):
        items = [inner + format_json(item, inner) for item in value]
        return "[\n" + ",\n".join(items) + f"\n{indent}]"
    return json.dumps(value)
