"""Checks a series of actions as if the allowed ones had run. Nothing runs, and nothing is recorded."""

from collections import deque

from sayso.effects.memory import Memory
from sayso.gate.core import GateCore
from sayso.ledger.scrub import Scrubber
from sayso.model.action import Action
from sayso.model.decision import Decision

_CALLS_KEPT = 8


class Rehearsal:
    def __init__(self, core: GateCore) -> None:
        self._core = core
        self._sessions: dict[str, tuple[Memory, str]] = {}
        self._calls: dict[str, deque[str]] = {}

    def check(self, action: Action) -> Decision:
        if action.session is None:
            return self._core.check(action)
        memory, began = self._sessions.get(action.session) or (Memory(), None)
        assessment = self._core.consulted(self._core.assessor.assess(action, memory, began), ask_judge=False)
        if assessment.policy.judge is not None:
            calls = self._calls.setdefault(action.session, deque(maxlen=_CALLS_KEPT))
            assessment = self._core.with_judge(assessment, rehearsed=calls)
            calls.append(Scrubber(action).summary)
        decision = self._core.decide(assessment)
        if decision.verdict == "allow":
            memory.absorb(assessment.memory)
        self._sessions[action.session] = memory, assessment.began
        return decision
