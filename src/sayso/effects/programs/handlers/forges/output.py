"""What `--jq` can reach, and what it leaves of a forge's answer."""

import re

from sayso.effects.call import Call
from sayso.effects.programs.handlers.queries import check_jq
from sayso.effects.values import DOWNLOADED, HOLE, NAME, Value

_JQ_FLAG = re.compile(r"(?:--jq|-[A-Za-z]*?q)=?(.*)", re.DOTALL)
_STRING = re.compile(r'"(?:[^"\\]|\\[^(])*+"')
_INNERMOST = re.compile(r"\([^()]*\)")
# A stage that picks among the forge's own values, and so cannot put other text under a field's name.
_PICKS = re.compile(r"(select|sort_by|min_by|max_by)§|first|last|reverse|length|(\.\w*+|\[-?\d*(:\d*)?\]|\?)+")
_LAST_FIELD = re.compile(r"(?:^(?=length)|\.)(\w+)\??$")
_MOST_CHARACTERS = 500
# Fields that the forge fills in itself. Titles, branches and names are other people's text.
_SHAPES = {
    **dict.fromkeys(
        ("number", "iid", "id", "databaseId", "workflowDatabaseId", "run_id", "run_number", "attempt", "length"), NAME
    ),
    **dict.fromkeys(("sha", "oid", "headSha", "head_sha", "headRefOid", "baseRefOid", "total_count"), NAME),
    **dict.fromkeys(("login", "state", "status", "conclusion", "mergeable", "node_id"), NAME),
    **dict.fromkeys(("nameWithOwner", "full_name"), f"{NAME}/{NAME}"),
}


def check_filters(call: Call) -> None:
    """Every word that could be the expression counts, since not every flag before it is known to take a value."""
    for argument, following in zip(call.args, [*call.args[1:], Value(".")], strict=False):
        if match := _JQ_FLAG.fullmatch(argument.text):
            check_jq(call, argument.saying(match[1]) if match[1] else following)


def narrow(call: Call, host: str) -> None:
    """Numbers, commits and the like can be no flag and no path, so later commands may take them."""
    expression = call.value("-q", "--jq")
    field = _picked_field(expression.text) if expression else None
    shape = f"https://{host}/{HOLE}" if field == "url" and call.command != ("api",) else _SHAPES.get(field or "")
    if shape:
        call.output = Value(shape + "\n", None, frozenset({DOWNLOADED}))


def _picked_field(expression: str) -> str | None:
    if len(expression) > _MOST_CHARACTERS or HOLE in expression or "§" in expression:
        return None
    code = _STRING.sub("0", expression)
    if '"' in code or "#" in code or "payload" in code:
        return None
    while _INNERMOST.search(code):
        code = _INNERMOST.sub("§", code).replace("map(select§)", "select§")
    stages = [stage.strip() for stage in code.split("|")]
    last = _LAST_FIELD.search(stages[-1])
    return last[1] if last and all(map(_PICKS.fullmatch, stages)) else None
