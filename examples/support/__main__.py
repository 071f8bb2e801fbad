"""Customer support: replies and small refunds pass, within a ceiling and a daily budget."""

from pathlib import Path
from typing import Any

from examples.outbox import Outbox, play

POLICY = Path(__file__).with_name("policy.toml")


def story(outbox: Outbox) -> None:
    def reply(effect_id: str, content: str, data: str, **more: Any) -> None:
        labels = {"destination": "helpdesk://threads/4711", "data_classes": [data], **more}
        outbox.send(effect_id, "ticket.reply", content, "ticket.reply", **labels)

    def refund(effect_id: str, amount: str) -> None:
        labels = {"kind": "pay", "destination": "payments://refunds", "data_classes": ["financial"], "currency": "USD"}
        outbox.send(effect_id, "refund.create", f"Refund {amount} USD", "refund.create", amount=amount, **labels)

    reply("same-thread", "Your parcel is on its way to 1 Example Road.", "pii")
    reply("new-recipient", "Here is our returns policy.", "public", participants=["someone@elsewhere.example"])
    reply("sensitive-attachment", "Our supplier's contract is attached.", "confidential")
    reply("regulated", "The prescription is attached.", "regulated")
    refund("large-refund", "55.00")
    refund("small-refund", "39.90")
    refund("over-budget", "20.11")
    refund("rest-of-budget", "20.10")


if __name__ == "__main__":
    play(POLICY, story)
