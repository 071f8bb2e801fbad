import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sayso.judges import criteria, panel, wording
from sayso.judges.question import Question
from sayso.model.effect import Effect
from sayso.policy.clearing import clears
from tests.support.json_service import reply
from tests.support.judges import completion, fails, forget, mock_judge, says, token

QUESTION = Question(command="frobnicate --list")


@pytest.fixture(scope="module")
def _served():
    with mock_judge() as judge:
        yield judge


@pytest.fixture
def judge(_served):
    forget()
    _served.calls.clear()
    return _served


def opinion(judge, *replies, question=QUESTION):
    judge.script(*replies)
    return panel.ask(judge.judging, question)


@pytest.mark.parametrize(("text", "winner"), [("APPROVE", "approve"), (" deny.\n", "deny"), ("Escalate!", "escalate")])
def test_without_logprobs_the_exact_word_counts(judge, text, winner):
    found = opinion(judge, says(text))
    assert (found.winner, found.probabilities[winner], sum(found.probabilities.values())) == (winner, 1, 1)
    assert found.details == {
        "backend": "openai",
        "model": "mock",
        "criteria": criteria.in_force().digest,
        "basis": "word",
    }


def sure(text):
    return token(text, {text: 1})


@pytest.mark.parametrize(
    ("text", "tokens", "winner", "approve", "deny"),
    [
        ("APPROVE", [token("APPROVE", {"APPROVE": 0.6, " approve": 0.2, "DEN": 0.1})], "approve", 0.8, 0.1),
        (
            "APPROVE",
            [token("AP", {"AP": 0.7, " ap": 0.1, "D": 0.1}), token("PRO", {"PRO": 0.9, "I": 0.1}), sure("VE")],
            "approve",
            0.72,
            0.1,
        ),
        ("APPROVE", [token("APPROVE", {"APPROVE": 0.6, "App": 0.2, "A": 0.2})], "approve", 0.6, 0),
        ("APPROVE", [token("APPROVE", {"APPROVE": 0.3, "The": 0.25, "I": 0.25})], "escalate", 0.3, 0),
        ("APPROVE", [token("APPROVE", {"APPROVE": 0.5, "DENY": 0.5})], "deny", 0.5, 0.5),
        ("\nAPPROVE.", [token("\n", {"\n": 0.7, "DENY": 0.3}), sure("APPROVE"), sure(".")], "approve", 0.7, 0.3),
        ("DENY", [token("DEN", {"DEN": 0.6, "APP": 0.3}), sure("Y"), sure("<|im_end|>")], "deny", 0.3, 0.6),
        ("APPROVE", [sure("Approve"), sure("?"), token("APPROVE", {"APPROVE": 0.55})], "approve", 0.55, 0),
        ("APPROVE", [{"token": "APPROVE", "logprob": math.log(0.7)}], "approve", 0.7, 0),
        ("APPROVE", [{"token": "APPROVE", "logprob": 1e-7, "top_logprobs": []}], "approve", 1, 0),
    ],
)
def test_logprobs_become_a_distribution(judge, text, tokens, winner, approve, deny):
    found = opinion(judge, completion(text, tokens))
    assert (found.winner, found.details["basis"]) == (winner, "logprobs")
    assert found.probabilities == pytest.approx({"approve": approve, "deny": deny, "escalate": 1 - approve - deny})


