"""The gate between the model's tool call and the kitchen. This is the part to copy."""

from pathlib import Path
from typing import Any

from sayso import Action, Denied, Gate, InvalidPayload, NotApproved, Outcome, OutcomeUnknown, Request, ToolFailed

from .console import say
from .customer import Approve, Customer, Edit, Reject
from .kitchen import Kitchen
from .menu import SCHEMA, TOOL, Ticket, total_cents


class Counter:
    def __init__(self, gate: Gate, customer: Customer, kitchen: Kitchen, folder: Path) -> None:
        self.gate = gate
        self.customer = customer
        self.kitchen = kitchen
        self.folder = folder
        gate.register(
            TOOL,
            SCHEMA,
            kind="pay",
            reversibility="irreversible",
            derive={"total_cents": total_cents},  # in place of whatever the model claims
            idempotent=True,  # true only because the kitchen honours the key
        )

    def take_order(self, order: dict[str, Any]) -> str:
        """Handle one tool call. Returns what the model is told."""
        try:
            request = self.gate.submit(Action.tool(TOOL, order, cwd=self.folder))
            while request.state == "pending":
                request = self._ask_customer(request)
            outcome = self._execute(request)  # The gate refuses anything that was not approved.
            return f"{outcome.notice or ''} {outcome.result}".strip()  # The notice tells of an edit.
        except (InvalidPayload, Denied, NotApproved, OutcomeUnknown, ToolFailed) as error:
            return str(error)  # These messages are written for the model.

    def _ask_customer(self, request: Request) -> Request:
        # Show the gate's copy of the order, never the model's.
        match self.customer.review(Ticket.of(request.action.args)):
            case Approve():
                return self.gate.approve(request.id, digest=request.digest)
            case Reject(reason):
                return self.gate.reject(request.id, reason)
            case Edit(items):
                try:
                    return self.gate.edit(request.id, {"items": items})  # pending again, with a new total
                except InvalidPayload as error:
                    say("gate", str(error))
                    return request

    def _execute(self, request: Request) -> Outcome:
        try:
            return self.gate.execute(request.id, self.kitchen.place_order)
        except OutcomeUnknown:
            say("gate", "no reply from the kitchen, so the order is sent again under the same key")
            return self.gate.execute(request.id, self.kitchen.place_order)
