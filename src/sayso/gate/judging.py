"""Puts an action before the policy's judge, if it is one that a judge may clear."""

from sayso.gate.assessor import Assessment
from sayso.judges import panel
from sayso.judges.question import Question
from sayso.model.action import command_of
from sayso.model.decision import Decision
from sayso.model.opinion import Opinion, Told
from sayso.model.redact import redact
from sayso.policy.clearing import is_clearable


def opinion_on(assessment: Assessment, decision: Decision, told: Told) -> Opinion | None:
    judging = assessment.policy.judge
    if judging is None or not is_clearable(assessment.policy, decision):
        return None
    return panel.ask(judging, question_about(assessment, told))


def question_about(assessment: Assessment, told: Told) -> Question:
    command = redact(command_of(assessment.action) or assessment.action.name)
    return Question(command=command, intent=told.intent, operator_policy=told.operator_policy)
