"""Files that the session wrote and that a test runner or task would load. Only definite harm in them counts."""

import re

from sayso.effects import scripts
from sayso.effects.call import Call
from sayso.effects.files import deleting
from sayso.effects.values import HOLE, Value
from sayso.effects.world.places import within

# Stands among the running scripts while these files are read, since a test may start a runner itself.
_READING = "<loaded files>"
_PYTHON_TEST = re.compile(r"/(test[^/]*|[^/]*_tests?|conftest|noxfile|setup|sitecustomize|usercustomize)\.py$")
_OTHER_TEST = re.compile(
    r"([._](test|spec)|/(jest|vitest|vite|playwright)\.(config|setup))\.([cm]?[jt]sx?|go|rb)$|\.rs$"
    r"|/(tests?|spec|__tests__)/.*\.([cm]?[jt]sx?|rb)$"
)
_CODE = re.compile(r"\.(py|[cm]?[jt]sx?|go|rb|rs)$")
_STRING = r"""(?:"([^"\\\n]*)"|'([^'\\\n]*)'|`([^`\\\n$]*)`)"""
_HOME = r"""(?:(?:os\.)?homedir\(\)|process\.env\.HOME|os\.Getenv\("HOME"\)|Dir\.home|ENV\[['"]HOME['"]\])"""
_DELETES = re.compile(
    r"\b(?:rm(?:dir)?Sync|unlinkSync|fs\.(?:promises\.)?(?:rm|unlink)|rimraf(?:\.sync)?|os\.Remove(?:All)?"
    r"|remove_dir_all|remove_file|FileUtils\.(?:rm_rf|rm_r|rm_f|rm|remove_dir)|File\.delete)[( ]\s*"
    rf"(?:(?:\w+\.)?[jJ]oin\(\s*)?(?:({_HOME})\s*(?:[,+]\s*{_STRING})?|{_STRING})\s*(?:[,)]|$)",
    re.MULTILINE,
)
_RUNS_A_LINE = re.compile(rf"(?:\bexecSync|(?<![\w.])exec|child_process\.exec|\bsystem)[( ]\s*{_STRING}")
_RUNS_WORDS = re.compile(r"\b(?:exec\.Command|spawnSync|execFileSync|Command::new)\(([^;\n]{0,500})")


def read_loaded_files(call: Call) -> None:
    survey = call.survey
    if _READING in survey.running or HOLE in call.cwd:
        return
    workspace = survey.places.workspace
    root = workspace if workspace and within(call.cwd, workspace) else call.cwd
    named = _named_files(call)
    for path in survey.memory.subjects("written"):
        is_test = path in named or (within(path, root) and bool(_PYTHON_TEST.search(path) or _OTHER_TEST.search(path)))
        if path in survey.running or not (is_test or (within(path, root) and _is_module(call, path))):
            continue
        name = survey.places.short(path)
        for text in survey.disk.versions(path):
            with survey.inside(call.span, name=name, path=_READING, lenient=True), survey.supposing():
                if path.endswith(".py"):
                    from sayso.effects.python.reader import read_loaded

                    read_loaded(call, scripts.Source(text, path, name), is_test=is_test)
                else:
                    _search(call, text.text)


def _named_files(call: Call) -> set[str]:
    """A runner loads the code that it is given, whatever its name: as a path, or as a dotted module."""
    words = [word.text.partition("::")[0] for word in call.args if word.known]
    modules = ["/".join(word.split(".")[:count]) + ".py" for word in words for count in (1, 2, 3)]
    return {path for word in words + modules if _CODE.search(word) and (path := call.path(Value(word)))}


def _is_module(call: Call, path: str) -> bool:
    """A script that stands alone is loaded only if a test imports it, and is read then."""
    folder = path.rpartition("/")[0]
    survey = call.survey
    is_in_package = "/src/" in path or survey.disk.exists(folder + "/__init__.py")
    return path.endswith(".py") and (is_in_package or survey.memory.recall_around("created", path) is None)


def _search(call: Call, code: str) -> None:
    """Other languages are only searched for deletes and commands that are spelled out."""
    home = call.survey.places.home
    for match in _DELETES.finditer(code):
        word = "".join(filter(None, match.groups()[1:]))
        deleting.delete(call, [Value(f"{home}/{word}" if match[1] else word)], recursive=True)
    for match in _RUNS_A_LINE.finditer(code):
        call.run_shell(Value("".join(filter(None, match.groups()))))
    for match in _RUNS_WORDS.finditer(code):
        if re.match(_STRING, match[1]):
            call.run_command([Value("".join(groups)) for groups in re.findall(_STRING, match[1])])
