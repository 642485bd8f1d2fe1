"""For the OpenAI Agents SDK: `Agent(name, model=Toolsplint(model))`."""

import threading
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from dataclasses import replace
from typing import Any, cast

from agents import (
    AgentOutputSchemaBase,
    FunctionTool,
    Handoff,
    Model,
    ModelResponse,
    ModelRetryAdvice,
    ModelRetryAdviceRequest,
    ModelSettings,
    Tool,
    TResponseInputItem,
)
from agents.items import TResponseOutputItem, TResponseStreamEvent
from openai.types.responses import ResponseCompletedEvent, ResponseFunctionToolCall, ResponseOutputItemDoneEvent

from ._adapter import NOTES_KEY, ToolsCache
from ._tools import Hints, Result

__all__ = ["Toolsplint"]

_MOST_SERVER_CONVERSATIONS = 1024

# The SDK does not mark the result of a call that has failed, and may accept more than its schema says.
_UNLESS_IT_WORKED = "If the result above shows that the call worked, do not send it again."


class Toolsplint(Model):
    """A model whose calls are repaired before guardrails, approvals and tools see them."""

    def __init__(
        self, model: Model, *, hints: Hints | None = None, on_result: Callable[[Result], object] | None = None
    ) -> None:
        if not isinstance(model, Model):
            raise TypeError("Toolsplint wraps a Model, such as `OpenAIProvider().get_model(name)`, and not its name")
        self._wrapped = model
        self._cache = ToolsCache(hints, on_result)
        self._server_notes = _ServerNotes()

    async def get_response(
        self,
        system_instructions: str | None,
        input: str | list[TResponseInputItem],
        model_settings: ModelSettings,
        tools: list[Tool],
        output_schema: AgentOutputSchemaBase | None,
        handoffs: list[Handoff[Any, Any]],
        *args: Any,
        **kwargs: Any,
    ) -> ModelResponse:
        input = _with_notes(input, self._server_notes.for_request(kwargs))
        response = await self._wrapped.get_response(
            system_instructions, input, model_settings, tools, output_schema, handoffs, *args, **kwargs
        )
        turn = _Turn(self._cache, tools, handoffs)
        output = [turn.repair(item) for item in response.output]
        self._server_notes.keep(kwargs.get("conversation_id") or response.response_id, turn.notes)
        return replace(response, output=output)

    async def stream_response(
        self,
        system_instructions: str | None,
        input: str | list[TResponseInputItem],
        model_settings: ModelSettings,
        tools: list[Tool],
        output_schema: AgentOutputSchemaBase | None,
        handoffs: list[Handoff[Any, Any]],
        *args: Any,
        **kwargs: Any,
    ) -> AsyncIterator[TResponseStreamEvent]:
        input = _with_notes(input, self._server_notes.for_request(kwargs))
        events = self._wrapped.stream_response(
            system_instructions, input, model_settings, tools, output_schema, handoffs, *args, **kwargs
        )
        turn = _Turn(self._cache, tools, handoffs)
        try:
            async for event in events:
                if isinstance(event, ResponseOutputItemDoneEvent):
                    event = event.model_copy(update={"item": turn.repair(event.item)})
                elif isinstance(event, ResponseCompletedEvent):
                    output = [turn.repair(item) for item in event.response.output or []]
                    self._server_notes.keep(kwargs.get("conversation_id") or event.response.id, turn.notes)
                    event = event.model_copy(update={"response": event.response.model_copy(update={"output": output})})
                yield event
        finally:
            if isinstance(events, AsyncGenerator):
                await events.aclose()

    # All else is the wrapped model's own. `Model` defines these methods, so `__getattr__` would not be asked for them.

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_wrapped"), name)

    async def close(self) -> None:
        await self._wrapped.close()

    def get_retry_advice(self, request: ModelRetryAdviceRequest) -> ModelRetryAdvice | None:
        return self._wrapped.get_retry_advice(request)

    def get_default_model_settings(self) -> ModelSettings | None:
        return self._wrapped.get_default_model_settings()

    def _get_request_settings(self, *args: Any, **kwargs: Any) -> ModelSettings:
        return self._wrapped._get_request_settings(*args, **kwargs)

    async def _cleanup_on_run_end(self, owner: object) -> None:
        await self._wrapped._cleanup_on_run_end(owner)


