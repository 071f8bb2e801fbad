"""Claude Code's `Bash(...)` rules, in terms of the effects of the commands that they match."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from sayso.adapters.install.permissions_bench import ANY, Bench, Entries, NotCarried
from sayso.adapters.install.permissions_entries import allow_for, rule_for
from sayso.adapters.install.permissions_settings import Permission
from sayso.model.action import Action, command_of
from sayso.model.decision import Decision
from sayso.model.effect import Effect
from sayso.policy.document import Allow, When
from sayso.policy.matching import Matcher

_OTHER = "xotherx"
_WORD = re.compile(r"[A-Za-z0-9][\w:+.-]*", re.ASCII)
_BLANKET = "It is a blanket rule: it would let any code run. Sayso judges each such command by what it does."
# An entry for one of these would hold for every other command that is run the same way.
_WRAPPING = ("privilege.elevate", "ssh.run", "docker.container.exec", "k8s.pod.exec")
# Flags that hold a command back, in ways that its effects may not show: the programs, the flag, and its bolder form.
_RESTRAINTS = (
    (r".*", r"--force-with-lease(=.*)?", "--force"),
    (r".*", r"--(draft|prerelease|dry-?run|check|interactive|ignore-scripts|force-if-includes)(=.*)?", ""),
    (r"gh|glab", r"-d", ""),
    (r"p?kill|killall", r"-(SIG)?(HUP|USR[12]|CONT|WINCH)|-[01]", "-KILL"),
)


class CommandRule:
    """`samples` stand for all the commands that it matches, the most general first."""

    def __init__(self, permission: Permission, bench: Bench) -> None:
        pattern = (permission.specifier or "*").strip()
        self._permission = permission
        self._open = pattern.endswith((":*", " *"))
        stem = pattern[:-2].rstrip() if self._open else pattern
        if not stem or "*" in stem.split()[0].rpartition("/")[2]:
            allowing = permission.verdict == "allow"
            raise NotCarried(_BLANKET if allowing else "It names no program, and a policy does not see command text.")
        self._text = stem.replace("*", ANY)
        self._words = self._text.split()
        # A prefix that stops in the middle of a path or a name goes on in the same word.
        if pattern.endswith(":*") and self._text.endswith(("/", "=", ":")):
            self._text += ANY
        tails = (f" {ANY} {ANY}", f" {ANY}", "") if self._open else ("",)
        every = [Action.shell(self._text + tail) for tail in tails]
        self._unknown_program = any(
            effect.operation == "program.unknown" or effect.operation.startswith("imported.")
            for effect in bench.decide(every[-1]).effects
            if effect.tool == self._words[0]
        ) or self._words[0] in _described_by_import(bench)
        # A program may need operands, or take none.
        self.samples = [sample for sample in every if _is_understood(bench.decide(sample))]
        if self._unknown_program or not self.samples:
            self.samples = every
        self._wider = every[-2] if self._open else every[0]

    def check_breadth(self, bench: Bench) -> None:
        """Raises if the part that the rule leaves open chooses the code that runs, or the subcommand."""
        effects = bench.decide(self._wider).effects
        installs = any(effect.operation == "package.install" for effect in effects)
        for effect in effects:
            chosen = ANY in (effect.target or "") and ANY not in self._words[0]
            fetched = effect.operation == "package.add" and effect.kind == "execute" and not installs
            code = effect.operation in ("code.run", "code.unread", "program.unknown") or fetched
            if ANY in (effect.tool or "") or (chosen and code and "/" not in self._words[-1]):
                raise NotCarried(_BLANKET)
        named = self._open and not self._unknown_program
        if named and (command := bench.catalogue.program(self._words[0])) and len(self._words) == 1:
            unknown = not _is_understood(bench.decide(self._wider))
            if command.pending or (unknown and len(self.samples) == 1):
                raise NotCarried(f"It is a blanket rule for {self._words[0]}. Sayso judges each use by what it does.")

    def allowing(self, bench: Bench) -> Entries:
        entries = self._for_unknown_program() if self._unknown_program else self._for_effects(bench)
        widened = bench.adding(entries)
        own = bench.decide(self.samples[-1])
        for neighbour in self._neighbours():
            before = bench.decide(neighbour)
            if widened.decide(neighbour).verdict == "allow" != before.verdict and not _adds_routine(before, own):
                raise _too_wide(neighbour)
        for bolder in self._unrestrained():
            if widened.decide(bolder).verdict == "allow" != bench.decide(bolder).verdict:
                raise _too_wide(bolder)
        return entries

    def objecting(self, bench: Bench, spared: list[Action]) -> Entries:
        """A rule for the gravest effect that sets this command apart from `spared`, and from itself less a flag."""
        if self._open and len(self._words) == 1 and _WORD.fullmatch(self._words[0]):
            return Entries(rules=(rule_for(self._permission, When(tool=self._words[0])),))
        if not self._open and bench.decide(self.samples[0]).verdict == "deny":
            return Entries()
        flags = [at for at, word in enumerate(self._words) if word.startswith("-")]
        shorter = [self._words[:at] + self._words[at + 1 :] for at in flags]
        tails = ("", f" {_OTHER}") if self._open else ("",)
        others = [Action.shell(" ".join(words) + tail) for words in shorter for tail in tails]
        innocent = [
            effect
            for action in (*others, *self._neighbours(longer=False), *spared)
            for cautious in (False, True)
            for effect in bench.decide(action, cautious=cautious).effects
        ]
        chosen: list[When] = []
        for sample in self.samples:
            decision = bench.decide(sample)
            ranked = sorted(zip(decision.effects, decision.rulings, strict=True), key=lambda pair: -pair[1].score)
            telling = (self._objection_to(effect, bench) for effect, _ in ranked if effect.kind != "unknown")
            when = next((when for when in telling if not _matches(bench, [when], innocent)), None)
            if when and not _matches(bench, chosen, list(decision.effects)):
                chosen.append(when)
        if not chosen:
            raise NotCarried("Its effects do not set it apart from other commands, so a rule would stop those too.")
        return Entries(rules=tuple(rule_for(self._permission, when) for when in chosen))

    def _objection_to(self, effect: Effect, bench: Bench) -> When:
        operation = bench.glob_of(effect.operation)
        target = bench.glob_of(effect.target or ANY)
        if effect.target == bench.workspace or target == "*/*":
            target = "*"
        elif bench.project is None:
            target = target.replace(bench.workspace, "*")
        return When(
            # What follows a prefix may make a graver form of the same operation, as `--force` does.
            operation=(operation, f"{operation}.*") if self._open else operation,
            target=None if target == "*" else target,
            tool=effect.tool and bench.glob_of(effect.tool),
        )

    def _for_effects(self, bench: Bench) -> Entries:
        allows: list[Allow] = []
        for sample in self.samples:
            decision = bench.adding(Entries(allows=tuple(allows))).decide(sample)
            for effect, ruling in zip(decision.effects, decision.rulings, strict=True):
                if ruling.verdict == "allow":
                    continue
                if effect.kind == "unknown" or effect.scope == "unknown":
                    detail = (effect.detail or effect.operation).replace(ANY, "*")
                    raise NotCarried(f"Sayso cannot pin down what it does: {detail}.")
                if effect.operation in _WRAPPING:
                    raise NotCarried(f"An entry for {effect.operation} would hold for other commands too.")
                allow = allow_for(self._permission, self._permit_for(effect, bench), ruling, bench)
                allows += [] if allow in allows else [allow]
        return Entries(allows=tuple(allows))

    def _permit_for(self, effect: Effect, bench: Bench) -> When:
        target = bench.glob_of(effect.target or ANY)
        if bench.project is None and effect.target == bench.workspace:
            target = "*"
        elif bench.project is None and bench.workspace in target:
            raise NotCarried("Its path is relative, and your own policy cannot say where a project begins.")
        return When(
            kind=effect.kind,
            operation=bench.glob_of(effect.operation),
            scope=effect.scope,
            target=None if target == "*" else target,
            tool=effect.tool and bench.glob_of(effect.tool),
            trust=effect.trust,
        )

    def _for_unknown_program(self) -> Entries:
        """It stays an unknown effect. A description gives the subcommand an operation of its own, to allow."""
        if not all(_WORD.fullmatch(word) and ANY not in word for word in self._words):
            raise NotCarried(
                f"Sayso does not know {self._words[0]}, so it cannot require these arguments."
                " Describe it under [program] in the policy."
            )
        if self._open and len(self._words) == 1:
            when = When(kind="unknown", operation="program.unknown", target=self._words[0])
            return Entries(allows=(allow_for(self._permission, when),))
        operation = ".".join(["imported", *(re.sub("[^a-z0-9]+", "-", word.lower()) for word in self._words)])
        operation += ".any" if self._open else ".exactly"
        table = {"does": f"unknown {operation} unknown", "operands": "text..." if self._open else ""}
        table |= {"flags": "*"} if self._open else {}
        allow = allow_for(self._permission, When(kind="unknown", operation=operation, tool=self._words[0]))
        return Entries(allows=(allow,), commands=((tuple(self._words), table),))

    def _neighbours(self, *, longer: bool = True) -> Iterator[Action]:
        """Commands that the rule does not match: one value is another, or there is one more."""
        tail = f" {ANY}" if self._open else ""
        for at, word in enumerate(self._words):
            flag, equals, _ = word.partition("=") if word.startswith("-") else ("", "", "")
            if at and word != ANY and (equals or not flag):
                words = [*self._words[:at], flag + equals + _OTHER, *self._words[at + 1 :]]
                yield from map(Action.shell, dict.fromkeys([" ".join(words), " ".join(words) + tail]))
        if longer and not self._open and not self._text.endswith(ANY):
            yield Action.shell(f"{self._text} {_OTHER}")

    def _unrestrained(self) -> Iterator[Action]:
        """Its commands, without a flag that held them back."""
        tails = ("", f" {ANY}", f" {ANY} {ANY}") if self._open else ("",)
        for at, word in enumerate(self._words):
            for programs, flag, bolder in _RESTRAINTS:
                if re.fullmatch(programs, self._words[0].rpartition("/")[2]) and re.fullmatch(flag, word):
                    words = [*self._words[:at], *bolder.split(), *self._words[at + 1 :]]
                    yield from (Action.shell(" ".join(words) + tail) for tail in tails)


def _too_wide(other: Action) -> NotCarried:
    shown = (command_of(other) or "").replace(_OTHER, "OTHER").replace(ANY, "*")
    return NotCarried(f"An entry would be wider than the rule: it would also pass `{shown}`.")


def _is_understood(decision: Decision) -> bool:
    return all(effect.kind != "unknown" for effect in decision.effects)


def _adds_routine(longer: Decision, own: Decision) -> bool:
    """Whether it does all that the rule's own command does, and besides that only what was allowed anyway."""

    def verdicts(decision: Decision) -> dict[Effect, str]:
        pairs = zip(decision.effects, decision.rulings, strict=True)
        return {replace(effect, span=None, detail=None): ruling.verdict for effect, ruling in pairs}

    more, fewer = verdicts(longer), verdicts(own)
    return more.keys() > fewer.keys() and all(more[effect] == "allow" for effect in more.keys() - fewer.keys())


def _described_by_import(bench: Bench) -> set[str]:
    return {name for name, table in bench.policy.definitions.programs.items() if "unknown imported." in str(table)}


def _matches(bench: Bench, conditions: list[When], effects: list[Effect]) -> bool:
    at_home = [
        replace(when, target=re.sub("^~/", bench.home + "/", when.target)) if isinstance(when.target, str) else when
        for when in conditions
    ]
    matcher = Matcher(at_home)
    return any(map(matcher.matching, effects))
