import json

import pytest
from click.testing import CliRunner

from sayso.cli.main import main
from sayso.policy.safeguards import missing_safeguards
from tests.support.policies import effect, policy_of, verdict

OPEN = 'extends = "none"\n[[allow]]\nname = "all"\nwhen = {}\n'
ASKS = '[[rule]]\nname = "a"\nwhen = { kind = "unknown" }\nverdict = "ask"\n'
DENIES = '[[rule]]\nname = "d"\nwhen = { scope = "gate" }\nverdict = "deny"\n'


def test_none_inherits_definitions_and_no_entries():
    bare, usual = policy_of('extends = "none"'), policy_of()
    assert (bare.rules, bare.allows) == ((), ())
    assert (bare.threshold, bare.definitions.production) == (usual.threshold, usual.definitions.production)
    assert verdict(bare, effect()) == "ask"


@pytest.mark.parametrize("user", ["", 'extends = "strict"', 'extends = "service"'])
def test_an_untrusted_project_cannot_start_from_nothing(user):
    policy = policy_of(user, OPEN)
    assert (policy.rules, policy.allows) == (policy_of(user).rules, ())
    assert any('extends = "none"' in line for line in policy.ignored)
    assert missing_safeguards(policy) == missing_safeguards(policy_of(user)) == ()


def test_a_trusted_project_can_and_is_warned_about():
    policy = policy_of("", OPEN, trusted=True)
    assert (policy.rules, len(missing_safeguards(policy))) == ((), 2)


def test_invariant_1_fail_closed_is_not_switched_off_unnoticed():
    [warning] = missing_safeguards(policy_of(OPEN + DENIES))
    assert "cannot understand" in warning
    assert missing_safeguards(policy_of(OPEN + DENIES + ASKS)) == ()


@pytest.mark.parametrize("text", [OPEN + ASKS, 'extends = "none"', 'drop.rules = ["guard-the-gate"]'])
def test_invariant_11_the_gate_guards_itself_or_policy_check_warns(text, tmp_path):
    (tmp_path / "policy.toml").write_text(text)
    arguments = ["policy", "check", "--policy", str(tmp_path / "policy.toml"), "--cwd", str(tmp_path)]
    assert "Warning: An agent is not denied" in CliRunner().invoke(main, arguments).stderr
    assert len(json.loads(CliRunner().invoke(main, [*arguments, "--json"]).stdout)["warnings"]) == 1