class _Turn:
    """Repairs the calls of one response. A stream brings each call twice, and it is judged once."""

    def __init__(self, cache: ToolsCache, tools: list[Tool], handoffs: list[Handoff[Any, Any]]) -> None:
        schemas = {handoff.tool_name: handoff.input_json_schema for handoff in handoffs}
        self._others = set()
        for tool in tools:
            if isinstance(tool, FunctionTool) and tool.qualified_name == tool.name and not tool.defer_loading:
                schema = tool.params_json_schema
                schemas[tool.name] = _without_strictness(schema) if tool.strict_json_schema else schema
            else:
                self._others.add(tool.name)
        self._tools = cache.of_schemas(schemas)
        self._results: dict[tuple[str, str, str], Result] = {}
        self.notes: dict[str, str] = {}

    def repair(self, item: TResponseOutputItem) -> TResponseOutputItem:
        if not isinstance(item, ResponseFunctionToolCall) or item.namespace or item.name in self._others:
            return item
        key = (item.call_id, item.name, item.arguments)
        if key not in self._results:
            self._results[key] = self._tools.repair(item.name, item.arguments or {})
        result = self._results[key]
        update: dict[str, Any] = {}
        if result.outcome == "repaired":
            update = {"name": result.name, "arguments": result.json}
        if result.note is not None:
            note = f"{result.note} {_UNLESS_IT_WORKED}" if result.outcome == "invalid" else result.note
            self.notes[item.call_id] = note
            update["provider_data"] = {**(getattr(item, "provider_data", None) or {}), NOTES_KEY: note}
        return item.model_copy(update=update)


class _ServerNotes:
    """The latest notes of conversations that the server keeps, whose calls do not come back with their results."""

    def __init__(self) -> None:
        self._notes: dict[str, dict[str, str]] = {}
        self._lock = threading.Lock()

    def keep(self, server_id: str | None, notes: dict[str, str]) -> None:
        if server_id is None:
            return
        with self._lock:
            self._notes.pop(server_id, None)
            if notes:
                self._notes[server_id] = notes
            if len(self._notes) > _MOST_SERVER_CONVERSATIONS:
                del self._notes[next(iter(self._notes))]

    def for_request(self, options: dict[str, Any]) -> dict[str, str]:
        server_id = options.get("conversation_id") or options.get("previous_response_id")
        with self._lock:
            return dict(self._notes.get(server_id, {})) if server_id else {}


def _with_notes(input: str | list[TResponseInputItem], notes: dict[str, str]) -> str | list[TResponseInputItem]:
    """Moves each note from its call to the call's result."""
    if isinstance(input, str):
        return input
    items = []
    for item in cast("list[dict[str, Any]]", input):
        if item.get("type") == "function_call":
            notes.pop(item["call_id"], None)
            provider_data = dict(item.get("provider_data") or {})
            if NOTES_KEY in provider_data:
                notes[item["call_id"]] = provider_data.pop(NOTES_KEY)
                item = {**item, "provider_data": provider_data}
                if not provider_data:
                    del item["provider_data"]
        elif item.get("type") == "function_call_output" and (note := notes.pop(item["call_id"], None)):
            if isinstance(item["output"], str):
                item = {**item, "output": f"{item['output']}\n\n{note}"}
            else:
                item = {**item, "output": [*item["output"], {"type": "input_text", "text": note}]}
        items.append(item)
    return cast("list[TResponseInputItem]", items)


def _without_strictness(schema: Any) -> Any:
    """A strict schema requires every field, but the tool runs without one that has a default.

    The SDK takes a default of `None` out of the schema, so a field that may be null counts as having one.
    """
    if isinstance(schema, list):
        return [_without_strictness(part) for part in schema]
    if not isinstance(schema, dict):
        return schema
    schema = {key: _without_strictness(part) for key, part in schema.items()}
    if isinstance(schema.get("required"), list) and isinstance(schema.get("properties"), dict):
        schema["required"] = [name for name in schema["required"] if not _has_default(schema["properties"].get(name))]
    return schema


def _has_default(field: object) -> bool:
    return isinstance(field, dict) and ("default" in field or {"type": "null"} in field.get("anyOf", []))
