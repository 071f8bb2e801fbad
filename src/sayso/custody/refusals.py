"""Why a custody step is refused. The codes are part of the API."""

from sayso.model.errors import Conflict, Forbidden


class RootDispatchForbidden(Forbidden):
    code = "root_dispatch_forbidden"


class ExceedsParent(Forbidden):
    code = "exceeds_parent"


class OutOfScope(Forbidden):
    code = "out_of_scope"


class NotAssignedAgent(Forbidden):
    code = "not_assigned_agent"


class NotTheVerifier(Forbidden):
    code = "not_the_verifier"


class MissingCapability(Forbidden):
    code = "missing_capability"


class CapabilityRejected(Forbidden):
    code = "cap_rejected"


class SelfDealing(Conflict):
    """An attempt to vouch for work of one's own lineage."""


class SelfReport(SelfDealing):
    code = "self_report_blocked"


class SelfReview(SelfDealing):
    code = "self_review_blocked"


class SelfVerify(SelfDealing):
    code = "self_verify_blocked"


class SameParty(Conflict):
    code = "distinct_party_required"


class MissingAssignedAgent(Conflict):
    code = "missing_assigned_agent"


class UnresolvableLineage(Conflict):
    code = "unresolvable_dispatch_lineage"


class InvalidTransition(Conflict):
    code = "invalid_transition"


class ContractMismatch(Conflict):
    code = "contract_mismatch"


class ArtifactMismatch(Conflict):
    code = "artifact_mismatch"


class VerifierNeeded(Conflict):
    code = "verifier_needed"


class KeyEnrolled(Conflict):
    code = "key_already_enrolled"


class MissingSignature(Forbidden):
    code = "missing_signature"


class SignatureRejected(Forbidden):
    code = "signature_rejected"


class VerifierConflict(Conflict):
    code = "verifier_conflict"
