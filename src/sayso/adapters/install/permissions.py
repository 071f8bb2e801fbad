"""Converts Claude Code's permission rules into policy entries, and checks each by deciding what it matches."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from sayso.adapters.install.permissions_bench import ANY, Bench, Entries, NotCarried
from sayso.adapters.install.permissions_commands import CommandRule
from sayso.adapters.install.permissions_settings import Permission
from sayso.adapters.install.permissions_tools import ToolRule
from sayso.adapters.install.policy_file import PolicyFile
from sayso.gate.explain import brief
from sayso.model.action import Action, command_of
from sayso.model.decision import STRICTNESS, Verdict
from sayso.model.errors import PolicyError
from sayso.model.redact import redact
from sayso.model.text import visible
from sayso.policy.document import Example

Status = Literal["converted", "already", "not-carried"]
_DEPENDS = "It depends on your files: it asks if work would be lost, or if a script does something risky."


class Conversion(Struct, frozen=True):
    """`verdict` is what Sayso says afterwards of the rule's own command or call, if it has one."""

    permission: Permission
    status: Status
    entries: Entries = Entries()
    note: str | None = None
    verdict: Verdict | None = None

    @property
    def shown(self) -> str:
        """Saved commands often hold a token."""
        return redact(self.permission.text)


def convert(
    permissions: list[Permission], file: PolicyFile, progress: Callable[[], None] = lambda: None
) -> list[Conversion]:
    """A project's rules go only into that project's file, and the others only into the user's."""
    converter = _Converter(Bench(file), permissions)
    # Objections come first, so that every allow is checked against them, and a wide allow before a narrow one.
    ordered = sorted(
        permissions, key=lambda one: (-STRICTNESS[one.verdict], len(one.text.split()), "*" not in one.text)
    )
    found = {}
    for permission in ordered:
        if (permission.origin in ("project", "local")) == (file.workspace is not None):
            found[permission] = converter.convert(permission)
        progress()
    return [converter.checked(found[permission]) for permission in permissions if permission in found]


def as_text(conversions: Iterable[Conversion]) -> str:
    """What is to be added to the policy file."""
    return "\n".join(
        f"# From Claude Code's {one.permission.origin} settings: {one.permission.verdict} {visible(one.shown)}\n"
        + one.entries.toml()
        for one in conversions
        if one.status == "converted"
    )


