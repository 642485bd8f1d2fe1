"""Times toolsplint beside json_repair with a schema. `crates/python/test.sh DIST --bench` runs it.

Both get the raw text of a call and give the parsed arguments. They take turns, and every answer is checked first.
"""

import json
import platform
import statistics
import timeit
from collections.abc import Callable
from functools import partial
from importlib.metadata import version

import json_repair

from toolsplint import Tools

ROUNDS = 15
SECONDS_IN_A_TURN = 0.02

SCHEMA = {
    "type": "object",
    "properties": {
        "path": {"type": "string"},
        "tags": {"type": "array", "items": {"type": "string"}},
        "limit": {"type": "integer"},
        "content": {"type": "string"},
    },
    "required": ["path"],
    "additionalProperties": False,
}
SMALL = {"path": "src/main.rs", "tags": ["a", "b"], "limit": 30}
# No line end closes the text, since json_repair would drop it.
LARGE = {"path": "src/main.rs", "content": "\n".join(["let total = price * count + fee;"] * 300)}

# What is sent, and what is meant.
CALLS: dict[str, tuple[str, object]] = {
    "valid": (json.dumps(SMALL), SMALL),
    "valid, 10 KB": (json.dumps(LARGE), LARGE),
    "a number as a string": (json.dumps({**SMALL, "limit": "30"}), SMALL),
    "a list as a string": (json.dumps({**SMALL, "tags": '["a", "b"]'}), SMALL),
    "single quotes": (repr(SMALL), SMALL),
    "a trailing comma": (json.dumps(SMALL)[:-1] + ",}", SMALL),
    "a trailing comma, 10 KB": (json.dumps(LARGE)[:-1] + ",}", LARGE),
}


def median_microseconds(subjects: list[Callable[[], object]]) -> list[float]:
    counts = [max(1, int(SECONDS_IN_A_TURN * 10 / timeit.timeit(subject, number=10))) for subject in subjects]
    times: list[list[float]] = [[] for _ in subjects]
    for _ in range(ROUNDS):
        for subject, count, taken in zip(subjects, counts, times, strict=True):
            taken.append(timeit.timeit(subject, number=count) / count * 1e6)
    return [statistics.median(taken) for taken in times]


def main() -> None:
    tools = Tools({"name": "save", "inputSchema": SCHEMA})

    def with_toolsplint(text: str) -> object:
        return tools.repair("save", text).arguments

    def with_json_repair(text: str) -> object:
        return json_repair.loads(text, schema=SCHEMA)

    print(f"Python {platform.python_version()}, json_repair {version('json_repair')}; median of {ROUNDS} rounds\n")
    print("| Call | toolsplint | json_repair | Times as fast |\n|---|---|---|---|")
    for label, (text, meant) in CALLS.items():
        for subject in [with_toolsplint, with_json_repair]:
            if subject(text) != meant:
                raise SystemExit(f"{subject.__name__} gave the wrong answer for: {label}")
        ours, theirs = median_microseconds([partial(with_toolsplint, text), partial(with_json_repair, text)])
        print(f"| {label} | {ours:.1f} µs | {theirs:.1f} µs | {theirs / ours:.1f} |")


if __name__ == "__main__":
    main()
