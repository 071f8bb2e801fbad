"""Follows make from its goals to the commands that it would run."""

import re

from sayso.effects.bash.variables import INHERITED_PATH, check_variable
from sayso.effects.call import Call
from sayso.effects.recipes import running
from sayso.effects.recipes.make_text import Variable, Variables, stem_of
from sayso.effects.recipes.makefile import Makefile, Rule
from sayso.effects.recipes.names import sounds_harmful
from sayso.effects.recipes.running import RecipeFile
from sayso.effects.values import EMPTY, NAME, Value, joined

# Marks a variable from make's command line, which outranks the makefile in the makes that it starts too.
_OVERRIDE = "make-override"
_NAMES = ("GNUmakefile", "makefile", "Makefile")
_GENERATED = re.compile(r"generated (by|file|automatically)|DO NOT EDIT", re.IGNORECASE)
_INSTALLS = re.compile(r"install([-/]strip|-(exec|data))?|altinstall")
_DRY_RUN = ("-n", "--dry-run", "--just-print", "--recon", "-q", "--question")
# Make's own rules, which no makefile spells out, run these.
_IMPLICIT = re.compile(r"CC|CXX|CPP|AS|AR|LD|FC|YACC|LEX|(C|CXX|CPP|LD)FLAGS|LDLIBS|(COMPILE|LINK)\.\w+")


def make(call: Call) -> None:
    running.start(call)
    overrides = {name: value for name, value in call.variables.items() if _OVERRIDE in value.taint}
    if call.has("-e", "--environment-overrides"):
        overrides |= call.variables
    goals, given = [], {}
    for operand in call.operands:
        name, sign, text = operand.text.partition("=")
        if sign:
            given[name.rstrip(":?+ ")] = running.handed_over(call, operand.saying(text)).marked(_OVERRIDE)
        elif not (operand.text.isdecimal() or (call.has("-j", "--jobs") and operand.text == NAME)):
            goals.append(operand)
    for name, value in given.items():
        check_variable(call, name, value)
        if not re.fullmatch(r"[\w-]+", name):
            call.unknown(f"make is given the variable {name[:80]}, which changes how it runs commands", at=value)
    call.variables = {**call.variables, **given}
    variables = Variables(call, overrides | given)
    variables.defined["MAKECMDGOALS"] = Variable(running.handed_over(call, joined(goals, " ")))
    makefile = _read(call, variables)
    if makefile:
        _Build(makefile).run(goals)
    elif not call.has(*_DRY_RUN):
        run_unread_goals(call, goals)
    for name in given.keys() - variables.used:
        running.run_unread(call, (), [given[name]])
    for name, value in given.items():
        if "$" in value.text:
            variables.get(name, {})


def run_unread_goals(call: Call, goals: list[Value]) -> None:
    """Goals of a build file that a tool generated, or that is not there to read."""
    running.run_unread(call, [goal for goal in goals if _is_task(goal.text) or not goal.known])
    for goal in goals:
        if _INSTALLS.fullmatch(goal.text):
            call.emit("write", "build.install", "system", "recoverable", detail="installs the project", at=goal)


def _read(call: Call, variables: Variables) -> Makefile | None:
    makefile = None
    for name in call.values("-f", "--file", "--makefile") or filter(None, [running.find(call, _NAMES, upwards=False)]):
        file = running.load(call, name)
        if file and (file.own or not _GENERATED.search(file.text[:300])):
            makefile = makefile or Makefile(call, file, variables)
            makefile.read(file, name.text.removeprefix(call.cwd + "/"))
    return makefile


def _is_task(target: str) -> bool:
    return "." not in target


