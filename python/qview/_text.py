"""Text that comes from files and command lines."""

import json
from typing import Any


def printable(text: str) -> str:
    """Spells out control characters, so that a name stays on its line and moves no cursor."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def parse_json(text: str | bytes) -> Any:
    """`None` if it is not JSON, for callers that refuse all but one shape of it anyway."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None
