"""Understands an action on another machine, from what that machine says of itself and from nothing on this one."""

from sayso.effects.memory import Memory
from sayso.gate.assessor import Assessment
from sayso.model.action import Action
from sayso.model.declaration import Declaration
from sayso.model.sighting import Sighting
from sayso.policy.compiled import Policy


class Hearsay:
    """Safe across threads. `policy` is always the text of a policy file, and an empty one is the default preset."""

    def assess(
        self,
        action: Action,
        sighting: Sighting,
        policy: str,
        earlier: Memory | None = None,
        declaration: Declaration | None = None,
    ) -> Assessment:
        """`earlier` is what the server remembers of the session. The action comes back as given, `cwd` and all."""
        from msgspec.structs import replace

        from sayso.gate.assessor import Assessor

        assessment = Assessor(None, "/nonexistent").assess(action, earlier, None, None, declaration)
        policy_ = self.policy_of(policy)
        return replace(assessment, action=action, policy=policy_)

    def policy_of(self, policy: str) -> Policy:
        """The policy for a caller with no world. Raises `PolicyError`, as `policy:LINE: cause`, if it is faulty."""
        from sayso.policy.layer import parse
        from sayso.policy.merge import merge

        return merge(parse(policy.encode(), "policy"))
