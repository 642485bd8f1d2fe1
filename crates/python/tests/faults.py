"""The calls that every framework is tried with, and the tool that they are for."""

from dataclasses import dataclass, field
from typing import Any

import pytest

NOTE = "Note from toolsplint"

MEANT = {"path": "notes.md", "tags": ["a", "b"], "limit": 10}
VALID = '{"path": "notes.md", "tags": ["a", "b"]}'
NULL = '{"path": "notes.md", "tags": ["a", "b"], "limit": null}'
LIST_AS_STRING = '{"path": "notes.md", "tags": "[\\"a\\", \\"b\\"]"}'
BROKEN_JSON = "{'path': 'notes.md', 'tags': ['a', 'b'],}"
LINKED_PATH = '{"path": "[notes.md](http://notes.md)", "tags": ["a", "b"]}'
NO_PATH = '{"tags": ["a", "b"]}'
CUT_OFF = '{"tags": ["a", "b"], "path": "note'

each_fault = pytest.mark.parametrize("fault", [NULL, LIST_AS_STRING, BROKEN_JSON, LINKED_PATH])
each_unrepairable = pytest.mark.parametrize("fault", [NO_PATH, CUT_OFF])


@dataclass
class Record:
    """What the tool was run with, and the results that the model was last shown."""

    ran: list[dict[str, Any]] = field(default_factory=list)
    told: list[str] = field(default_factory=list)

    def tag(self, path: str, tags: list[str], limit: int = 10) -> str:
        """Tags a file."""
        self.ran.append({"path": path, "tags": tags, "limit": limit})
        return "tagged"

    def has_note(self) -> list[bool]:
        return [NOTE in text for text in self.told]
