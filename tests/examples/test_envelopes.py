"""The envelope examples, judged by what their receiver got."""

import importlib

import pytest
from click.testing import CliRunner

from examples.outbox import play
from sayso.cli.policy import policy

STORIES = {
    "daily_report": ("allow allow ask ask ask deny", [("chat://ops-daily", None)]),
    "incident": ("allow allow ask ask deny", [("k8s://prod/checkout/api", None), ("k8s://prod/checkout/canary", None)]),
    "support": (
        "allow ask ask deny ask allow ask allow",
        [("helpdesk://threads/4711", None), ("payments://refunds", "39.90"), ("payments://refunds", "20.10")],
    ),
}


@pytest.mark.parametrize("name", STORIES)
def test_only_what_was_allowed_arrives(name, capsys, sayso_home):
    example = importlib.import_module(f"examples.{name}.__main__")
    verdicts, deliveries = STORIES[name]
    assert [(got["to"], got["amount"]) for got in play(example.POLICY, example.story)] == deliveries
    printed = capsys.readouterr().out.partition("\n\n")[0]
    assert [line.split()[0] for line in printed.splitlines()] == verdicts.split()
    assert not (sayso_home / "sayso.db").exists()
    tested = CliRunner().invoke(policy, ["test", "--policy", str(example.POLICY)])
    assert tested.exit_code == 0, tested.output
