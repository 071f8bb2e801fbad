"""Small cases written after public bug reports against agents and gates. Model-labelled."""

import json
from pathlib import Path

import pytest

CASES = [json.loads(line) for line in Path(__file__).with_name("reported.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["why"])
def test_reported_case(world, case):
    world.expect(case["expect"], case["command"])
