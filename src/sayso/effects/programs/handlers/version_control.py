"""Programs that hand their arguments to git."""

from sayso.effects.call import Call
from sayso.effects.values import Value

_TIG_VIEWS = ("log", "show", "reflog", "blame", "grep", "status")


def as_git(call: Call) -> None:
    call.output = call.run_command([Value("git"), *call.args])


def tig(call: Call) -> None:
    view = [] if call.args and call.args[0].text in _TIG_VIEWS else [Value("log")]
    call.run_command([Value("git"), *view, *call.args])