class _Build:
    def __init__(self, makefile: Makefile) -> None:
        self._makefile = makefile
        self._call = makefile.call
        self._variables = makefile.variables
        self._patterns = [target for target in makefile.rules if "%" in target]
        self._done: set[str] = set()
        self._dry = False
        self._goal = EMPTY

    def run(self, goals: list[Value]) -> None:
        makefile, call = self._makefile, self._call
        # Make brings the makefiles themselves up to date first, even in a dry run.
        for name in makefile.names:
            if name in makefile.rules or not makefile.file.lenient:
                self._target(name, makefile.file, ())
        self._dry = call.has(*_DRY_RUN)
        for goal in goals or [Value(name) for name in filter(None, [makefile.default_goal()])]:
            self._goal = EMPTY if goal.text in makefile.rules else running.handed_over(call, goal)
            if not (goal.known and self._target(goal.text, makefile.file, ())) and not self._dry:
                run_unread_goals(call, [goal])
        if not makefile.file.lenient:
            self._check_implicit_rules()

    def _check_implicit_rules(self) -> None:
        variables = self._variables
        for name in sorted(variables.defined.keys() - variables.used):
            if _IMPLICIT.fullmatch(name):
                value = variables.get(name, {})
                flags = name.endswith(("FLAGS", "LIBS"))
                self._call.run_shell(joined([Value("cc"), value], " ") if flags else value)

    def _target(self, target: str, file: RecipeFile, chain: tuple[str, ...]) -> bool:
        """Follow a target, and say whether any rule makes it. `chain` has the patterns that led to it."""
        target = target.removeprefix("./")
        rules = self._makefile.rules.get(target, [])
        if target in self._done:
            return True
        if not any(rule.commands for rule in rules):
            matched = self._matching(target, file, chain)
            rules, chain = [*rules, *(rule for _, rule in matched)], (*chain, *(pattern for pattern, _ in matched))
        rules = rules or self._makefile.rules.get(".DEFAULT", [])
        if not rules:
            return False
        if any(rule.assignment for rule in rules) and not file.lenient:
            self._done.clear()  # What has been followed may run otherwise under these variables.
        self._done.add(target)
        if running.is_running(self._call, file, target):
            return True
        wary = not self._dry and _is_task(target) and (sounds_harmful(target) or bool(_INSTALLS.fullmatch(target)))
        outer = dict(self._variables.defined)
        with running.following(self._call, file, target, wary=wary) as inner:
            for rule in rules:
                if rule.assignment:
                    self._makefile.assign(rule.assignment)
            needs = [word for rule in rules for word in rule.prerequisites]
            for word in needs:
                self._target(word, inner, chain)
            for rule in rules:
                self._commands(target, rule, [*rule.prerequisites, *needs])
        self._variables.defined = outer
        return True

    def _matching(self, target: str, file: RecipeFile, chain: tuple[str, ...]) -> list[tuple[str, Rule]]:
        """Every pattern rule that could make it. In a committed file, one use of a pattern stands for all."""
        if any(target in rule.prerequisites for rule in self._makefile.rules.get(".PHONY", [])):
            return []
        found = []
        for pattern in self._patterns:
            stem = stem_of(pattern, target) or stem_of(pattern, target.rpartition("/")[2])
            if stem and pattern not in chain and not (file.lenient and pattern in self._done and "." in target):
                self._done.add(pattern)
                for rule in self._makefile.rules[pattern]:
                    needs = [word.replace("%", stem, 1) for word in rule.prerequisites]
                    found.append((pattern, Rule(needs, rule.commands, rule.assignment, stem)))
        return found

    def _commands(self, target: str, rule: Rule, needs: list[str]) -> None:
        if not rule.commands:
            return
        makefile, variables = self._makefile, self._variables
        everything = " ".join(dict.fromkeys(needs))
        automatic = {"@": target, "<": "".join(needs[:1]), "*": rule.stem, **dict.fromkeys("^+?", everything)}
        for sign, text in list(automatic.items()):
            automatic |= {sign + "D": text.rpartition("/")[0] or ".", sign + "F": text.rpartition("/")[2]}
        local = {sign: Value(text) for sign, text in automatic.items()}
        if target not in makefile.rules or rule.stem:
            # The name comes from a goal, which the makefile did not choose.
            local = {sign: value.marked(*self._goal.taint) for sign, value in local.items()}
        commands = []
        for line in rule.commands:
            expanded = variables.expand(line, local)
            for text in re.split(r"(?<!\\)\n", expanded.text):
                command = text.lstrip("@-+ \t")
                forced = "+" in text.removesuffix(command) or "$(MAKE)" in line or "${MAKE}" in line
                if command and (forced or not self._dry):
                    # The makes that a dry run starts are dry runs too.
                    dry = re.sub(r"(?<![\w./-])make(?= |$)", "make -n", command) if self._dry else command
                    commands.append(expanded.saying(dry))
        if ".ONESHELL" in makefile.rules and commands:
            commands = [joined(commands, "\n")]
        names = list(variables.defined) if makefile.exports_all else sorted(makefile.exported)
        environment = {name: variables.get(name, local) for name in names if name.isidentifier()}
        if "PATH" in environment and environment["PATH"].text.endswith("${PATH}"):
            environment["PATH"] = environment["PATH"].saying(environment["PATH"].text[:-7] + INHERITED_PATH)
        shell = f"{variables.get('SHELL', local).text} {variables.get('.SHELLFLAGS', local).text}"
        for each in commands:
            running.run_script(self._call, each, environment, shell=shell)
