"""Why something cannot be done to a request."""

from sayso.consent.comparing import with_edit_notice
from sayso.consent.records import CLOSED, Record
from sayso.model.decision import Decision
from sayso.model.errors import Denied, NotApproved, OwnRequest, RequestError, Stale
from sayso.model.request import Request


def refusal(request: Request) -> RequestError:
    """Why a request may not run, in words for the agent."""
    what = f"{request.action.name} (request {request.id})"
    reason = f": {request.reason}" if request.reason else ""
    if request.state == "denied":
        return Denied(with_edit_notice(f"{what} is denied by the policy{reason}", request), request)
    if request.state == "pending":
        again = f" again, because {request.reason}" if request.reason else ""
        why = f"waits for a person{again}; the console or `sayso queue` shows it"
    else:
        ended = {"rejected": "was rejected by a person", "cancelled": "was cancelled", "expired": "has expired"}
        why = ended.get(request.state, "has had its one run") + reason
    return NotApproved(with_edit_notice(f"{what} {why}", request), request)


def denial(decision: Decision) -> str:
    return "; ".join(f"{reason.message} ({reason.rule})" for reason in decision.reasons if reason.code == "DENY_RULE")


def check_reviewer(record: Record, by: str) -> None:
    if not by or by == record.terms.requester:
        raise OwnRequest("nobody may answer their own request, or one without saying who they are", record.request)


def check_editable(record: Record, by: str, digest: str | None) -> None:
    request = record.request
    check_reviewer(record, by)
    if request.state in CLOSED:
        raise refusal(request)
    if request.state not in ("pending", "approved"):
        raise Stale(f"request {request.id} can no longer be edited: its state is {request.state}", request)
    if digest not in (None, request.digest):
        raise Stale(f"request {request.id} has changed since it was shown; look at it again", request)
