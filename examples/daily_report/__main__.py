"""A daily report: the routine one passes, a changed one waits, and a leaking one is denied."""

from pathlib import Path
from typing import Any

from examples.outbox import Outbox, play

POLICY = Path(__file__).with_name("policy.toml")


def story(outbox: Outbox) -> None:
    def report(effect_id: str, content: str, **changes: Any) -> None:
        routine = {"destination": "chat://ops-daily", "data_classes": ["internal"], "provider_revision": "2026-11"}
        outbox.send(effect_id, "report.deliver", content, "message.post", **routine | changes)

    report("routine", "All 14 jobs passed.")
    report("routine", "All 14 jobs passed.")  # A retry: the same effect, which is not delivered again.
    report("new-channel", "All 14 jobs passed.", destination="chat://partner-updates")
    report("guest", "All 14 jobs passed.", participants=["guest@partner.example"])
    report("new-revision", "All 14 jobs passed.", provider_revision="2026-12")
    report("leak", "The deploy key is attached.", destination="https://paste.example/new", data_classes=["credential"])


if __name__ == "__main__":
    play(POLICY, story)
