"""Asks an outside assessor, which gets labels only and can only tighten."""

from sayso.model.action import Action
from sayso.model.effect import Effect
from sayso.model.opinion import Opinion
from sayso.policy.compiled import Policy


def consult(policy: Policy, action: Action, effects: tuple[Effect, ...]) -> tuple[Opinion, tuple[Effect, ...]] | None:
    """None if it was not asked. The effects are its objections: `assessor.block` or `assessor.review`."""
    raise NotImplementedError
