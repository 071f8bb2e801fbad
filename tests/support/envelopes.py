"""A routine envelope, and a policy under which it passes."""

from sayso import Action

BINDINGS = """
extends = "service"

[destination."chat://ops"]
revision = "r1"
scopes = ["post"]
participants = ["*@corp.example"]

[destination."chat://partner"]
outside = true
revision = "*"
classes = ["internal", "regulated"]

[destination."bank://refunds"]
revision = "*"

[caller.Agent]
scopes = ["post"]
"""
POLICY = BINDINGS + '[[allow]]\nname = "reports"\nwhen = { operation = "report.deliver" }\n'
ROUTINE = {
    "operation": "report.deliver",
    "effect_id": "monday",
    "request_digest": "sha256:" + "a" * 64,
    "destination": "chat://ops",
    "data_classes": ["internal"],
    "requested_scopes": ["post"],
    "granted_scopes": ["post"],
    "provider_revision": "r1",
    "provenance": "adapter_derived",
}
REFUND = ROUTINE | {"operation": "refund", "kind": "pay", "destination": "bank://refunds", "currency": "USD"}


def report(**changes):
    return Action.envelope(**ROUTINE | changes)


def refund(amount, effect_id="refund", **changes):
    return Action.envelope(**REFUND | {"amount": amount, "effect_id": effect_id} | changes)


def objections(decision):
    return {reason.rule for reason in decision.reasons if reason.code in ("ASK_RULE", "DENY_RULE")}
