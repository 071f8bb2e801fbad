"""The manual's Python examples run as they are written."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
EXAMPLES = [
    pytest.param(code, id=f"{page.name}-{number}")
    for page in [ROOT / "README.md", ROOT / "docs" / "library.md"]
    for number, code in enumerate(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL))
]


@pytest.mark.parametrize("code", EXAMPLES)
def test_example(code, own_world, monkeypatch):
    monkeypatch.chdir(own_world.project)
    assert "assert " in code
    exec(code, {})
