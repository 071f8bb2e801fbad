"""Reads a makefile's rules and variables, as make's first phase does."""

import re
from collections.abc import Iterator

from msgspec import Struct

from sayso.effects.call import Call
from sayso.effects.recipes import running
from sayso.effects.recipes.make_text import Variable, Variables, split, stem_of
from sayso.effects.recipes.running import RecipeFile
from sayso.effects.values import EMPTY, HOLE, Value, joined

_CONDITIONAL = re.compile(r"(ifn?eq|ifn?def)(?=[\s(])\s*(.*)", re.DOTALL)
_MODIFIERS = re.compile(r"(?:(?:export|override|private)\s+(?![:?+!]*=))*")
_DEFINE = re.compile(r"define\s+([^\s:?+!=]+)\s*([:?+!]*)=?")
_INCLUDE = re.compile(r"(-|s)?include\s+(?![:?+!]*=)(.*)")
_SUFFIX_RULE = re.compile(r"(\.[a-z]\w*)(\.\w+)?")
_COMMENT = re.compile(r"(?<!\\)#.*", re.DOTALL)
_QUOTED_PAIR = re.compile(r"""(["'])(.*?)\1\s+(["'])(.*)\3""")
_UNFOLLOWED = (".RECIPEPREFIX", ".SECONDEXPANSION", ".EXTRA_PREREQS", "MAKEFILES")


class Assignment(Struct, frozen=True):
    name: str
    operator: str
    text: str
    modifiers: str


class Rule(Struct):
    prerequisites: list[str]
    commands: list[str]
    assignment: Assignment | None = None
    stem: str = ""


