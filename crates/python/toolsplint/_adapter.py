"""What the adapters share."""

import json
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, TypedDict

from ._tools import Hints, Result, Tools

NOTES_KEY = "toolsplint"
"""Where a model's message holds the notes on its calls. So they stay with their conversation, and are saved with it."""


class Note(TypedDict):
    """A note that waits for the result of its call."""

    text: str
    is_invalid: bool


def note_of(result: Result) -> Note | None:
    if result.note is None:
        return None
    return Note(text=result.note, is_invalid=result.outcome == "invalid")


def is_due(note: Note, *, failed: bool) -> bool:
    """A framework may accept more than its schema says. A call that has worked must not be asked for again."""
    return failed or not note["is_invalid"]


class _RequestTools(Tools):
    """The agent may have further tools, which it has turned off."""

    _IS_PARTIAL = True


class ToolsCache:
    """Compiles the tools of a request, which may differ from those of the last one."""

    def __init__(self, hints: Hints | None, on_result: Callable[[Result], object] | None) -> None:
        self._hints = hints
        self._on_result = on_result
        self._compiled = lru_cache(maxsize=128)(self._compile)
        # Bad hints are to fail here, and not in the middle of a run.
        self.of_schemas({})

    def of_schemas(self, schemas: Mapping[str, Mapping[str, Any]]) -> Tools:
        return self.of_definitions([{"name": name, "inputSchema": schema} for name, schema in schemas.items()])

    def of_definitions(self, definitions: list[dict[str, Any]]) -> Tools:
        # A schema's `default` or `examples` may hold any Python value, and has no part in judging a call.
        return self._compiled(json.dumps(definitions, default=str))

    def _compile(self, text: str) -> Tools:
        definitions = json.loads(text, parse_constant=lambda _: None)
        return _RequestTools(definitions, hints=self._hints, on_result=self._on_result)
