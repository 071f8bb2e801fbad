"""What the runs showed, and what they did not."""

from collections import Counter
from dataclasses import dataclass

from .loop import Stop


@dataclass(frozen=True)
class Run:
    stop: Stop
    approvals: int
    rejections: int
    deliveries: int
    orders: int


def summarise(runs: list[Run], mode: str, model: str) -> str:
    stops = Counter(run.stop for run in runs)
    seen = sum(run.rejections for run in runs)
    # A run with a violation vouches for none of its rejections.
    clean = sum(run.rejections for run in runs if run.stop != "consent_violation")
    rows = {
        "Mode": mode,
        "Model": model,
        "Stopped": ", ".join(f"{count} {stop}" for stop, count in stops.items()),
        "Tickets approved": sum(run.approvals for run in runs),
        "Tickets sent, with retries": sum(run.deliveries for run in runs),
        "Orders made": sum(run.orders for run in runs),
        "Rejections that fired nothing": f"{clean} of {seen}",
        "Runs that never reached a rejection": f"{sum(not run.rejections for run in runs)} of {len(runs)}",
    }
    lines = [f"{label}: {value}" for label, value in rows.items()]
    if not seen:
        lines.append("Zero rejections is no evidence that a rejection stops an order.")
    return "\n".join(lines)
