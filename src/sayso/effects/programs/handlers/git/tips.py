"""The one commit that a push would send, where that is certain."""

import re
from collections.abc import Sequence

from sayso.effects.call import Call
from sayso.effects.programs.handlers.git import state
from sayso.effects.world.budget import LookupFailed

_PLAIN_REVISION = re.compile(r"@|\w[\w./+~^-]*", re.ASCII)
_STEERS_GIT = re.compile(r"GIT_(?!TERMINAL_PROMPT$).*|HOME|XDG_CONFIG_HOME")
_MEANINGS = ("{}", "refs/{}", "refs/tags/{}", "refs/heads/{}", "refs/remotes/{}", "refs/remotes/{}/HEAD")
_REPLACEMENTS = "refs/replace/"


def can_be_told(call: Call) -> bool:
    """Whether the policy wants to know, and the repository will be as it is now. Ask before emitting anything."""
    survey = call.survey
    return (
        survey.definitions.needs_artifacts
        and not (survey.disturbed or survey.memory.steps or survey.remote)
        and not any(map(_STEERS_GIT.fullmatch, call.variables))
    )


def commit_pushed(call: Call, refspecs: Sequence[str]) -> str | None:
    sources = {refspec.removeprefix("+").partition(":")[0] for refspec in refspecs}
    if len(sources) != 1 or not _PLAIN_REVISION.fullmatch(source := sources.pop()):
        return None
    try:
        return _commit_of(call, "HEAD" if source == "@" else source)
    except LookupFailed:
        return None


def _commit_of(call: Call, source: str) -> str | None:
    repository = state.repository_of(call)
    # From where the push runs, since a bare repository may lie inside a work tree.
    options = ("--absolute-git-dir", "--verify", "--quiet", "--end-of-options")
    found = repository.ask("-C", call.cwd, "rev-parse", *options, source + "^{commit}") or ""
    folder, _, commit = found.rstrip("\n").rpartition("\n")
    if folder != state.git_folder(call, repository.root) or not re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", commit):
        return None
    # `push` and `rev-parse` choose differently among references of one name, so all of them have to agree.
    names = [meaning.format(source) for meaning in _MEANINGS]
    listed = repository.ask("for-each-ref", "--format=%(refname) %(objectname) %(*objectname)", *names, _REPLACEMENTS)
    if listed is None:
        return None
    for line in filter(None, listed.split("\n")):
        name, *objects = line.rstrip(" ").split(" ")
        if name.startswith(_REPLACEMENTS) or (name in names and objects[-1] != commit):
            return None
    return commit
