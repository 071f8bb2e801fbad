"""Checks a policy's `[judge]` table for what its types cannot say."""

import re
from collections.abc import Mapping

from sayso.model.redact import holds_credential
from sayso.policy.clearing import KINDS, NOT_UNDERSTOOD
from sayso.policy.document import NO_AUTHORITY, Backend, Rule
from sayso.policy.layer import Layer
from sayso.policy.locate import Keys
from sayso.policy.mistakes import suggestion

_NEEDED = {"jev": (), "openai": ("url", "model"), "rules": ("file",)}
_USED = {"jev": ("url", "model"), "openai": ("url", "model"), "rules": ("file",)}
# A policy is stored and exported, so its URLs may hold no key. Some services want a version in the query.
_HARMLESS_QUERY = re.compile(r"(?:(?:api[-_])?version=[\w.-]{1,32})?")
_FOR_A_PERSON = "only a person can answer that; take it out of may_clear"
_NEVER = {
    NOT_UNDERSTOOD: f"it covers parse errors too; choose from {', '.join(KINDS)}",
    NO_AUTHORITY: "list the rule that objects, or write an [[allow]]",
    **dict.fromkeys(("foreign-code", "agent-settings", "touches-secrets", "suspected-injection"), _FOR_A_PERSON),
    **dict.fromkeys(("assessor-doubts", "assessor-blocks"), _FOR_A_PERSON),
    **dict.fromkeys(("parse-error", "limit-exceeded", "lookup-failed"), _FOR_A_PERSON),
    **dict.fromkeys(("downloaded-code", "decoded-code", "approval-settings", "addresses-reviewer"), _FOR_A_PERSON),
}


def check_judge(layer: Layer, rules: Mapping[str, Rule]) -> None:
    """`rules` are those in force once this layer has been applied."""
    judging = layer.document.judge
    assert judging is not None
    for index, backend in enumerate(judging.backend):
        _check_backend(layer, ("judge", "backend", index), backend)
    for index, name in enumerate(judging.may_clear):
        if name in KINDS:
            continue
        keys = ("judge", "may_clear", index)
        if problem := _why_never(name, rules.get(name)):
            raise layer.error(keys, f'a judge can never clear "{name}": {problem}')
        if name not in rules:
            choices = [*KINDS, *(rule.name for rule in rules.values() if not _why_never(rule.name, rule))]
            raise layer.error(keys, f'"{name}" is not something that a judge may clear; {suggestion(name, choices)}')


def _why_never(name: str, rule: Rule | None) -> str | None:
    if rule and rule.verdict == "deny":
        return "nothing lifts a deny rule; take it out of may_clear or change the rule"
    if rule and rule.need:
        return "that rule says who has to approve; take it out of may_clear or change the rule"
    if rule and rule.verdict is None and rule.weight <= 0:
        return "that rule objects to nothing; take it out of may_clear"
    return _NEVER.get(name)


def _check_backend(layer: Layer, keys: Keys, backend: Backend) -> None:
    kind = backend.kind
    for name, value in {"url": backend.url, "model": backend.model, "file": backend.file}.items():
        if value is None and name in _NEEDED[kind]:
            raise layer.error(keys, f'a judge of kind "{kind}" needs a "{name}"; add one')
        if value is not None and name not in _USED[kind]:
            raise layer.error((*keys, name), f'a judge of kind "{kind}" takes no "{name}"; remove it')
    if (file := backend.file) and (file in (".", "..") or not file.isprintable() or {"/", "\\"} & {*file}):
        cure = "put the file in Sayso's home, where no agent may change it, and give its name alone"
        raise layer.error((*keys, "file"), f"{file!a} is not a bare file name; {cure}")
    if url := backend.url:
        scheme, _, rest = url.partition("://")
        host = rest.partition("/")[0]
        if scheme not in ("http", "https") or not host or "@" in host:
            cure = "start it with https:// or http://, and keep any key in services.toml"
            raise layer.error((*keys, "url"), f"this is not a judge's address; {cure}")
        if "#" in url or not _HARMLESS_QUERY.fullmatch(url.partition("?")[2]) or holds_credential(url):
            cure = "keep it in services.toml, and leave out any fragment, and any query but api-version"
            raise layer.error((*keys, "url"), f"this address may hold a key; {cure}")
