import asyncio
from dataclasses import dataclass

import pytest
from faults import NOTE
from pydantic import BaseModel, ValidationError, field_validator

from toolsplint import Executor, FilePath, Noted, Result, RetryNote, Tools, parse


class Read(BaseModel):
    """Reads a file."""

    wanted: FilePath
    offset: int | None = None
    limit: int | None = None

    @field_validator("limit")
    @classmethod
    def is_even(cls, limit: int | None) -> int | None:
        if limit and limit % 2:
            raise ValueError("must be even")
        return limit


@dataclass
class Tree:
    size: int
    children: list["Tree"]


def test_a_value_comes_with_its_note() -> None:
    assert parse(Read, {"wanted": "a.md"}) == Noted(Read(wanted="a.md"), None)
    parsed = parse(Read, '{"wanted": "[a.md](http://a.md)"}')
    assert parsed.value.wanted == "a.md"
    assert str(parsed.note).startswith(f"{NOTE}: in your call, ")


def test_a_recursive_dataclass_is_read() -> None:
    assert parse(Tree, {"size": 1, "children": '[{"size": 2, "children": []}]'}).value == Tree(1, [Tree(2, [])])


@pytest.mark.parametrize(("sent", "cause"), [("{}", "`wanted`"), ('{"wanted": "a", "limit": 3}', "`limit`.*even")])
def test_the_schema_and_the_type_each_refuse_with_a_note(sent: str, cause: str) -> None:
    with pytest.raises(RetryNote, match=f"^{NOTE}.*{cause}"):
        parse(Read, sent)


def test_the_executor_repairs_the_name_and_fills_in_paired_defaults() -> None:
    executor = Executor().tool("read", Read, lambda read: read, together={"offset": 0, "limit": 2000})
    assert executor.dispatch("functions.read", {"wanted": "a", "limit": 4}).value == Read(wanted="a", offset=0, limit=4)
    assert executor.dispatch("read", {"wanted": "a"}) == Noted(Read(wanted="a"), None)
    with pytest.raises(RetryNote):
        executor.dispatch("tree", {"size": 1, "children": []})
    executor.tool("tree", Tree, lambda tree: tree.size)
    assert executor.dispatch("tree", {"size": 1, "children": []}).value == 1


def test_the_executor_takes_hints_and_reports_the_final_outcome() -> None:
    seen: list[Result] = []
    executor = Executor(hints={"read": {"aliases": {"wanted": ["doc"]}}}, on_result=seen.append)
    executor.tool("read", Read, lambda read: read, together={"offset": 0, "limit": 2000})
    assert executor.dispatch("read", {"doc": "a", "limit": 4}).value == Read(wanted="a", offset=0, limit=4)
    with pytest.raises(RetryNote, match="even"):
        executor.dispatch("read", {"wanted": "a", "offset": 0, "limit": 3})
    assert [result.outcome for result in seen] == ["repaired", "invalid"]


def test_an_asynchronous_handler_is_awaited() -> None:
    async def read(call: Read) -> str:
        return call.wanted

    executor = Executor().tool("read", Read, read)
    assert asyncio.run(executor.adispatch("read", {"wanted": "`a.md`"})).value == "a.md"
    with pytest.raises(TypeError, match="adispatch"):
        executor.dispatch("read", {"wanted": "a"})


def test_the_error_of_a_handler_is_no_retry_note() -> None:
    with pytest.raises(ValidationError):
        Executor().tool("read", Read, lambda _: Read.model_validate({})).dispatch("read", {"wanted": "a"})


def test_definitions_are_written_for_each_api() -> None:
    executor = Executor().tool("read", Read, str)
    schema = Read.model_json_schema()
    assert executor.definitions("anthropic") == [
        {"name": "read", "description": "Reads a file.", "input_schema": schema}
    ]
    for definitions in [executor.definitions(), executor.definitions("responses"), executor.definitions("mcp")]:
        assert Tools(definitions).repair("read", {"wanted": "`a.md`"}).arguments == {"wanted": "a.md"}