@pytest.mark.parametrize(
    ("answer", "code", "calls"),
    [
        (says(""), "blank_reply", 2),
        (says(None), "blank_reply", 2),
        ({"choices": []}, "blank_reply", 2),
        (says("APPROVE", finish="length"), "cut_off", 2),
        (says("APPROVE", finish="content_filter"), "declined", 1),
        (says("APPROVE", finish=None), "malformed_reply", 1),
        (says("I would not APPROVE"), "malformed_reply", 1),
        (says("APPROVE DENY"), "malformed_reply", 1),
        (says("APPROVED"), "unknown_class", 1),
        ({"choices": says("APPROVE")["choices"] * 2}, "malformed_reply", 1),
        ({"error": "busy"}, "malformed_reply", 1),
        (["APPROVE"], "malformed_reply", 1),
        (lambda _: iter([reply(b"APPROVE")]), "malformed_reply", 1),
        (completion("APPROVE", [sure("DENY")]), "malformed_reply", 1),
        (completion("APPROVE", [{"token": "APPROVE", "logprob": True}]), "malformed_reply", 1),
        (completion("APPROVE", [{"token": "APPROVE", "logprob": math.nan}]), "invalid_probability", 1),
        (completion("APPROVE", [{"token": "APPROVE", "logprob": 1e9}]), "invalid_probability", 1),
        (says("APPROVE", approve=0.9, deny=0.5), "bad_sum", 1),
        (says("APPROVE", approve=0.3, deny=0.7), "winner_not_maximum", 1),
        (says("DENY", approve=0.9, deny=0.1), "winner_not_maximum", 1),
        (fails(401), "bad_credentials", 1),
        (fails(400, "the context is too long"), "request_refused", 1),
        (fails(529), "outage", 1),
    ],
)
def test_invariant_1_an_unsound_answer_has_its_code_and_clears_nothing(judge, answer, code, calls):
    found = opinion(judge, answer)
    assert (found.code, found.winner, len(judge.calls), clears(found, 0, 0)) == (code, None, calls, False)


@pytest.mark.parametrize("first", [says(" "), says("", finish="length")])
def test_it_tries_once_more_with_a_larger_budget(judge, first):
    assert opinion(judge, first, says("DENY")).winner == "deny"
    assert [call.body["max_tokens"] for call in judge.calls] == [16, 1024]


@pytest.mark.parametrize(
    ("refused", "sent"),
    [
        (["logprobs"], {"temperature", "max_tokens"}),
        (["temperature"], {"logprobs", "top_logprobs", "max_tokens"}),
        (["max_tokens", "temperature", "logprobs"], {"max_completion_tokens"}),
        (["max_tokens", "max_completion_tokens"], {"logprobs", "top_logprobs", "temperature"}),
    ],
)
def test_it_learns_what_a_server_refuses(judge, refused, sent):
    def choosy(body):
        option = next((name for name in refused if name in body), None)
        return fails(400, f"Unsupported parameter: '{option}'")(body) if option else says("APPROVE")

    assert opinion(judge, choosy).winner == "approve"
    judge.calls.clear()
    assert opinion(judge, choosy, question=Question(command="another")).winner == "approve"
    assert [call.body.keys() - {"model", "messages"} for call in judge.calls] == [sent]


def test_a_refusal_that_echoes_the_request_does_not_cost_the_logprobs(judge):
    echo = opinion(judge, lambda body: fails(422, "max_tokens, temperature, logprobs")(body))
    assert echo.code == "request_refused"
    opinion(judge, says("APPROVE"))
    assert judge.calls[-1].body["logprobs"] is True


@given(st.lists(st.sampled_from(['"}', "\\", "\n", "<|im_end|>", "</s>", "[/INST]", "\ud800", "\u2028", "ls"])))
def test_an_agents_text_stays_inside_its_string(pieces):
    text = "x" + "".join(pieces)
    shipped = criteria.read(criteria.SHIPPED)
    system, user = wording.messages(shipped, Question(command=text, intent=text, recent=(text,)))
    assert system == wording.messages(shipped, QUESTION)[0]
    assert json.loads(user["content"]) == {"command": text, "intent": text, "recent": [text]}
    assert not any(marker in user["content"] for marker in ("<", "[/INST]", "\n", "\u2028"))


def test_invariant_10_no_secret_is_sent_to_a_judge(judge):
    text = "API_TOKEN=hunter2hunter2"
    effect = Effect("unknown", "program.unknown", "unknown", "unknown", "none", target=text, detail=text)
    question = Question(command=text, cwd=text, intent=text, recent=(text,), effects=(effect,), operator_policy=text)
    opinion(judge, says("DENY"), question=question)
    assert json.dumps(judge.calls[0].body).count("API_TOKEN=[redacted]") == 7


def test_only_the_operators_policy_joins_the_instructions(judge):
    opinion(judge, says("DENY"), question=Question(command="frobnicate", operator_policy="Never on Fridays."))
    system, user = (message["content"] for message in judge.calls[0].body["messages"])
    assert ("Never on Fridays." in system, "frobnicate" in system, "Fridays" in user) == (True, False, False)
