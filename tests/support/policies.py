"""Small builders, generators and a naive evaluator for policy tests."""

import json
from fnmatch import fnmatchcase
from typing import get_args

from hypothesis import strategies as st

from sayso.model.effect import Effect, Kind, Reversibility, Scope, Sensitivity
from sayso.policy.decide import decide
from sayso.policy.layer import parse, preset_chain
from sayso.policy.merge import merge


def effect(kind="write", operation="file.write", scope="workspace", reversibility="reversible", **fields):
    return Effect(kind, operation, scope, reversibility, fields.pop("sensitivity", "none"), **fields)


def layer(content, path="policy.toml"):
    """From TOML text, or from a dict by way of JSON."""
    return parse((content if isinstance(content, str) else json.dumps(content)).encode(), path)


def policy_of(user="", project=None, trusted=False):
    return merge(layer(user), None if project is None else layer(project, "sayso.toml"), trusted=trusted)


def verdict(policy, *effects, lapsed=()):
    return decide(policy, effects, frozenset(lapsed)).verdict


def alone(document):
    """A policy with these entries and none of a preset's."""
    inherited = [rule.name for rule in preset_chain("service")[0].document.rule]
    return policy_of({**document, "extends": "service", "drop": {"rules": inherited}})


def reference_matches(when, subject):
    for field, wanted in when.items():
        wanted = [wanted] if isinstance(wanted, str) else wanted
        value = getattr(subject, field)
        if field in ("operation", "target", "tool"):
            matched = value is not None and any(fnmatchcase(value, pattern) for pattern in wanted)
        elif field in ("data", "tags"):
            matched = any(item in wanted for item in value)
        else:
            matched = value in wanted
        if not matched:
            return False
    return True


def reference_ruling(document, subject, lapsed=()):
    """The decision procedure, step by step: (verdict, score, the rules that count, the allows that cover it)."""
    allows = [a for a in document["allow"] if a["name"] not in lapsed and reference_matches(a["when"], subject)]
    rules = [rule for rule in document["rule"] if reference_matches(rule["when"], subject)]
    denied = any(rule.get("verdict") == "deny" for rule in rules)
    rules = [rule for rule in rules if not any(rule["name"] in allow["accepts"] for allow in allows)]
    score = min(100, max(0, sum(rule["weight"] for rule in rules)))
    if denied:
        outcome = "deny"
    elif any(rule.get("verdict") == "ask" for rule in rules) or score >= document["threshold"] or not allows:
        outcome = "ask"
    else:
        outcome = "allow"
    return outcome, score, {rule["name"] for rule in rules}, {allow["name"] for allow in allows}


# Few values for each field, so that generated entries often match generated effects.
_VALUES = {
    "kind": get_args(Kind)[:3],
    "operation": ("file.write", "file.delete", "git.push", "git.push.force"),
    "scope": get_args(Scope)[1:2] + get_args(Scope)[4:6],
    "reversibility": get_args(Reversibility)[::2],
    "sensitivity": get_args(Sensitivity),
    "target": ("/a/b.txt", "/a/c/d.py", "/a", "host.example", "a\nb", "[a]"),
    "tool": ("Write", "mcp__db__query"),
    "trust": ("trusted", "untrusted"),
    "data": ("personal", "secret"),
    "tags": ("tree", "protected"),
}
_GLOBS = {
    "operation": ("*", "file.*", "git.push*", "*.force", "*.p?sh", "[fg]i*"),
    "target": ("*", "/a/*", "*.py", "/a/*/d.py", "*/c/*", "*/[bc].txt", "*.example", "[[]a]", "[a]", "a?b", "*[!]]"),
    "tool": ("*", "mcp__*"),
}


def _field(name):
    values = st.sampled_from(_VALUES[name] + _GLOBS.get(name, ()))
    return values | st.lists(values, min_size=1, max_size=3)


_FIELDS = {name: _field(name) for name in _VALUES}
whens = st.lists(st.sampled_from(list(_VALUES)), max_size=2).flatmap(
    lambda names: st.fixed_dictionaries({name: _FIELDS[name] for name in names})
)
effects = st.builds(
    Effect,
    **{name: st.sampled_from(_VALUES[name]) for name in ("kind", "operation", "scope", "reversibility", "sensitivity")},
    **{name: st.sampled_from((None, *_VALUES[name])) for name in ("target", "tool", "trust")},
    **{name: st.lists(st.sampled_from(_VALUES[name]), max_size=2).map(tuple) for name in ("data", "tags")},
)
actions = st.lists(effects, min_size=1, max_size=4).map(tuple)


@st.composite
def documents(draw):
    """Two of these share their entries' names, so that layers collide."""
    rules = []
    for number in range(draw(st.integers(0, 5))):
        forced = draw(st.sampled_from((None, None, None, None, "ask", "deny")))
        weight = draw(st.sampled_from((0, 10, 25, 50, 100) if forced else (-40, -10, 0, 10, 25, 50, 100)))
        rules.append({"name": f"r{number}", "when": draw(whens), "weight": weight, "verdict": forced})
    acceptable = [rule["name"] for rule in rules if rule["verdict"] != "deny" and rule["weight"] >= 0]
    allows = [
        {"name": f"a{number}", "when": draw(whens), "accepts": [name for name in acceptable if draw(st.booleans())]}
        for number in range(draw(st.integers(0, 3)))
    ]
    return {"threshold": draw(st.sampled_from((1, 25, 50, 100))), "rule": rules, "allow": allows}
