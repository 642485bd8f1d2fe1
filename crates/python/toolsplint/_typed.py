"""Tools that are known by the types of their arguments. Pydantic is imported when the first type is used."""

from __future__ import annotations

import inspect
import os
from collections.abc import Awaitable, Callable, Hashable, Mapping
from copy import deepcopy
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Annotated, Any, Generic, Literal, TypeAlias, TypeVar, cast

from . import _native
from ._tools import Hints, Result, Tools

if TYPE_CHECKING:
    from pydantic import TypeAdapter

T = TypeVar("T")

_SCHEMA_KEYS = {"chat": "parameters", "responses": "parameters", "anthropic": "input_schema", "mcp": "inputSchema"}


class _PathFormat:
    def __get_pydantic_json_schema__(self, schema: object, handler: Callable[[Any], Any]) -> dict[str, Any]:
        return {**handler(schema), "format": "path"}


FilePath: TypeAlias = Annotated[str, _PathFormat()]
"""A string whose schema says `"format": "path"`, so that links and quotes are taken off it whatever its name."""


@dataclass(frozen=True)
class Noted(Generic[T]):
    """A value, and what to tell the model beside the tool's result."""

    value: T
    note: str | None


class RetryNote(Exception):
    """A call cannot run. The message is for the model, in place of the tool's result."""


def parse(model: type[T], arguments: object) -> Noted[T]:
    """Reads a call's arguments, raw or parsed, as a Pydantic model, a dataclass or a `TypedDict`.

    Raises:
        RetryNote: If the arguments cannot be repaired, or the type's own validators refuse them.
    """
    adapter, tools = _compiled(cast(Hashable, model))
    result = tools.repair("", arguments)
    return Noted(_validate(adapter, _json_of(result)), result.note)


@dataclass(frozen=True)
class _Tool:
    adapter: TypeAdapter[Any]
    schema: dict[str, Any]
    description: str
    handler: Callable[[Any], Any]
    together: dict[str, Any]


class Executor:
    """Dispatches raw calls to typed handlers, repairing name and arguments on the way. It has `Tools`' options."""

    def __init__(
        self,
        *,
        hints: Hints | None = None,
        folder: str | os.PathLike[str] | None = None,
        on_result: Callable[[Result], object] | None = None,
    ) -> None:
        self._hints = hints or {}
        self._folder = folder
        self._on_result = on_result
        self._tools: dict[str, _Tool] = {}
        self._engine: Tools | None = None

    def tool(
        self,
        name: str,
        model: type[T],
        handler: Callable[[T], object],
        *,
        description: str | None = None,
        together: Mapping[str, Any] | None = None,
    ) -> Executor:
        """Adds a tool, in place of any other of that name, and returns the executor.

        `together` holds fields that go together: when one is sent, each that is not gets its default.
        The description is the model's docstring unless one is given.
        """
        adapter = _adapter(model)
        schema = adapter.json_schema()
        description = description or schema.get("description", "")
        self._tools[name] = _Tool(adapter, schema, description, handler, dict(together or {}))
        self._engine = None
        return self

    def definitions(self, api: Literal["chat", "responses", "anthropic", "mcp"] = "chat") -> list[dict[str, Any]]:
        """The tools, to offer to the model. `chat` and `responses` are OpenAI's two APIs."""
        if api not in _SCHEMA_KEYS:
            raise ValueError(f"unknown API {api!r}, expected one of {', '.join(_SCHEMA_KEYS)}")
        definitions = [
            {"name": name, "description": tool.description, _SCHEMA_KEYS[api]: deepcopy(tool.schema)}
            for name, tool in self._tools.items()
        ]
        if api == "chat":
            return [{"type": "function", "function": definition} for definition in definitions]
        if api == "responses":
            return [{"type": "function", "strict": False, **definition} for definition in definitions]
        return definitions

    def dispatch(self, name: str, arguments: object) -> Noted[Any]:
        """Runs the handler of a call. What the handler raises is passed on.

        Raises:
            RetryNote: If no one tool fits the name or the arguments cannot be repaired. No handler has run.
            TypeError: If the handler is asynchronous.
        """
        done = self._call(name, arguments)
        if inspect.iscoroutine(done.value):
            done.value.close()
            raise TypeError(f"the handler of {name!r} is asynchronous: use `await executor.adispatch(...)`")
        return done

    async def adispatch(self, name: str, arguments: object) -> Noted[Any]:
        """As `dispatch`, for handlers of which some are asynchronous."""
        done = self._call(name, arguments)
        if isinstance(done.value, Awaitable):
            return Noted(await done.value, done.note)
        return done

    def _call(self, name: str, arguments: object) -> Noted[Any]:
        if self._engine is None:
            self._engine = self._compile()
        result = self._engine.repair(name, arguments)
        try:
            text = _json_of(result)
            tool = self._tools[result.name]
            value = _validate(tool.adapter, text)
        except RetryNote as retry:
            self._report(Result("invalid", result.name, None, None, [], str(retry)))
            raise
        self._report(result)
        return Noted(tool.handler(value), result.note)

    def _compile(self) -> Tools:
        hints = dict(self._hints)
        for name, tool in self._tools.items():
            if tool.together:
                given = hints.get(name, {})
                hints[name] = {**given, "together": [*given.get("together", []), tool.together]}
        # A result is reported only once Pydantic has had its say.
        return Tools(self.definitions(), hints=hints, folder=self._folder)

    def _report(self, result: Result) -> None:
        if self._on_result is not None:
            self._on_result(result)


def _adapter(model: type[T]) -> TypeAdapter[T]:
    try:
        from pydantic import TypeAdapter
    except ImportError as error:
        raise ImportError("typed tools need Pydantic: pip install 'toolsplint[pydantic]'") from error
    return TypeAdapter(model)


@lru_cache(maxsize=256)
def _compiled(model: Any) -> tuple[TypeAdapter[Any], Tools]:
    adapter = _adapter(model)
    return adapter, Tools({"name": "", "parameters": adapter.json_schema()})


def _json_of(result: Result) -> str:
    if result.json is None:
        raise RetryNote(result.note)
    return result.json


def _validate(adapter: TypeAdapter[T], text: str) -> T:
    from pydantic import ValidationError

    try:
        return adapter.validate_json(text)
    except ValidationError as error:
        causes = []
        for fault in error.errors():
            field = ".".join(str(step) for step in fault["loc"])
            causes.append(f"`{field}`: {fault['msg']}" if field else fault["msg"])
        raise RetryNote(_native.retry_note("; ".join(causes))) from error
