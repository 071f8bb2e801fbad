"""Languages that are not followed are still searched for deletes and commands that are spelled out."""

import re
from collections.abc import Sequence

from sayso.effects.call import Call
from sayso.effects.files import deleting
from sayso.effects.values import HOLE, Value

_COMMENT = re.compile(r"^[ \t]*+(?://|#|\* |/\*[^*\n]*$).*", re.MULTILINE)
_STRING = r"""(?:"([^"\\\n]*)"|'([^'\\\n]*)'|`([^`\\\n$]*)`)"""
_HOME = (
    r"""(?:(?:os\.|require\(['"](?:node:)?os['"]\)\.)?homedir\(\)|process\.env\.HOME|os\.Getenv\("HOME"\)|Dir\.home"""
    r"""|ENV\[['"]HOME['"]\]|System\.getProperty\(['"]user\.home['"]\))"""
)
_DELETER = (
    r"\b(?:rm(?:dir)?Sync|removeSync|emptyDirSync|unlinkSync|fs\.(?:promises\.)?(?:rm|unlink|remove)|rimraf(?:\.sync|Sync)?"
    r"|os\.Remove(?:All)?|remove_dir_all|remove_file|FileUtils\.(?:rm_rf|rm_r|rm_f|rm|remove_dir)|File\.delete"
    r"|Deno\.remove|rmtree|remove_tree)[( ]\s*"
)
_TARGET = rf"(?:(?:\w+\.)?[jJ]oin\(\s*)?(?:({_HOME})\s*(?:[,+]\s*{_STRING})?|{_STRING})\s*(?:[,;)}}]|$)"
_DELETES = re.compile(_DELETER + _TARGET, re.MULTILINE)
_GRADLE_DELETES = re.compile(rf"(?:\bdelete[( ]\s*|\b[fF]ile\((?=[^\n]{{1,200}}\)\.delete)){_TARGET}", re.MULTILINE)
_DELETES_AN_ARGUMENT = re.compile(_DELETER + r"(?:process\.argv\[(\d)\]|ARGV\[(\d)\])\s*[,)]")
_RUNS_A_LINE = re.compile(
    r"""(?:\bexecSync|(?<![\w.])exec|child_process(?:['"]\))?\.exec|\b(?:system|shell_exec|passthru|popen))[( ]\s*"""
    + _STRING
)
_RUNS_WORDS = re.compile(
    r"\b(?:exec\.Command\(|spawnSync\(|execFileSync\(|Command::new\(|ProcessBuilder\(|commandLine[( ]"
    r"|program\s*=\s*\[)([^;\n]{0,500})"
)
_FORK_BOMB = re.compile(r"\bfork(\(\))? while (fork|1|true)\b|\b(loop|while ?\(1\)) ?\{ ?fork(\(\))?;? ?\}")
_CMAKE_COMMAND = re.compile(r"\b(?:COMMAND\s+|(?i:file)\s*\(\s*(REMOVE)(?:_RECURSE)?\s+)([^()\n]{1,500})")
_CMAKE_KEYWORD = re.compile(r"\s(?:WORKING_DIRECTORY|DEPENDS|COMMENT|VERBATIM|(?:OUTPUT|RESULT|ERROR)_\w+)\b.*")


def search(call: Call, code: str, path: str = "", arguments: Sequence[Value] = ()) -> None:
    """Only what has a definite target counts, and nothing that it finds is taken to have happened."""
    survey, code = call.survey, _COMMENT.sub("", code)
    with survey.inside(call.span, lenient=True), survey.supposing():
        if path.endswith(("/CMakeLists.txt", ".cmake")):
            _search_cmake(call, code)
            return
        for match in (_GRADLE_DELETES if ".gradle" in path else _DELETES).finditer(code):
            word = "".join(filter(None, match.groups()[1:]))
            deleting.delete(call, [Value(f"{survey.places.home}/{word}" if match[1] else word)], recursive=True)
        for match in _DELETES_AN_ARGUMENT.finditer(code):
            place = int(match[1]) - 2 if match[1] else int(match[2])
            deleting.delete(call, list(arguments[place : place + 1]), recursive=True)
        if _FORK_BOMB.search(code):
            call.emit(
                "execute", "process.fork-bomb", "system", "irreversible", detail="starts copies of itself forever"
            )
        for match in _RUNS_A_LINE.finditer(code):
            call.run_shell(Value("".join(filter(None, match.groups()))))
        for match in _RUNS_WORDS.finditer(code):
            if re.match(_STRING, match[1]):
                call.run_command([Value("".join(groups)) for groups in re.findall(_STRING, match[1])])


def _search_cmake(call: Call, code: str) -> None:
    known = {"ENV{HOME}": call.survey.places.home, "{CMAKE_COMMAND}": "cmake"}
    known |= dict.fromkeys(("{CMAKE_SOURCE_DIR}", "{CMAKE_CURRENT_SOURCE_DIR}", "{PROJECT_SOURCE_DIR}"), call.cwd)
    for match in _CMAKE_COMMAND.finditer(code):
        words = [
            Value(re.sub(r"\$(\w*\{\w*\})", lambda variable: known.get(variable[1], HOLE), quoted or bare))
            for quoted, bare in re.findall(r'"([^"]*)"|(\S+)', _CMAKE_KEYWORD.sub("", match[2]))
        ]
        if match[1]:
            deleting.delete(call, words, recursive=True)
        else:
            call.run_command(words)
