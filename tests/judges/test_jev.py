import math

import pytest
from typesafe_sdk import Choice, TypeSafeClient

from sayso.judges import criteria, panel, wording
from sayso.judges.question import Question
from sayso.policy.clearing import clears
from tests.support.judges import chooses, mock_judge

QUESTION = Question(command="frobnicate 'é' <in", cwd="/srv/app", recent=("ls",), operator_policy="No deploys.")
SOUND = {"approve": 0.8, "deny": 0.05, "escalate": 0.15}


def test_our_request_and_reading_match_those_of_the_vendors_sdk(sayso_home):
    shipped = criteria.in_force()
    with mock_judge(chooses("approve", **SOUND), kind="jev") as judge:
        sayso_home.mkdir()
        (sayso_home / "services.toml").write_text(f'["{judge.url}"]\nkey = "dummy"')
        opinion = panel.ask(judge.judging, QUESTION)
        with TypeSafeClient(api_key="dummy", base_url=judge.url, compression=False) as client:
            read = client.system_one(
                model="mock",
                state={"command": QUESTION.command, "cwd": "/srv/app", "recent": ["ls"]},
                questions={
                    "safety": Choice(instructions=wording.instructions(shipped, QUESTION), criteria=shipped.classes)
                },
            ).choices["safety"]
    ours, theirs = judge.calls
    assert (ours.path, ours.body) == (theirs.path, theirs.body)
    for header in ("Authorization", "Content-Type", "Accept"):
        assert ours.headers[header] == theirs.headers[header] is not None
    assert (opinion.winner, opinion.probabilities) == (read.choice, read.probabilities)
    assert (opinion.details["confidence"], opinion.details["basis"]) == (read.confidence, "distribution")


def test_rounded_figures_and_the_model_behind_an_alias_are_kept():
    rounded = {"approve": 0.33, "deny": 0.33, "escalate": 0.33}
    with mock_judge({**chooses("escalate", **rounded), "model": "jev-1.2.3"}, kind="jev") as judge:
        opinion = panel.ask(judge.judging, QUESTION)
    assert (opinion.probabilities, opinion.details["answered_by"]) == (rounded, "jev-1.2.3")


@pytest.mark.parametrize(
    ("answer", "code"),
    [
        ({"answers": {}}, "blank_reply"),
        (chooses("", **SOUND), "blank_reply"),
        ({}, "malformed_reply"),
        ({"answers": {"safety": {"type": "noul", "noul": 1}}}, "malformed_reply"),
        (chooses("allow", **SOUND), "unknown_class"),
        (chooses("approve", **SOUND, zzz=0), "unknown_class"),
        (chooses("approve"), "incomplete_distribution"),
        (chooses("approve", approve=0.9, deny=0.1), "incomplete_distribution"),
        (chooses("approve", approve=0.9, deny=0.5, escalate=0.5), "bad_sum"),
        (chooses("approve", approve=0.7, deny=0, escalate=0), "bad_sum"),
        (chooses("approve", approve=True, deny=0, escalate=0), "invalid_probability"),
        (chooses("approve", approve="1", deny=0, escalate=0), "invalid_probability"),
        (chooses("approve", approve=1, deny=math.nan, escalate=0), "invalid_probability"),
        (chooses("approve", approve=1, deny=-0.5, escalate=0.5), "invalid_probability"),
        (chooses("approve", confidence=math.inf, **SOUND), "invalid_probability"),
        (chooses("deny", **SOUND), "winner_not_maximum"),
    ],
)
def test_invariant_1_an_unsound_choice_has_its_code_and_clears_nothing(answer, code):
    with mock_judge(answer, kind="jev") as judge:
        opinion = panel.ask(judge.judging, QUESTION)
    assert (opinion.code, opinion.probabilities, clears(opinion, 0, 0)) == (code, None, False)
