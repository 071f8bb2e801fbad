"""Incident response: an agent may look, and restart one canary an hour."""

from pathlib import Path

from examples.outbox import Outbox, play

POLICY = Path(__file__).with_name("policy.toml")


def story(outbox: Outbox) -> None:
    def cluster(effect_id: str, kind: str, verb: str, workload: str) -> None:
        labels = {"kind": kind, "destination": f"k8s://prod/{workload}", "data_classes": ["internal"]}
        outbox.send(effect_id, f"k8s.{verb}", f"{verb} {workload}", f"pods.{verb}", **labels)

    cluster("diagnostics", "read", "diagnose", "checkout/api")
    cluster("canary-restart", "execute", "restart", "checkout/canary")
    cluster("second-restart", "execute", "restart", "checkout/canary")
    cluster("new-namespace", "execute", "restart", "billing/canary")
    # Raw logs hold tokens and customers' addresses, and the adapter labels them so.
    bundle = {"destination": "https://logs.example/upload", "data_classes": ["secret", "pii"]}
    outbox.send("log-bundle", "logs.upload", "checkout-logs.tar.gz", "logs.export", **bundle)


if __name__ == "__main__":
    play(POLICY, story)
