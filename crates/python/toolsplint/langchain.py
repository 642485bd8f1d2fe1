"""For LangChain: `create_agent(model, tools, middleware=[Toolsplint()])`."""

import json
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from typing import Any
from uuid import UUID, uuid4

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain.agents.structured_output import AutoStrategy, ProviderStrategy, ToolStrategy
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import (
    AIMessage,
    AIMessageChunk,
    AnyMessage,
    BaseMessage,
    InvalidToolCall,
    ToolCall,
    ToolMessage,
)
from langchain_core.messages.ai import add_ai_message_chunks
from langchain_core.tools import BaseTool
from langchain_core.tracers.context import register_configure_hook
from langchain_core.utils.function_calling import convert_to_openai_tool

from ._adapter import NOTES_KEY, Note, ToolsCache, is_due, note_of
from ._tools import Hints, Result, Tools

__all__ = ["Toolsplint"]


class Toolsplint(AgentMiddleware[Any, Any, Any]):
    """Repairs each call before approvals and tools see it. Put it last in the list, next to the model."""

    def __init__(self, *, hints: Hints | None = None, on_result: Callable[[Result], object] | None = None) -> None:
        super().__init__()
        self._cache = ToolsCache(hints, on_result)

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        with _recording() as stream:
            response = handler(request.override(messages=_with_notes(request.messages)))
        return self._repair(request, response, stream)

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ModelResponse[Any]:
        with _recording() as stream:
            response = await handler(request.override(messages=_with_notes(request.messages)))
        return self._repair(request, response, stream)

    def _repair(
        self, request: ModelRequest[Any], response: ModelResponse[Any], stream: "_Stream"
    ) -> ModelResponse[Any]:
        answered = {message.tool_call_id for message in response.result if isinstance(message, ToolMessage)}
        messages: list[BaseMessage] = []
        for message in response.result:
            if not isinstance(message, AIMessage) or not (message.tool_calls or message.invalid_tool_calls):
                messages.append(message)
                continue
            schemas, others = _offered(request)
            if not schemas:
                return response
            turn = _Turn(self._cache.of_schemas(schemas))
            for call in message.tool_calls:
                if call["id"] in answered or call["name"] in others:
                    turn.calls.append(call)
                else:
                    turn.add(call, stream.broken_text(call))
            for invalid in message.invalid_tool_calls:
                if invalid["id"] in answered or invalid["name"] in others:
                    turn.invalid_calls.append(invalid)
                else:
                    call = ToolCall(type="tool_call", name=invalid["name"] or "", args={}, id=invalid["id"])
                    turn.add(call, invalid["args"] or "")
            messages += [turn.applied_to(message), *turn.refusals]
        return replace(response, result=messages)


class _Turn:
    """The calls of one message, as they are after repair."""

    def __init__(self, tools: Tools) -> None:
        self._tools = tools
        self._changed: dict[str | None, ToolCall] = {}
        self._notes: dict[str, Note] = {}
        self.calls: list[ToolCall] = []
        self.invalid_calls: list[InvalidToolCall] = []
        self.refusals: list[ToolMessage] = []

    def add(self, call: ToolCall, broken_text: str | None) -> None:
        """`broken_text` is what the model sent, if that was not JSON."""
        result = self._tools.repair(call["name"], call["args"] if broken_text is None else broken_text)
        call_id = call["id"] or f"call_{uuid4().hex}"
        call = {**call, "id": call_id}
        if result.outcome == "invalid" and broken_text is not None:
            call["args"] = {}
            # LangChain does not run a call that has its answer, and goes back to the model.
            self.refusals.append(ToolMessage(result.note, tool_call_id=call_id, name=call["name"], status="error"))
        elif note := note_of(result):
            self._notes[call_id] = note
        if result.outcome != "invalid":
            call = {**call, "name": result.name, "args": result.arguments}
        if result.outcome == "repaired" or broken_text is not None:
            self._changed[call_id] = call
        self.calls.append(call)

    def applied_to(self, message: AIMessage) -> AIMessage:
        update: dict[str, Any] = {"tool_calls": self.calls, "invalid_tool_calls": self.invalid_calls}
        if self._notes:
            update["response_metadata"] = {**message.response_metadata, NOTES_KEY: self._notes}
        if isinstance(message.content, list):
            update["content"] = [self._block(block) for block in message.content]
        return message.model_copy(update=update)

    def _block(self, block: str | dict[str, Any]) -> str | dict[str, Any]:
        """LangChain's standard content blocks hold a second copy of each call."""
        if isinstance(block, str) or block.get("type") not in ("tool_call", "invalid_tool_call"):
            return block
        if block.get("id") not in self._changed:
            return block
        kept = {key: value for key, value in block.items() if key != "error"}
        return {**kept, **self._changed[block["id"]]}


