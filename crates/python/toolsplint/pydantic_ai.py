"""For Pydantic AI: `Agent(model, capabilities=[Toolsplint()])`."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

from pydantic_ai import RunContext
from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering
from pydantic_ai.messages import ModelMessage, ModelRequestPart, ModelResponse, ToolCallPart, ToolReturnPart
from pydantic_ai.models import ModelRequestContext

from ._adapter import NOTES_KEY, Note, ToolsCache, is_due, note_of
from ._tools import Hints, Result

__all__ = ["Toolsplint"]


@dataclass(kw_only=True)
class Toolsplint(AbstractCapability[Any]):
    """Repairs each call before other capabilities, approvals and tools see it."""

    hints: Hints | None = None
    on_result: Callable[[Result], object] | None = None

    def __post_init__(self) -> None:
        self._cache = ToolsCache(self.hints, self.on_result)

    def get_ordering(self) -> CapabilityOrdering:
        return CapabilityOrdering(position="innermost")

    async def before_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        messages: list[ModelMessage] = []
        notes: dict[str, Note] = {}
        for message in request_context.messages:
            if isinstance(message, ModelResponse):
                notes = (message.metadata or {}).get(NOTES_KEY, {})
            elif notes:
                message = replace(message, parts=[_with_note(part, notes) for part in message.parts])
            messages.append(message)
        return replace(request_context, messages=messages)

    async def after_model_request(
        self, ctx: RunContext[Any], *, request_context: ModelRequestContext, response: ModelResponse
    ) -> ModelResponse:
        if not response.tool_calls:
            return response
        parameters = request_context.model_request_parameters
        withheld = {name for name in parameters.tool_defs if parameters.visibility_of(name) == "withheld"}
        tools = self._cache.of_schemas(
            {name: tool.parameters_json_schema for name, tool in parameters.tool_defs.items() if name not in withheld}
        )
        parts = []
        notes = {}
        for part in response.parts:
            if isinstance(part, ToolCallPart) and part.tool_name not in withheld:
                result = tools.repair(part.tool_name, part.args or {})
                if note := note_of(result):
                    notes[part.tool_call_id] = note
                if result.outcome == "repaired":
                    part = copy(part)
                    part.tool_name = result.name
                    part.args = result.json if isinstance(part.args, str) else result.arguments
            parts.append(part)
        metadata = {**(response.metadata or {}), NOTES_KEY: notes} if notes else response.metadata
        return replace(response, parts=parts, metadata=metadata)


def _with_note(part: ModelRequestPart, notes: dict[str, Note]) -> ModelRequestPart:
    # The result of a tool that has a kind, such as tool search, is read by the framework and must keep its shape.
    if not isinstance(part, ToolReturnPart) or part.tool_kind is not None:
        return part
    note = notes.get(part.tool_call_id)
    if not note or not is_due(note, failed=part.outcome in ("retried", "failed")):
        return part
    text = f"{part.model_response_str(wrap_if_error=False)}\n\n{note['text']}"
    content: Any = [text, *part.files] if part.files else text
    return replace(part, content=content)
