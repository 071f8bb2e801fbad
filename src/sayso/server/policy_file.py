"""Publishes the policy that a node was started with."""

import asyncio
import logging

from sayso.gate import publishing
from sayso.identity.principals import OWNER
from sayso.model.errors import SaysoError
from sayso.policy.source import PolicySource
from sayso.server.failures import described
from sayso.server.node import Node
from sayso.store import policy_versions
from sayso.store.tenants import LOCAL_TENANT

_EVERY_SECONDS = 0.5
_log = logging.getLogger("sayso.server")


def publish(node: Node, text: str) -> None:
    """An empty text is the default preset, which needs no version unless it takes the place of a file."""
    core = node.core(LOCAL_TENANT)
    with core.store.read() as tx:
        had_file = policy_versions.newest(tx, core.tenant, "file") is not None
    if text or had_file:
        publishing.publish(core, text, by=OWNER, from_file=True)


async def follow(node: Node, source: PolicySource) -> None:
    """Publishes each change. While the file is faulty, the last sound version stays in force."""
    published = seen = None
    while True:
        await asyncio.sleep(_EVERY_SECONDS)
        try:
            earlier, seen = seen, await asyncio.to_thread(source.text)
            # An editor may empty or remove a file on the way to saving it, so a text has to be there twice.
            if seen == earlier and seen != published:
                await asyncio.to_thread(publish, node, seen)
                published = seen
            if seen == published:
                node.troubles.pop("policy", None)
        except SaysoError as error:
            if "policy" not in node.troubles:
                _log.error("the policy file cannot be published", extra={"fields": described(error)})
            node.troubles["policy"] = "the policy file cannot be published, so its last sound version is in force"
