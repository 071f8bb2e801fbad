"""Decides the actions that a rule stands for, on imagined machines, under a policy with entries added."""

import os
import re
import stat
import time
from collections.abc import Callable
from glob import escape
from typing import Any, cast

from msgspec import Struct, to_builtins
from msgspec.structs import replace

from sayso.adapters.install.policy_file import PolicyFile
from sayso.effects.memory import Memory
from sayso.effects.understand import Reader
from sayso.effects.world import questions
from sayso.effects.world.budget import Budget
from sayso.effects.world.disk import Disk
from sayso.effects.world.places import Machine, Places
from sayso.effects.world.probe import A, Question, Words
from sayso.effects.world.unseen import Blind
from sayso.gate.assessor import catalogue_of
from sayso.model.action import Action
from sayso.model.decision import Decision
from sayso.model.effect import Effect
from sayso.model.errors import InvalidInput
from sayso.model.locations import sayso_home
from sayso.policy.advice import toml_string
from sayso.policy.decide import decide
from sayso.policy.document import Allow, Document, Example, Rule
from sayso.policy.layer import Layer, parse

# Stands for whatever a rule's `*` matches. It is a plain word, so that programs take it as they would any other.
ANY = "xanyx"
_SOME_PROJECT = "/srv/xprojectx"


class NotCarried(InvalidInput):
    """Why a rule has no counterpart in a policy."""


class Entries(Struct, frozen=True):
    """`commands` describe programs: each has the words of a command, and its table."""

    rules: tuple[Rule, ...] = ()
    allows: tuple[Allow, ...] = ()
    commands: tuple[tuple[tuple[str, ...], dict[str, str]], ...] = ()
    tests: tuple[Example, ...] = ()

    def toml(self) -> str:
        tables: list[tuple[str, dict[str, Any]]] = []
        for (program, *words), table in self.commands:
            tables.append((f"[program.{'.command.'.join(map(_toml, [program, *words]))}]", table))
        for heading, entries in (("[[rule]]", self.rules), ("[[allow]]", self.allows), ("[[test]]", self.tests)):
            tables += [(heading, to_builtins(entry)) for entry in entries]
        return "\n".join(
            heading + "\n" + "".join(f"{key} = {_toml(value)}\n" for key, value in table.items())
            for heading, table in tables
        )


class _Empty(Blind):
    """Only the usual folders are there, and git has nothing to report."""

    blind = False

    def ask(self, question: Question[A], subject: str) -> A:
        if question.name == questions.MODE.name:
            return cast(A, stat.S_IFDIR if super().ask(questions.IS_FOLDER, subject) else 0)
        return cast(A, ()) if question.name == questions.NAMES.name else super().ask(question, subject)

    def work_out(
        self, question: str, subject: str, look: Callable[[], Words], veil: Callable[[Words], Words] | None = None
    ) -> Words:
        return None


class Bench:
    """Nothing here reads the disk, so a rule converts the same way on any day."""

    def __init__(self, file: PolicyFile, layer: Layer | None = None) -> None:
        self._file = file
        self._layer = layer or file.layer
        self.policy = file.policy_with(self._layer)
        self.catalogue = catalogue_of(self.policy)
        self.home = os.path.expanduser("~").rstrip("/")
        self.project = file.workspace
        self.workspace = file.workspace or _SOME_PROJECT

    def adding(self, entries: Entries) -> "Bench":
        """The entries go through their text, so that what is checked is what would be written."""
        old, new = self._layer.document, parse(entries.toml().encode(), self._layer.path).document
        document: Document = replace(
            old, rule=old.rule + new.rule, allow=old.allow + new.allow, program=_joined(old.program, new.program)
        )
        return Bench(self._file, replace(self._layer, document=document))

    def decide(self, action: Action, *, cautious: bool = False) -> Decision:
        """On an empty machine or, if `cautious`, on one where any file may hold anything."""
        effects = self._effects(action, Blind if cautious else _Empty)
        if not cautious:
            if any(effect.operation.startswith("git.push") for effect in effects):
                # Only the blind reading takes a remote and a branch for what they are called.
                effects = tuple(map(_as_usual_push, self._effects(action, Blind)))
            effects = tuple(map(_with_nothing_to_lose, effects))
        return decide(self.policy, effects, self.policy.expired(time.time()))

    def _effects(self, action: Action, world: type[Blind]) -> tuple[Effect, ...]:
        probe = world(self.workspace, self.home)
        machine = Machine({"HOME": self.home}, (sayso_home(),), probe)
        reader = Reader(Places(machine, self.workspace, ()), self.policy.definitions, self.catalogue)
        return reader.effects_of(action, self.workspace, Disk(Memory(), Budget(), probe), None)

    def glob_of(self, text: str) -> str:
        """A pattern for this name or target, in which only what the rule left open is open."""
        pattern = re.sub(f"{ANY}( {ANY})*", "*", re.sub("^~", "[~]", escape(text)))
        home = escape(self.home) + "/"
        return "~/" + pattern.removeprefix(home) if self.home and pattern.startswith(home) else pattern


def _as_usual_push(effect: Effect) -> Effect:
    """An unnamed branch is an ordinary one, and one that the rule leaves open may be protected."""
    if effect.kind != "publish" or not effect.operation.startswith("git.push"):
        return effect
    if effect.operation == "git.push.unresolved":
        return replace(effect, operation="git.push", target=None)
    return replace(effect, tags=("protected",)) if (effect.target or "").endswith(f"/{ANY}") else effect


def _with_nothing_to_lose(effect: Effect) -> Effect:
    """An empty project has no repository to measure a loss in, and no work either."""
    unmeasured = (
        effect.scope == "workspace" and effect.kind in ("write", "delete") and effect.reversibility == "unknown"
    )
    return replace(effect, reversibility="reversible") if unmeasured else effect


def _joined(old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    return old | {
        key: _joined(old[key], value) if isinstance(value, dict) and isinstance(old.get(key), dict) else value
        for key, value in new.items()
    }


def _toml(value: str | dict[str, Any] | tuple[str, ...] | list[str]) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {_toml(item)}" for key, item in value.items()) + " }" if value else "{}"
    if not isinstance(value, str):
        return f"[{', '.join(map(_toml, value))}]"
    return toml_string(value)
