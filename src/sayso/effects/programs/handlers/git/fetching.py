"""Fetching, pulling and cloning."""

import re

from sayso.effects import network
from sayso.effects.call import Call
from sayso.effects.files import reading, writing
from sayso.effects.programs.handlers.git import state
from sayso.effects.programs.handlers.git.saving import note_commit
from sayso.effects.programs.handlers.git.settings import check_override, check_stored_credentials
from sayso.effects.programs.handlers.git.unsaved import drop_commits
from sayso.effects.values import DOWNLOADED, HOLE, NAME, Value

REMOTE_NAME = re.compile(r"\w[\w.-]*")
_ADDRESS = re.compile(r"(https?|ssh|git|git\+ssh)://[^-].*|[\w.@][\w.@-]*:(?!:|//).*", re.DOTALL)


def fetch(call: Call) -> None:
    operands = call.operands
    remotes = operands if call.has("--multiple") else operands[:1]
    for remote in remotes or [Value("origin")]:
        _contact(call, remote)
    state.emit_change(call)
    for refspec in operands[len(remotes) :]:
        _, colon, destination = refspec.text.partition(":")
        forced = refspec.text.startswith("+") or call.has("-f", "--force")
        pruned = "*" in destination and call.has("-p", "--prune")
        if colon and destination and (forced or pruned) and not destination.startswith("refs/remotes/"):
            full = destination if destination.startswith("refs/") else "refs/heads/" + destination
            drop_commits(call, [HOLE if "*" in full else full])
        if refspec.secrets:
            network.fetch(call, operands[0], "git.fetch", [refspec])
    if call.command == ("pull",) and not call.has("--ff-only", "-r", "--rebase"):
        note_commit(call)


def query(call: Call) -> None:
    _contact(call, call.operands[0] if call.operands else Value("origin"))
    if call.command[-1] in ("update", "prune"):
        state.emit_change(call)
    elif call.command[-1] == "show" or call.has("--get-url"):
        check_stored_credentials(call, "url")


def clone(call: Call) -> None:
    for setting in call.values("-c", "--config"):
        check_override(call, setting)
    if not call.operands:
        state.emit_read(call)
        return
    source = call.operands[0]
    is_remote = _contact(call, source, named=False)
    name = re.split(r"[/:]", source.text.rstrip("/").removesuffix("/.git").removesuffix(".git"))[-1]
    name += ".git" if call.has("--bare", "--mirror") else ""
    folder = call.operands[1] if len(call.operands) > 1 else source.saying(name)
    origin = call.path(source)
    is_foreign = is_remote or origin is None or call.survey.memory.recall_around("foreign", origin) is not None
    writing.unpack(call, folder, Value("").marked(DOWNLOADED) if is_foreign else Value(""))
    if path := call.path(folder):
        state.note(call, "init", root=path)
        if is_foreign and (call.survey.probe.blind or not call.survey.disk.names_in(path)):
            call.survey.memory.note("foreign", path, DOWNLOADED)


def _contact(call: Call, remote: Value, *, named: bool = True) -> bool:
    """Emit the effect of reading another repository, and say whether it is on another machine."""
    text = remote.text
    if named and REMOTE_NAME.fullmatch(text.replace(NAME, "x")):
        call.emit("read", "git.fetch", "remote", target=remote.shown, detail=f"fetches from {remote.shown}", at=remote)
    elif _ADDRESS.fullmatch(text):
        network.fetch(call, remote, "git.fetch")
    elif not remote.known or ":" in text.removeprefix("file://"):
        call.unknown(f"reaches {remote.shown[:80]}, an address that Sayso cannot follow", "git.transport", remote)
    else:
        reading.inspect(call, remote.saying(text.removeprefix("file://")), "git.fetch")
        return False
    return True
