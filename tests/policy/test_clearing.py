import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sayso.model.errors import PolicyError
from sayso.model.opinion import Opinion
from sayso.policy.clearing import KINDS, clears, is_clearable, judged
from sayso.policy.decide import decide
from tests.support.policies import effect, policy_of

CLASSES = ("approve", "deny", "escalate")
BACKEND = '[[judge.backend]]\nkind = "jev"\n'


def unknown(operation="program.unknown", **fields):
    return effect("unknown", operation, "unknown", "unknown", **fields)


def judging(*names, before=""):
    return policy_of(f"{before}\n[judge]\nmay_clear = {list(names or KINDS)}\n{BACKEND}")


def said(winner, *shares, code="answered"):
    return Opinion("judge", code, 1, {}, winner, dict(zip(CLASSES, shares, strict=False)))


def clearable(policy, *effects):
    return is_clearable(policy, decide(policy, effects))


SURE = said("approve", 1.0, 0.0, 0.0)


@pytest.mark.parametrize(
    ("name", "subject"),
    [
        ("unknown-program", unknown()),
        ("unknown-usage", unknown("program.usage")),
        ("unknown-tool", unknown("tool.unknown")),
        ("unread-inline-code", unknown("code.unread", tags=("inline",))),
    ],
)
def test_each_name_covers_its_own_kind_and_no_other(name, subject):
    assert clearable(judging(name), subject, effect())
    assert not clearable(judging(*(other for other in KINDS if other != name)), subject)


@pytest.mark.parametrize(
    "barred",
    [
        *map(unknown, ("shell.syntax", "limit.exceeded", "lookup.failed", "assessor.review")),
        *(effect(tags=(tag,)) for tag in ("downloaded", "decoded", "agent-settings")),
        effect(scope="gate"),
        effect("read", sensitivity="high"),
    ],
)
def test_some_effects_bar_a_judge_even_where_no_rule_is_left_to_object(barred):
    policy = judging(before='extends = "none"\n[[allow]]\nname = "all"\nwhen = { without = "ungranted" }')
    assert clearable(policy, unknown(tags=("ungranted",)))
    assert not clearable(policy, unknown(tags=("ungranted",)), barred)


@pytest.mark.parametrize("subject", [unknown("code.unread"), unknown(tags=("indirect",)), unknown("shell.alias")])
def test_what_the_judge_could_not_read_is_under_no_name(subject):
    assert not clearable(judging(), subject)


@pytest.mark.parametrize("objection", ['verdict = "ask"', 'verdict = "deny"', "weight = 5", "passkey = true"])
@pytest.mark.parametrize("name", ["mine", "unknown-program"])
def test_a_rule_of_the_users_keeps_the_judge_out(name, objection):
    policy = judging(before=f'[[rule]]\nname = "{name}"\nwhen = {{ tool = "frob" }}\n{objection}')
    assert clearable(policy, unknown(tool="other"))
    assert judged(policy, decide(policy, (unknown(tool="frob"),)), [SURE]).verdict != "allow"


def test_a_listed_rule_is_cleared_only_where_no_other_objects():
    adding = effect("execute", "package.add")
    assert clearable(judging("adds-packages"), adding)
    assert not clearable(judging("adds-packages"), effect("execute", "package.add", "system"))
    assert not clearable(judging("adds-packages"), adding, unknown())
    assert not clearable(judging("writes", before='extends = "service"'), effect())


@given(
    st.sampled_from(["deny", "escalate", None]),
    st.tuples(*[st.floats(0, 1)] * 3),
    st.floats(0, 1),
    st.floats(0, 1),
)
def test_invariant_2_a_winning_deny_or_escalate_never_clears_at_any_threshold(winner, weights, probability, margin):
    shares = [weight / (sum(weights) or 1) for weight in weights]
    policy = policy_of(f"[judge]\nprobability = {probability}\nmargin = {margin}\n{BACKEND}")
    asked = decide(policy, (unknown(),))
    assert judged(policy, asked, [said(winner, *shares)]).verdict == "ask"
    # Nor if it wins by the figures, under another name.
    assert judged(policy, asked, [said("approve", *sorted(shares))]).verdict == "ask"


@pytest.mark.parametrize(
    ("opinion", "probability", "expected"),
    [
        (said("approve", 0.65, 0.35, 0.0), 0.65, True),
        (said("approve", math.nextafter(0.65, 0), 0.35, 0.0), 0.65, True),
        (said("approve", 0.57, 0.27, 0.16), 0.57, True),
        (said("approve", 0.6499, 0.2, 0.1501), 0.65, False),
        (said("approve", 0.6, 0.3001, 0.0999), 0.6, False),
        (said("approve", 0.9, 0.1), 0, False),
        (said("approve", 0.9, 0.0, 0.0), 0, False),
        (said("approve", 1.5, -0.5, 0.0), 0, False),
        (said("approve", 1.0, 0.0, math.nan), 0, False),
        (said("approve", 1.0, 0.0, 0.0, code="timed_out"), 0, False),
        (Opinion("judge", "answered", 1, winner="approve"), 0, False),
    ],
)
def test_the_thresholds_are_inclusive_and_only_a_whole_distribution_counts(opinion, probability, expected):
    assert clears(opinion, probability, 0.30) is expected


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (f'may_clear = ["unknown-programs"]\n{BACKEND}', ':2: .*did you mean "unknown-program"'),
        (f'may_clear = ["foreign-code"]\n{BACKEND}', ":2: a judge can never clear"),
        (f'may_clear = ["not-understood"]\n{BACKEND}', ":2: .*choose from unknown-program"),
        (f'may_clear = ["no-wipes"]\n{BACKEND}', ":2: .*nothing lifts a deny"),
        (f"probabilty = 0.7\n{BACKEND}", ':2: .*did you mean "probability"'),
        ('[[judge.backend]]\nkind = "open-ai"', ':3: .*did you mean "openai"'),
        ('[judge.backend]\nkind = "jev"', "double brackets"),
        ('[[judge.backend]]\nkind = "openai"\nmodel = "m"', ':2: .*needs a "url"'),
        ('[[judge.backend]]\nkind = "openai"\nurl = "http://localhost"', ':2: .*needs a "model"'),
        ('[[judge.backend]]\nkind = "rules"', ':2: .*needs a "file"'),
        ('[[judge.backend]]\nkind = "rules"\nfile = "../x.json"', ":4: .*not a bare file name"),
        (f'{BACKEND}url = "https://me:key@judge.example"', ":4: .*keep any key"),
        (f'{BACKEND}url = "https://judge.example/v1?key=hunter2"', ":4: .*may hold a key"),
        (f'{BACKEND}url = "https://judge.example/v1?api-version=1&code=hunter2"', ":4: .*may hold a key"),
        (f'{BACKEND}url = "https://judge.example/ghp_{"a1B2" * 9}/v1"', ":4: .*may hold a key"),
    ],
)
def test_a_faulty_table_is_an_error_at_its_line(text, complaint):
    with pytest.raises(PolicyError, match=complaint):
        policy_of(f"[judge]\n{text}")


def test_an_address_may_name_a_version():
    url = "https://judge.example/v1?api-version=2024-10-21"
    assert policy_of(f'[judge]\n{BACKEND}url = "{url}"').judge.backend[0].url == url
