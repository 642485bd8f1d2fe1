"""For FastMCP: `FastMCP(name, middleware=[Toolsplint()])`."""

from collections.abc import Callable, Mapping
from typing import Any

from fastmcp.exceptions import ToolError, ValidationError
from fastmcp.server.middleware import CallNext, Middleware, MiddlewareContext
from fastmcp.tools import ToolResult
from fastmcp.tools.base import InputRequiredToolResult
from fastmcp.utilities.versions import VersionSpec
from mcp.types import CallToolRequestParams, TextContent

from ._adapter import ToolsCache, is_due, note_of
from ._tools import Hints, Result

__all__ = ["Toolsplint"]


class Toolsplint(Middleware):
    """Repairs the arguments of each call. Put it first in the list, so that other middleware judges what will run.

    It never changes the name: the client has asked its user about that very tool.
    """

    def __init__(self, *, hints: Hints | None = None, on_result: Callable[[Result], object] | None = None) -> None:
        self._cache = ToolsCache(hints, on_result)

    async def on_call_tool(
        self,
        context: MiddlewareContext[CallToolRequestParams],
        call_next: CallNext[CallToolRequestParams, ToolResult],
    ) -> ToolResult:
        result = await self._judge(context)
        if result is None:
            return await call_next(context)
        if result.outcome == "repaired":
            context = context.copy(message=context.message.model_copy(update={"arguments": result.arguments}))
        note = note_of(result)
        try:
            answer = await call_next(context)
        except ValidationError as error:
            if note is None:
                raise
            raise ToolError(f"{error}\n\n{note['text']}") from error
        # A task that has only been started, or a question for the user, is not yet the tool's result.
        if note is None or not isinstance(answer, ToolResult) or isinstance(answer, InputRequiredToolResult):
            return answer
        if not is_due(note, failed=answer.is_error):
            return answer
        return answer.model_copy(update={"content": [*answer.content, TextContent(type="text", text=note["text"])]})

    async def _judge(self, context: MiddlewareContext[CallToolRequestParams]) -> Result | None:
        if context.fastmcp_context is None:
            return None
        call = context.message
        tool = await context.fastmcp_context.fastmcp.get_tool(call.name, version=_version(call.meta))
        if tool is None:
            return None
        annotations = tool.annotations.model_dump(by_alias=True) if tool.annotations else {}
        definition = {"name": call.name, "inputSchema": tool.parameters, "annotations": annotations}
        return self._cache.of_definitions([definition]).repair(call.name, call.arguments or {})


def _version(meta: Mapping[str, Any] | None) -> VersionSpec | None:
    """The version of the tool that the client asks for."""
    match meta:
        case {"fastmcp": {"version": str(version)}}:
            return VersionSpec(eq=version)
        case {"fastmcp": {"version": dict(bounds)}}:
            return VersionSpec(gte=bounds.get("gte"), lt=bounds.get("lt"), eq=bounds.get("eq"))
    return None