class Makefile:
    """`file` stands for all the files read so far, and is lenient only if they all are."""

    def __init__(self, call: Call, file: RecipeFile, variables: Variables) -> None:
        self.call = call
        self.file = file
        self.variables = variables
        self.rules: dict[str, list[Rule]] = {}
        self.exported: set[str] = set()
        self.exports_all = False
        self.first_target: str | None = None
        self.names: list[str] = []

    def read(self, file: RecipeFile, spelled: str) -> None:
        if not file.lenient:
            self.file = RecipeFile(self.file.path, self.file.name, "", False, file.own)
            self.variables.complete = False
        self.names.append(spelled)
        self.variables.defined["MAKEFILE_LIST"] = Variable(Value(" ".join(self.names)))
        if any(word in file.text for word in _UNFOLLOWED):
            running.give_up(self.call, file, "special settings")
        # For each open conditional: whether this branch is taken, and whether an earlier one was. None is "may be".
        branches: list[tuple[bool | None, bool | None]] = []
        commands: list[str] | None = None
        lines = iter(re.split(r"(?<!\\)\n", file.text.replace("\r\n", "\n").replace("\\\\\n", "\\\\ \n")))
        self.call.survey.step(len(file.text) // 1000)
        for raw in lines:
            taken = [branch[0] for branch in branches]
            if raw.startswith("\t") and commands is not None:
                commands += [raw[1:].replace("\\\n\t", "\\\n")] if False not in taken else []
                continue
            line = re.sub(r"\s*\\\n\s*", " ", raw).strip()
            with self.call.survey.inside(self.call.span, name=file.name, lenient=self.file.lenient):
                if _uncommented(line) and not self._branch(_uncommented(line), branches) and False not in taken:
                    commands = self._statement(line, lines, certain=None not in taken)

    def assign(self, assignment: Assignment, *, certain: bool = True) -> None:
        variables, operator = self.variables, assignment.operator
        name = variables.expand(assignment.name, {}).text.strip()
        before = variables.find(name)
        variables.used.discard(name)
        deferred = operator in ("", "?") or (operator == "+" and (before is None or before.deferred))
        value = Value(assignment.text) if deferred else variables.expand(assignment.text, {})
        if operator == "!":
            value = variables.shell(value)
        elif operator == "+" and before:
            value = joined([before.value, value], " ")
        if "export" in assignment.modifiers:
            self.exported.add(name)
        if operator == "?" and before:
            return
        if not certain and before and before.value != value:
            # Either may hold, so whatever either would run is counted now.
            variables.get(name, {})
            value = variables.expand(value.text, {}) if deferred else value
            value = Value(HOLE, None, value.taint | before.value.taint)
        if "override" in assignment.modifiers:
            variables.overrides.pop(name, None)
        variables.defined[name] = Variable(value, deferred)

    def _branch(self, line: str, branches: list[tuple[bool | None, bool | None]]) -> bool:
        """Take a line that opens, turns or closes a conditional."""
        word = line.split()[0]
        if word == "endif":
            del branches[-1:]
        elif word == "else" and branches:
            last, earlier = branches.pop()
            done = True if True in (last, earlier) else None if None in (last, earlier) else False
            test = _CONDITIONAL.fullmatch(line[4:].strip())
            holds = False if done else self._holds(test[1], test[2]) if test else True
            branches.append((None if holds and done is None else holds, done))
        elif test := _CONDITIONAL.fullmatch(line):
            skipped = any(branch[0] is False for branch in branches)
            branches.append((False, True) if skipped else (self._holds(test[1], test[2]), False))
        else:
            return False
        return True

    def _holds(self, kind: str, text: str) -> bool | None:
        variables = self.variables
        if kind.endswith("def"):
            name = variables.expand(text, {})
            found = variables.find(name.text.strip())
            if not (name.known and (found.value.known if found else variables.complete)):
                return None
            return bool(found and found.value.text) == (kind == "ifdef")
        pair = _QUOTED_PAIR.fullmatch(text)
        sides = [variables.expand(side, {}) for side in ([pair[2], pair[4]] if pair else split(text[1:-1], ",", 1))]
        if len(sides) != 2 or not all(side.known for side in sides):
            return None
        if sides[0].text != sides[1].text and sides[0].text.strip() == sides[1].text.strip() != sides[0].text:
            return None
        return (sides[0].text.strip() == sides[1].text.strip()) == (kind == "ifeq")

    def _statement(self, line: str, lines: Iterator[str], *, certain: bool) -> list[str] | None:
        """Returns the list that the commands after a rule go in."""
        plain = _uncommented(line)
        bare = _MODIFIERS.sub("", plain, count=1)
        if define := _DEFINE.fullmatch(bare):
            body = "\n".join(iter(lambda: _until_endef(next(lines, "endef")), None))
            self.assign(Assignment(define[1], define[2], body, plain.removesuffix(bare)), certain=certain)
        elif include := _INCLUDE.fullmatch(plain):
            for word in self.variables.expand(include[2], {}).text.split():
                for name in self.variables.wildcard(word) if "*" in word and HOLE not in word else [word]:
                    self._include(name, optional=bool(include[1]))
        elif assignment := _assignment(plain):
            self.assign(assignment, certain=certain)
        elif len(split(plain, ":", 1)) == 2:
            return self._rule(line)
        elif plain.split()[0] == "export":
            self.exports_all = self.exports_all or plain == "export"
            self.exported.update(self.variables.expand(bare, {}).text.split())
        elif plain.split()[0] not in ("unexport", "vpath") and self.variables.expand(plain, {}).text.strip():
            running.give_up(self.call, self.file, "a line that is computed")
        return None

    def _include(self, name: str, *, optional: bool) -> None:
        survey = self.call.survey
        path = self.call.path(Value(name))
        if name in self.names:
            return
        if path and survey.memory.recall("written", path) is None:
            if name.endswith(".d") or (optional and not survey.disk.exists(path)):
                self.names.append(name)
                return
            if survey.is_secret(path):
                self.variables.complete = False
                return
        if file := running.load(self.call, Value(name)):
            self.read(file, name)
        else:
            self.variables.complete = False
            running.give_up(self.call, self.file, "an include that cannot be read")

    def _rule(self, line: str) -> list[str]:
        head, *inline = split(line, ";", 1)
        if (head != _uncommented(head) and "#" in head) or ":" not in head:
            head, inline = _uncommented(line), []
        left, right = [*split(head, ":", 1), ""][:2]
        targets = self.variables.expand(left.rstrip("& "), {}).text.split()
        right = right.removeprefix(":")
        assignment = _assignment(";".join([right, *inline]).strip())
        *static, needs = [""] if assignment else split(self.variables.expand(right, {}).text, ":", 1)
        commands = [] if assignment else inline
        if any(HOLE in word for word in (*targets, needs)):
            running.give_up(self.call, self.file, "a rule whose targets are computed")
        for target in targets:
            stem = stem_of(static[0].strip(), target) or "" if static else ""
            words = [word.replace("%", stem, 1) if static else word for word in needs.replace("|", " ").split()]
            self.rules.setdefault(target.removeprefix("./"), []).append(Rule(words, commands, assignment, stem))
            if (suffixes := _SUFFIX_RULE.fullmatch(target)) and suffixes[2] and not words:
                self.rules.setdefault("%" + suffixes[2], []).append(Rule(["%" + suffixes[1]], commands))
            special = "%" in target or (target.startswith(".") and "/" not in target)
            if self.first_target is None and not special and not assignment:
                self.first_target = target
        return commands

    def default_goal(self) -> str | None:
        chosen = self.variables.get(".DEFAULT_GOAL", {}) if self.variables.find(".DEFAULT_GOAL") else EMPTY
        return chosen.text.strip() or self.first_target


def _uncommented(line: str) -> str:
    if "#" not in line:
        return line
    return _COMMENT.sub("", line).strip() if "$" not in line or "\\#" in line else split(line, "#", 1)[0].strip()


def _until_endef(line: str) -> str | None:
    return None if _uncommented(line.strip()) == "endef" else line


def _assignment(line: str) -> Assignment | None:
    bare = _MODIFIERS.sub("", line, count=1)
    left, *right = split(bare, "=", 1)
    name = left.rstrip(":?+!")
    if not right or len(split(name, ":;", 1)) > 1:
        return None
    return Assignment(name.strip(), left[len(name) :], right[0].lstrip(), line.removesuffix(bare))
