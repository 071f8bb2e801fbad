import pytest

from sayso.model.errors import PolicyError
from tests.support.policies import effect, policy_of, verdict

PUSH = effect("publish", "git.push", "remote", trust="trusted")
RUN = effect("execute", "project.test")
LOSS = effect("delete", "file.delete", reversibility="irreversible")
LIGHTER = '[[rule]]\nname = "irreversible"\nwhen = { reversibility = "irreversible" }\nweight = 1'


@pytest.mark.parametrize(
    ("preset", "expected"), [("coding", ["allow", "allow"]), ("strict", ["allow", "ask"]), ("service", ["ask", "ask"])]
)
def test_presets(preset, expected):
    policy = policy_of(f'extends = "{preset}"')
    assert [verdict(policy, one) for one in (effect(), RUN)] == expected
    assert verdict(policy, effect("delete", tags=("wipe",))) == "deny"


@pytest.mark.parametrize(
    ("text", "mention"),
    [
        (LIGHTER, 'replacing rule "irreversible"'),
        ("threshold = 90", "threshold = 90"),
        ('drop.rules = ["irreversible"]', 'dropping rule "irreversible"'),
        ('[[rule]]\nname = "calm"\nwhen = {}\nweight = -50', 'negative weight of rule "calm"'),
        ('[[allow]]\nname = "tidy"\nwhen = {}\naccepts = ["irreversible"]', '"accepts": ["irreversible"]'),
    ],
)
def test_only_a_trusted_layer_loosens(text, mention):
    assert verdict(policy_of(text), LOSS) == "allow"
    assert verdict(policy_of("", text, trusted=True), LOSS) == "allow"
    untrusted = policy_of("", text)
    assert verdict(untrusted, LOSS) == "ask"
    assert mention in untrusted.ignored[0]


def test_an_inherited_accepts_does_not_reach_an_untrusted_rule():
    project = '[[rule]]\nname = "posts-to-others"\nwhen = { kind = "publish" }\nverdict = "ask"'
    assert verdict(policy_of(), PUSH) == "allow"
    assert verdict(policy_of("", project), PUSH) == "ask"


def test_an_untrusted_copy_of_a_rule_does_not_count_twice():
    assert policy_of(LIGHTER, LIGHTER).digest == policy_of(LIGHTER).digest


def test_dropping():
    assert verdict(policy_of('drop.allows = ["plain-push"]'), PUSH) == "ask"
    assert verdict(policy_of('drop.rules = ["posts-to-others"]'), PUSH) == "allow"


DEFINES = """
[define]
production = ["blue"]
protected_branches = ["next"]
secret_files = ["*.vault"]
trusted_hosts = ["cdn.example"]
[program.deploy]
kind = "read"
[tool.ship]
since = 2030-01-31
"""


def test_trusted_definitions_replace_per_key():
    found = policy_of('define.production = ["green"]\n[program.lint]', DEFINES, trusted=True).definitions
    assert (found.production, found.trusted_hosts) == (("blue",), ("cdn.example",))
    assert found.programs == {"lint": {}, "deploy": {"kind": "read"}}
    assert found.tools == {"ship": {"since": "2030-01-31"}}
    assert "main" in policy_of('define.production = ["green"]').definitions.protected_branches


def test_untrusted_definitions_only_add_caution():
    policy = policy_of('define.production = ["green"]', DEFINES)
    found = policy.definitions
    assert (found.production, found.secret_files) == (("green", "blue"), ("*.vault",))
    assert {"main", "next"} <= set(found.protected_branches)
    assert (found.trusted_hosts, found.programs, found.tools) == ((), {}, {})
    for mention in ("cdn.example", 'program "deploy"', 'tool "ship"', '"green" out of production'):
        assert any(mention in line for line in policy.ignored)


def test_a_project_cannot_relabel_its_way_round_a_deny():
    user = '[[rule]]\nname = "offline"\nwhen = { scope = "remote" }\nverdict = "deny"'
    policy = policy_of(user, 'define.production = ["*"]')
    assert "*" not in policy.definitions.production
    assert '"*" in production, which could get round rule "offline"' in policy.ignored


@pytest.mark.parametrize("trusted", [False, True])
def test_a_projects_preset_tightens(trusted):
    assert verdict(policy_of("", 'extends = "strict"', trusted), RUN) == "ask"
    policy = policy_of('[[allow]]\nname = "mine"\nwhen = { kind = "execute" }', 'extends = "service"', trusted)
    assert (verdict(policy, effect()), verdict(policy, RUN)) == ("ask", "allow")


@pytest.mark.parametrize("user", ['extends = "strict"', 'extends = "service"\ndrop.rules = ["posts-to-others"]'])
def test_a_projects_preset_loosens_only_when_trusted(user):
    untrusted = policy_of(user, 'extends = "coding"')
    assert verdict(untrusted, RUN) == "ask"
    assert "extends" in untrusted.ignored[0]
    assert verdict(policy_of(user, 'extends = "coding"', trusted=True), RUN) == "allow"


def test_invariant_3_deny_is_final_when_loading():
    with pytest.raises(PolicyError, match=r"policy.toml:4: .*nothing lifts a deny"):
        policy_of('[[allow]]\nname = "x"\nwhen = {}\naccepts = ["no-wipes"]')
    with pytest.raises(PolicyError, match=r'policy.toml:1: the inherited allow "plain-push".*drop that allow'):
        policy_of('[[rule]]\nname = "posts-to-others"\nwhen = { kind = "publish" }\nverdict = "deny"')
