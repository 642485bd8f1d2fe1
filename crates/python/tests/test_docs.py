import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]


@pytest.mark.parametrize(
    "page", ["README.md", "docs/building-an-agent.md", "docs/reference/libraries.md", "crates/python/README.md"]
)
def test_the_examples_print_what_their_comments_say(page: str) -> None:
    examples = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)
    assert examples
    for example in examples:
        printed = subprocess.check_output([sys.executable, "-c", example], text=True)
        assert printed.splitlines() == re.findall(r"print\(.*\)  # (.*)", example)
