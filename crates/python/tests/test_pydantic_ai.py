import asyncio
from collections.abc import AsyncIterator
from typing import Any

import pytest
from faults import LINKED_PATH, LIST_AS_STRING, MEANT, NULL, VALID, Record, each_fault, each_unrepairable
from pydantic import BaseModel
from pydantic_ai import Agent, DeferredToolRequests, DeferredToolResults, Tool
from pydantic_ai.messages import (
    ModelMessage,
    ModelMessagesTypeAdapter,
    ModelResponse,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
)
from pydantic_ai.models.function import AgentInfo, DeltaToolCall, DeltaToolCalls, FunctionModel

from toolsplint.pydantic_ai import Toolsplint

each_mode = pytest.mark.parametrize("mode", ["run", "run_stream", "run_stream_events"])


def scripted(script: list[str], record: Record, name: str = "tag") -> FunctionModel:
    """Makes one call in each turn, always with the same id."""

    def next_call(messages: list[ModelMessage]) -> str | None:
        parts = [part for message in messages for part in message.parts]
        record.told = [part.model_response_str() for part in parts if isinstance(part, ToolReturnPart)]
        return script.pop(0) if script else None

    async def answer(messages: list[ModelMessage], info: AgentInfo) -> ModelResponse:
        if arguments := next_call(messages):
            return ModelResponse([ToolCallPart(name, arguments, "call_0", provider_details={"signature": "kept"})])
        return ModelResponse([TextPart("Done.")])

    async def stream(messages: list[ModelMessage], info: AgentInfo) -> AsyncIterator[str | DeltaToolCalls]:
        if arguments := next_call(messages):
            yield {0: DeltaToolCall(name, arguments[:9], tool_call_id="call_0")}
            yield {0: DeltaToolCall(json_args=arguments[9:])}
        else:
            yield "Done."

    return FunctionModel(answer, stream_function=stream)


async def run(script: list[str], capabilities: list[Any], mode: str = "run") -> Record:
    record = Record()
    agent = Agent(scripted(script, record), tools=[record.tag], capabilities=capabilities)
    match mode:
        case "run":
            await agent.run("Go.")
        case "run_stream":
            async with agent.run_stream("Go.") as result:
                await result.get_output()
        case "run_stream_events":
            async with agent.run_stream_events("Go.") as events:
                async for _ in events:
                    pass
    return record


@each_fault
@each_mode
def test_a_fault_is_saved_only_with_the_adapter(fault: str, mode: str) -> None:
    assert MEANT not in asyncio.run(run([fault], [], mode)).ran
    record = asyncio.run(run([fault], [Toolsplint()], mode))
    assert (record.ran, record.has_note()) == ([MEANT], [True])
    assert record.told[0].startswith("tagged\n\n")


@each_unrepairable
@each_mode
def test_an_unrepairable_call_gets_a_note_and_another_turn(fault: str, mode: str) -> None:
    record = asyncio.run(run([fault, VALID], [Toolsplint()], mode))
    assert (record.ran, record.has_note()) == ([MEANT], [True, False])


def test_a_note_stays_with_its_call_when_ids_repeat_in_concurrent_runs() -> None:
    async def both() -> tuple[Record, Record]:
        shared = [Toolsplint()]
        return await asyncio.gather(run([NULL, VALID], shared), run([VALID, NULL], shared))

    assert [record.has_note() for record in asyncio.run(both())] == [[True, False], [False, True]]


def test_an_approval_judges_the_repaired_call_and_the_note_outlives_it() -> None:
    record = Record()
    agent: Any = Agent(
        scripted([LINKED_PATH], record, "functions.tag"),
        tools=[Tool(record.tag, requires_approval=True)],
        output_type=[str, DeferredToolRequests],
        capabilities=[Toolsplint()],
    )
    paused = asyncio.run(agent.run("Go."))
    [call] = paused.output.approvals
    assert (call.tool_name, call.args_as_dict()["path"], record.ran) == ("tag", "notes.md", [])
    assert call.provider_details == {"signature": "kept"}
    history = ModelMessagesTypeAdapter.validate_json(paused.all_messages_json())
    asyncio.run(
        agent.run(message_history=history, deferred_tool_results=DeferredToolResults(approvals={"call_0": True}))
    )
    assert (record.ran, record.has_note()) == ([MEANT], [True])


def test_structured_output_is_repaired() -> None:
    class Tags(BaseModel):
        path: str
        tags: list[str]

    agent = Agent(scripted([LIST_AS_STRING], Record(), "final_result"), output_type=Tags, capabilities=[Toolsplint()])
    assert asyncio.run(agent.run("Go.")).output.tags == ["a", "b"]