class _Converter:
    def __init__(self, bench: Bench, permissions: list[Permission]) -> None:
        self._bench = bench
        self._objections = [permission for permission in permissions if permission.verdict != "allow"]
        self._samples: dict[Permission, list[Action]] = {}
        for objection in self._objections:
            try:
                self._rule(objection)
            except NotCarried:
                self._samples[objection] = []
        # What the user has allowed by name, which no rule made from a deny or an ask should come to stop.
        self._spared: list[Action] = []
        for one in permissions:
            if (
                one.verdict == "allow"
                and one.tool == "Bash"
                and not any(_covers(other, one) for other in self._objections)
            ):
                with suppress(NotCarried):
                    self._spared += CommandRule(one, bench).samples

    def convert(self, permission: Permission) -> Conversion:
        try:
            rule = self._rule(permission)
            entries = self._allowing(permission, rule) if permission.verdict == "allow" else self._objecting(rule)
            if entries == Entries():
                return Conversion(permission, "already")
            if redact(permission.text) != permission.text:
                raise NotCarried("It holds a secret, which has no place in a policy.")
            widened = self._bench.adding(entries)
            self._verify(permission, widened)
        except NotCarried as obstacle:
            return Conversion(permission, "not-carried", note=redact(str(obstacle)))
        except PolicyError as error:
            return Conversion(permission, "not-carried", note=f"Its entry would not load: {redact(str(error))}")
        self._bench = widened
        return Conversion(permission, "converted", entries)

    def checked(self, conversion: Conversion) -> Conversion:
        """Under the finished policy, with a test if no file's state can change the verdict."""
        samples = self._samples.get(conversion.permission)
        if not samples:
            return conversion
        verdicts = sorted((self._bench.decide(sample).verdict for sample in samples), key=STRICTNESS.__getitem__)
        wanted = conversion.permission.verdict
        conversion = replace(conversion, verdict=verdicts[-1 if wanted == "allow" else 0])
        if conversion.status != "not-carried" and STRICTNESS[verdicts[0]] < STRICTNESS[wanted]:
            return replace(conversion, note="The rule stops only some of the commands that it matches.")
        sample = samples[-2:][0]
        plain, cautious = self._bench.decide(sample).verdict, self._bench.decide(sample, cautious=True).verdict
        if plain == "allow" != cautious and conversion.status != "not-carried":
            return replace(conversion, note=_DEPENDS)
        if conversion.status != "converted" or not plain == cautious == wanted:
            return conversion
        return replace(conversion, entries=replace(conversion.entries, tests=(self._test(sample, plain),)))

    def _test(self, sample: Action, expect: Verdict) -> Example:
        def spelled(text: str) -> str:
            path = text.removeprefix(self._bench.workspace + "/")
            return re.sub(f"^{re.escape(self._bench.home)}/", "~/", path).replace(ANY, "example")

        if sample.form == "shell":
            return Example(expect, command=(command_of(sample) or "").replace(ANY, "example"))
        arguments = {name: spelled(value) for name, value in sample.args.items()}
        return Example(expect, tool=spelled(sample.name), args=arguments or None)

    def _rule(self, permission: Permission) -> CommandRule | ToolRule:
        if not permission.tool:
            raise NotCarried("It is not of the form Tool or Tool(specifier).")
        rule = CommandRule(permission, self._bench) if permission.tool == "Bash" else ToolRule(permission, self._bench)
        self._samples[permission] = rule.samples
        return rule

    def _objecting(self, rule: CommandRule | ToolRule) -> Entries:
        present = {(known.when, known.verdict) for known in self._bench.policy.rules}
        names = {known.name for known in self._bench.policy.rules}
        rules = (rule.objecting(self._bench, self._spared) if isinstance(rule, CommandRule) else rule.objecting()).rules
        return Entries(tuple(new for new in rules if new.name not in names and (new.when, new.verdict) not in present))

    def _allowing(self, permission: Permission, rule: CommandRule | ToolRule) -> Entries:
        for objection in self._objections:
            if _covers(objection, permission):
                raise NotCarried(f"The {objection.verdict} rule {objection.text} covers it, and comes first.")
        if isinstance(rule, CommandRule):
            try:
                rule.check_breadth(self._bench)
            except NotCarried:
                del self._samples[permission]  # No one command is its own.
                raise
        decisions = [self._bench.decide(sample) for sample in rule.samples]
        if denial := next((decision for decision in decisions if decision.verdict == "deny"), None):
            raise NotCarried(f"The policy denies it: {self._worded(brief(denial))}")
        return Entries() if all(decision.verdict == "allow" for decision in decisions) else rule.allowing(self._bench)

    def _verify(self, permission: Permission, widened: Bench) -> None:
        decisions = [widened.decide(sample) for sample in self._samples[permission]]
        if permission.verdict != "allow":
            if all(STRICTNESS[decision.verdict] < STRICTNESS[permission.verdict] for decision in decisions):
                raise NotCarried("No rule of a policy would match it.")
            return
        for decision in decisions:
            if decision.verdict != "allow":
                raise NotCarried(f"It would still ask: {self._worded(brief(decision))}")
        for objection in self._objections:
            for sample in self._samples[objection]:
                if widened.decide(sample).verdict == "allow" != self._bench.decide(sample).verdict:
                    raise NotCarried(
                        f"An entry would also pass what the {objection.verdict} rule {objection.text} stops."
                    )

    def _worded(self, text: str) -> str:
        return text.replace(self._bench.workspace + "/", "").replace(ANY, "*")


def _covers(objection: Permission, allow: Permission) -> bool:
    """Whether Claude Code would never get as far as this allow."""
    tools = re.escape(objection.tool).replace(r"\*", ".*") + ("(__.*)?" if objection.tool.startswith("mcp__") else "")
    if not objection.tool or not re.fullmatch(tools, allow.tool):
        return False
    if objection.specifier is None or objection.specifier == allow.specifier:
        return True
    if allow.tool != "Bash" or allow.specifier is None:
        return False
    stem, is_open = re.subn(r"[: ]\*$", "", objection.specifier)
    pattern = ".*".join(map(re.escape, re.split(r"\*+", stem))) + "( .*)?" * is_open
    return re.fullmatch(pattern, re.sub(r":\*$", " *", allow.specifier), re.DOTALL) is not None
