"""Judges a session's past calls on today's disk, and tells which verdicts rest on that disk."""

import os
import time
from functools import lru_cache

from msgspec import Struct

from sayso.adapters.transcripts.calls import Call
from sayso.effects.memory import CAUTIONARY, Memory
from sayso.effects.understand import Reader
from sayso.effects.world.budget import Budget
from sayso.effects.world.disk import Disk
from sayso.effects.world.places import Machine, Places
from sayso.effects.world.unseen import Blind
from sayso.gate.assessor import Assessor, catalogue_of
from sayso.gate.explain import objections
from sayso.model.decision import Decision
from sayso.model.definitions import LOCAL_CALLER
from sayso.model.effect import Effect
from sayso.policy.compiled import Policy
from sayso.policy.decide import decide


class Judged(Struct, frozen=True):
    """A verdict that is not `sure` rests on files, or a folder, that may have changed since."""

    decision: Decision
    sure: bool


class Hindsight:
    """Each call is understood twice: on today's disk, and with no look at any file. A pass is sure if both pass.

    It uses the assessor and the policy alone, so no store is opened and no outside assessor is asked.
    """

    def __init__(self, assessor: Assessor, began: str) -> None:
        self._assessor = assessor
        self._began = os.path.realpath(began)
        self._workspace = assessor.machine.workspace_at(self._began)
        self._memory = Memory()
        self._blind_memory = Memory()

    def judge(self, call: Call) -> Judged:
        assert call.action.cwd is not None
        cwd = os.path.realpath(call.action.cwd)
        memories, blind_memories = [self._memory], [self._blind_memory]
        if call.created:
            for memory in (self._memory, self._blind_memory):
                memory.note("created", os.path.realpath(os.path.join(cwd, call.created)), "file")
        effects: list[Effect] = []
        blind_effects: list[Effect] = []
        for step in call.steps or (call.action,):
            assessment = self._assessor.assess(step, memories[-1], self._began)
            policy = assessment.policy
            effects += assessment.effects
            memories.append(assessment.memory)
            unseen = Disk(Memory(earlier=blind_memories[-1]), Budget(), Blind(cwd, self._began))
            reader = _reader_for(self._assessor.machine, self._workspace, policy)
            blind_effects += reader.effects_of(step, cwd, unseen, None, LOCAL_CALLER)
            blind_memories.append(unseen.memory)
        _remember(self._memory, memories[1:], call)
        _remember(self._blind_memory, blind_memories[1:], call)
        lapsed = policy.expired(time.time())
        decision = decide(policy, tuple(effects), lapsed)
        is_gone = not (os.path.isdir(cwd) and os.path.isdir(self._began))
        blind = decide(policy, tuple(blind_effects), lapsed)
        if decision.verdict == "allow":
            return Judged(decision, blind.verdict == "allow" and not is_gone)
        # Without files nearly any call may ask, so a sure objection is one that is raised on the same grounds.
        grounds = {_grounds(effect) for effect, _ in objections(blind)}
        gravest = [effect for effect, ruling in objections(decision) if ruling.verdict == decision.verdict]
        return Judged(decision, any(_grounds(effect) in grounds and not _is_of_today(effect) for effect in gravest))


@lru_cache(64)
def _reader_for(machine: Machine, workspace: str | None, policy: Policy) -> Reader:
    places = Places(machine, workspace, policy.definitions.policy_files)
    return Reader(places, policy.definitions, catalogue_of(policy))


def _remember(session: Memory, steps: list[Memory], call: Call) -> None:
    """The session goes on from what happened, whatever Sayso would have said."""
    for step in steps:
        if call.outcome == "ran":
            session.absorb(step)
        elif call.outcome not in ("refused", "blocked"):
            session.absorb(Memory([fact for fact in step.news() if fact[0] in CAUTIONARY], earlier=session))


def _grounds(effect: Effect) -> tuple[str, str]:
    return effect.operation, effect.scope


def _is_of_today(effect: Effect) -> bool:
    """Whether the objection is to what the workspace holds now, or to a file that cannot be looked at now."""
    if effect.kind in ("write", "delete") and effect.scope == "workspace":
        loses_files = effect.reversibility in ("irreversible", "unknown") or "tree" in effect.tags
        return loses_files and effect.sensitivity != "high" and set(effect.tags) <= {"tree"}
    return effect.operation in ("lookup.failed", "code.unread") and effect.tool != "PowerShell"
