"""Repairs malformed LLM tool calls.

The adapters are in `toolsplint.langchain`, `toolsplint.pydantic_ai`, `toolsplint.openai_agents` and
`toolsplint.fastmcp`.
"""

from ._tools import Hints, Outcome, Result, Tools
from ._typed import Executor, FilePath, Noted, RetryNote, parse

__all__ = ["Executor", "FilePath", "Hints", "Noted", "Outcome", "Result", "RetryNote", "Tools", "parse"]