class _Stream(BaseCallbackHandler):
    """Keeps the raw text of streamed calls.

    LangChain closes the JSON of a streamed call that was cut off. What comes of that may be valid, and still be half a
    file, or lack its `dry_run`.
    """

    run_inline = True

    def __init__(self) -> None:
        self._chunks: defaultdict[UUID, list[AIMessageChunk]] = defaultdict(list)
        self._messages: list[AIMessageChunk] = []

    def on_llm_new_token(self, token: Any, *, chunk: Any = None, run_id: UUID, **kwargs: Any) -> None:
        message = getattr(chunk, "message", None)
        if isinstance(message, AIMessageChunk) and message.tool_call_chunks:
            self._chunks[run_id].append(message)

    def on_llm_end(self, response: Any, *, run_id: UUID, **kwargs: Any) -> None:
        if chunks := self._chunks.pop(run_id, None):
            self._messages.append(add_ai_message_chunks(*chunks))

    def broken_text(self, call: ToolCall) -> str | None:
        # A call that other middleware has changed is no longer the one in the stream.
        for message in reversed(self._messages):
            if call not in message.tool_calls:
                continue
            for chunk in message.tool_call_chunks:
                if chunk["id"] == call["id"] and chunk["args"] and not _is_json(chunk["args"]):
                    return chunk["args"]
            return None
        return None


_STREAM: ContextVar[_Stream | None] = ContextVar("toolsplint_stream", default=None)
register_configure_hook(_STREAM, inheritable=True)


@contextmanager
def _recording() -> Iterator[_Stream]:
    stream = _Stream()
    token = _STREAM.set(stream)
    try:
        yield stream
    finally:
        _STREAM.reset(token)


def _is_json(text: str) -> bool:
    try:
        json.loads(text, strict=False)
    except ValueError:
        return False
    return True


def _offered(request: ModelRequest[Any]) -> tuple[dict[str, dict[str, Any]], set[str]]:
    """The schemas of the agent's tools, and the names of the others: the provider's own, and structured output."""
    schemas = {}
    others = set()
    for tool in request.tools:
        definition = convert_to_openai_tool(tool) if isinstance(tool, BaseTool) else tool
        function = definition.get("function", definition)
        if "parameters" in function:
            schemas[function["name"]] = function["parameters"]
        elif "name" in function:
            others.add(function["name"])
    output: Any = request.response_format
    if output is not None and not isinstance(output, ProviderStrategy):
        if not isinstance(output, ToolStrategy):
            output = ToolStrategy(output.schema if isinstance(output, AutoStrategy) else output)
        others.update(spec.name for spec in output.schema_specs)
    return schemas, others


def _with_notes(messages: Sequence[AnyMessage]) -> list[AnyMessage]:
    noted = []
    notes: dict[str, Note] = {}
    for message in messages:
        if isinstance(message, AIMessage):
            notes = message.response_metadata.get(NOTES_KEY, {})
        elif isinstance(message, ToolMessage):
            note = notes.get(message.tool_call_id)
            if note and is_due(note, failed=message.status == "error"):
                message = _with_text(message, note["text"])
        noted.append(message)
    return noted


def _with_text(message: ToolMessage, text: str) -> ToolMessage:
    if isinstance(message.content, str):
        return message.model_copy(update={"content": f"{message.content}\n\n{text}"})
    return message.model_copy(update={"content": [*message.content, {"type": "text", "text": text}]})
