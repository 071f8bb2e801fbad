"""Scripts that other parsers misread. `MM_args` is what bash 5.2 passed to `MM`, or null where it did not run it."""

import json
from pathlib import Path

import pytest

from tests.support.shell_trees import calls

PROBES = [json.loads(line) for line in Path(__file__).with_name("shell-probes.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("probe", PROBES, ids=lambda probe: probe["id"])
def test_finds_the_command_exactly_where_bash_ran_it(probe):
    assert calls(probe["script"], "MM") == ([] if probe["MM_args"] is None else [probe["MM_args"]])
