"""Follows Task from its arguments to the commands in a Taskfile."""

import re
from fnmatch import fnmatchcase

import yaml
from msgspec.structs import replace

from sayso.effects.call import Call
from sayso.effects.recipes import running
from sayso.effects.recipes.names import sounds_harmful
from sayso.effects.recipes.running import RecipeFile, items, table
from sayso.effects.values import AUTHORED, EMPTY, HOLE, UNKNOWN, Value, taint_of

_NAMES = [f"{t}askfile{dist}.{end}" for dist in ("", ".dist") for end in ("yml", "yaml") for t in "Tt"]
_TEMPLATE = re.compile(r"\{\{-?\s*(.*?)\s*-?\}\}", re.DOTALL)
_VARIABLE = re.compile(r'\.(\w+)(?:\s*\|\s*default\s+"([^"]*)")?')

Variables = dict[str, Value]


def task(call: Call) -> None:
    running.start(call)
    split = len(call.operands) if call.separator is None else call.separator
    names = [word for word in call.operands[:split] if "=" not in word.text]
    given = {
        word.text.partition("=")[0]: running.handed_over(call, word.saying(word.text.partition("=")[2]))
        for word in call.operands[:split]
        if "=" in word.text
    }
    passed = call.operands[split:]
    file = _load(call, call.value("-t", "--taskfile"))
    if file is None:
        running.run_unread(call, names, [*given.values(), *passed])
        return
    given["CLI_ARGS"] = running.handed_over(call, running.quoted(passed)) if passed else EMPTY
    known = {"ROOT_DIR": file.folder, "USER_WORKING_DIR": call.cwd, "HOME": call.survey.places.home}
    inherited = {name: Value(text) for name, text in known.items()} | dict(call.variables)
    taskfile = _Taskfile(call.moved_to(Value(file.folder)), file, inherited, given, None)
    if not call.has("-l", "--list", "-a", "--list-all", "--summary"):
        for name in names or [Value("default")]:
            taskfile.follow(name, {}, trusting=True)


def _load(call: Call, given: Value | None) -> RecipeFile | None:
    path = call.path(given) if given else None
    if given and not (path and call.survey.disk.is_directory(path)):
        return running.load(call, given)
    return running.load(call, running.find(call.moved_to(given) if given else call, _NAMES, upwards=given is None))


class _Taskfile:
    def __init__(
        self, call: Call, file: RecipeFile, inherited: Variables, given: Variables, root: "_Taskfile | None"
    ) -> None:
        self._call = call
        self._file = file
        self._given = given
        self._root = root or self
        call.survey.step(1 + len(file.text) // 1000)
        try:
            self._data = table(yaml.load(file.text, Loader=yaml.SafeLoader))
        except (yaml.YAMLError, RecursionError, ValueError):
            running.give_up(call, file, "YAML")
            self._data = {}
        with call.survey.inside(call.span, name=file.name, lenient=file.lenient):
            variables = inherited | {"TASKFILE_DIR": Value(file.folder)} | given
            self._environment = self._declare(self._data.get("env"), variables)
            variables |= self._environment
            self._variables = variables | self._declare(self._data.get("vars"), variables) | given

    def follow(self, name: Value, passed: Variables, *, trusting: bool) -> None:
        if name.text.startswith(":"):
            self._root.follow(name.saying(name.text[1:]), passed, trusting=trusting)
            return
        tasks = table(self._data.get("tasks"))
        found = [
            title
            for title, body in tasks.items()
            if fnmatchcase(name.text, title) or name.text in items(table(body).get("aliases"))
        ]
        file = replace(self._file, lenient=self._file.lenient and trusting)
        for title in found:
            if not running.is_running(self._call, file, title):
                with running.following(self._call, file, title, wary=sounds_harmful(name.text, title)) as inner:
                    matched = {"MATCH": name.saying(HOLE).marked(AUTHORED), "TASK": Value(title)}
                    self._run(tasks[title], passed | matched, inner.lenient)
        if not found:
            self._follow_included(name, passed, file)

    def _follow_included(self, name: Value, passed: Variables, file: RecipeFile) -> None:
        running.run_unread(self._call, [name])
        prefix, _, rest = name.text.partition(":")
        for namespace, entry in table(self._data.get("includes")).items():
            settings = table(entry) or {"taskfile": entry}
            if prefix not in (namespace, *items(settings.get("aliases"))) and not settings.get("flatten"):
                continue
            beside = self._call.moved_to(Value(file.folder))
            included = _load(beside, self._render(settings.get("taskfile"), self._variables))
            if included is None:
                running.give_up(self._call, file, "an include that cannot be read")
            elif not running.is_running(self._call, included, name.text + " of " + namespace):
                included = replace(included, lenient=included.lenient and file.lenient)
                with running.following(self._call, included, name.text + " of " + namespace, wary=False):
                    call = self._call.moved_to(self._render(settings.get("dir", "."), self._variables))
                    given = self._declare(settings.get("vars"), self._variables) | self._given
                    wanted = name if settings.get("flatten") else name.saying(rest or "default")
                    _Taskfile(call, included, self._variables, given, self._root).follow(wanted, passed, trusting=True)

    def _run(self, body: object, passed: Variables, trusting: bool) -> None:
        settings = table(body) or {"cmds": body}
        variables = self._variables | passed
        variables |= self._declare(settings.get("vars"), variables)
        environment = self._environment | self._declare(settings.get("env"), variables)
        call = self._call.moved_to(self._render(settings.get("dir", "."), variables))
        steps: list[object] = [each if table(each) else {"task": each} for each in items(settings.get("deps"))]
        steps += [step for key in ("if", "preconditions", "status") for step in items(settings.get(key))]
        # A dry run still evaluates variables and conditions.
        if not self._call.has("-n", "--dry", "--status"):
            steps += [*items(settings.get("cmd")), *items(settings.get("cmds"))]
        for step in steps:
            step = table(step).get("defer", step)
            details = table(step) or {"cmd": step}
            local = variables | {"ITEM": UNKNOWN} if "for" in details else variables
            if "task" in details:
                given = self._declare(details.get("vars"), local)
                self.follow(self._render(details["task"], local), given, trusting=trusting)
            for key in details.keys() & {"cmd", "sh", "if"}:
                running.run_script(call, self._render(details[key], local), environment)

    def _declare(self, section: object, outer: Variables) -> Variables:
        declared: Variables = {}
        for name, setting in table(section).items():
            value = self._render(table(setting).get("sh", setting), outer | declared)
            if "sh" in table(setting):
                output = self._call.run_shell(value)
                value = Value(output.text.strip(), None, output.taint | value.taint)
            declared[name] = value
        return declared

    def _render(self, setting: object, variables: Variables) -> Value:
        if not isinstance(setting, str | int | float):
            return UNKNOWN
        text = re.sub(r"^~(?=/|$)", "{{.HOME}}", str(setting))
        values = [self._expression(expression, variables) for expression in _TEMPLATE.findall(text)]
        self._call.survey.step(sum(len(value.text) for value in values) // 1000)
        return running.substituted(text, _TEMPLATE, values)

    @staticmethod
    def _expression(expression: str, variables: Variables) -> Value:
        if simple := _VARIABLE.fullmatch(expression):
            value = variables.get(simple[1])
            if value and (value.text or simple[2] is None):
                return value
            return UNKNOWN if simple[2] is None else Value(simple[2])
        mentioned = [variables[name] for name in re.findall(r"\.(\w+)", expression) if name in variables]
        return Value("" if expression == "exeExt" else HOLE, None, taint_of(mentioned))
