"""Marks the effects whose artifact custody has verified. Nothing else sets that mark."""

from msgspec.structs import replace

from sayso.model.effect import Effect
from sayso.policy.compiled import Policy
from sayso.store.seam import Transaction


def is_at_stake(policy: Policy, effects: tuple[Effect, ...]) -> bool:
    """Whether the store could say anything that bears on the decision."""
    return policy.definitions.needs_artifacts and any(effect.artifact for effect in effects)


def marked(tx: Transaction, tenant: str, policy: Policy, effects: tuple[Effect, ...]) -> tuple[Effect, ...]:
    if not is_at_stake(policy, effects):
        return effects
    from sayso.custody.items import is_verified  # Most hooks have no use for custody.

    return tuple(
        replace(effect, verified=is_verified(tx, tenant, effect.artifact)) if effect.artifact else effect
        for effect in effects
    )
