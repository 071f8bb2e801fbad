"""Whose approvals count, where a rule names approvers, wants several, or wants a passkey."""

from msgspec.structs import replace

from sayso.consent.records import Approval, Record
from sayso.identity.principals import person_named
from sayso.model.decision import Need, needs_of
from sayso.model.errors import ApproverRequired, PasskeyRequired


def unmet(record: Record) -> list[Need]:
    """The demands that the approvals so far fall short of."""
    return [
        need
        for need in needs_of(record.request.decision)
        if sum(_counts(approval, need) for approval in record.approvals) < need.approvals
    ]


def with_approval(record: Record, by: str, *, passkey: bool) -> Record:
    """Raises if the approval would count for nothing. A person who approves twice counts once."""
    approval = Approval(by, passkey or Approval(by, True) in record.approvals)
    needs = needs_of(record.request.decision)
    if needs and not any(_counts(approval, need) for need in needs):
        if signed := [need for need in needs if _counts(Approval(by, True), need)]:
            message = f"the rule {signed[0].rule} wants a passkey; approve it in the console"
            raise PasskeyRequired(message, record.request)
        message = f"the rule {needs[0].rule} needs {in_words(needs[0])}"
        cure = "" if person_named(by) else ", so sign in to the console (`sayso serve`) to approve it"
        raise ApproverRequired(message + cure, record.request)
    return replace(record, approvals=(*(other for other in record.approvals if other.by != by), approval))


def in_words(need: Need) -> str:
    """Such as `2 approvals from among ada, grace, each with a passkey`."""
    several = need.approvals > 1
    who = f"from {'among ' * (len(need.approvers) > 1)}{', '.join(need.approvers)}" if need.approvers else None
    how = f", {'each ' * several}with a passkey" if need.passkey else ""
    if several:
        return f"{need.approvals} approvals {who or 'from different people'}{how}"
    return f"an approval {who or 'from a named person'}{how}"


def _counts(approval: Approval, need: Need) -> bool:
    # The machine's owner has no name, and could be the same person again.
    name = person_named(approval.by)
    return (
        name is not None and (not need.approvers or name in need.approvers) and (approval.passkey or not need.passkey)
    )
