import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sayso.policy.advice import what_would_clear
from sayso.policy.decide import decide
from tests.support.policies import documents, effect, effects, policy_of, verdict


def advice(policy, *action):
    return "\n".join(what_would_clear(decide(policy, action)))


def suggested(policy, *action):
    return advice(policy, *action).partition(":\n\n")[2]


def test_an_allow_needs_no_advice():
    assert advice(policy_of(), effect()) == ""


def test_a_deny_names_its_rule_and_suggests_no_allow():
    text = advice(policy_of(), effect(scope="home"), effect("delete", tags=("wipe",)))
    assert "no-wipes" in text
    assert "[[allow]]" not in text


@given(documents(), st.lists(effects, min_size=1, max_size=3))
def test_the_suggestion_clears_exactly_an_ask(document, action):
    before = verdict(policy_of(document), *action)
    entries = tomllib.loads(suggested(policy_of(document), *action)).get("allow", [])
    assert bool(entries) == (before == "ask")
    after = verdict(policy_of(document | {"allow": document["allow"] + entries}), *action)
    assert after == ("deny" if before == "deny" else "allow")


@pytest.mark.parametrize("target", ["/srv/*", '/a"}\n[[allow]]\nwhen={}', "~/x", "/a\\b\u202e\x7f", "/[ab]?"])
def test_a_target_stays_text(target):
    asked = effect(scope="system", target=target)
    text = suggested(policy_of(), asked)
    assert all(line.isprintable() for line in text.split("\n"))
    assert verdict(policy_of(text), asked) == "allow"
    for other in ("/srv/a", "/ab"):
        assert verdict(policy_of(text), effect(scope="system", target=other)) == "ask"


@pytest.mark.parametrize(
    "asked",
    [
        effect("unknown", "shell.unparsed", "unknown", span=(0, 1)),
        effect("delete", "file.delete", "unknown"),
        effect("send", "http.post", "remote", target="https://me:hunter2@api.example/"),
        effect("send", "http.post", "remote", target="https://api.example/?key=hunter2"),
        effect(scope="system", target="/\udcff"),
    ],
)
def test_no_entry_that_is_too_broad_or_holds_a_secret(asked):
    assert advice(policy_of(), asked).startswith("A person can approve it.")
    assert suggested(policy_of(), asked) == ""


def test_an_unknown_tool_is_allowed_by_name():
    def call(name):
        return effect("unknown", "tool.call", "unknown", tool=name)

    policy = policy_of(suggested(policy_of(), call("ship")))
    assert (verdict(policy, call("ship")), verdict(policy, call("refund"))) == ("allow", "ask")


def test_a_renamed_project_rule_cannot_be_accepted():
    policy = policy_of("", '[[rule]]\nname = "writes"\nwhen = {}\nverdict = "ask"')
    assert advice(policy, effect()).endswith("until you trust that file.")
