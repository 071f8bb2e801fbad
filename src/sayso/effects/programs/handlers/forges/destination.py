"""Which forge, host and repository a command addresses."""

import re

from msgspec import Struct

from sayso.effects import network
from sayso.effects.call import Call
from sayso.effects.values import DOWNLOADED, HOLE, Value, shown, taint_of
from sayso.model.effect import Kind, Reversibility, Trust

_LINK = re.compile(r"(?:https?|ssh)://[^/]*(?:/(?:repos/)?([^/]+/[^/#?]+))?.*|git@[^:]+:(.*)", re.DOTALL)
_HOST_VARIABLES = {"github": ("GITHUB_HOST",), "gitlab": ("GITLAB_HOST", "GL_HOST", "GITLAB_URI", "GITLAB_API_HOST")}


class Destination(Struct, frozen=True):
    """`stranger` means a host that is neither the forge's own nor a trusted one."""

    forge: str
    host: str
    repository: str | None
    stranger: bool


def destination_of(call: Call, repository: Value | None = None) -> Destination:
    """`repository` is one that an operand names. As in the programs, a link outranks it, and it outranks `--repo`."""
    forge = "gitlab" if call.name == "glab" else "github"
    own = f"{forge}.com"
    settings = [call.variables[name] for name in _HOST_VARIABLES[forge] if name in call.variables]
    hosts = [network.host_of(value.text) for value in (*settings, *call.values("--hostname"))]
    names = [call.variables.get("GH_REPO"), call.value("-R", "--repo"), repository]
    named = None
    for value in [*filter(None, names), *(operand for operand in call.operands[:1] if _LINK.fullmatch(operand.text))]:
        named = value.text
        if link := _LINK.fullmatch(named):
            hosts.append(network.host_of(named))
            named = link[1] or link[2]
        elif named.count("/") > 1 and (forge == "github" or "." in named.partition("/")[0]):
            hosts.append(network.host_of(named))
            named = named.partition("/")[2]
    others = [host for host in hosts if host != own and not host.endswith((f".{own}", ".githubusercontent.com"))]
    strangers = [host for host in others if network.trust_in(call, host) == "untrusted"]
    host = next(iter(strangers or others), own)
    return Destination(forge, host, shown(named).removesuffix(".git")[:200] if named else None, bool(strangers))


def emit(
    call: Call,
    place: Destination,
    kind: Kind,
    operation: str,
    detail: str,
    reversibility: Reversibility = "recoverable",
    *,
    secret: bool = False,
    public: bool = False,
) -> None:
    """`secret` says that it handles credentials whatever it is given. `public` is for anyone who has the link."""
    given = call.consumed | taint_of(call.args if kind == "read" else [call.stdin, *call.args])
    carried = [call.survey.places.short(origin) for origin in Value("", None, given - call.excused).secrets]
    trust: Trust | None = "untrusted" if public or (place.stranger and HOLE not in place.host) else None
    if place.stranger:
        # Both programs hand a token from the environment to whichever host they are pointed at.
        detail += f" on {shown(place.host)}, which may be given your token"
    if kind == "read" and (place.stranger or carried):
        kind = "send"
    call.consumed |= {DOWNLOADED}
    call.emit(
        kind,
        f"{place.forge}.{operation}",
        network.remote_scope(call),
        "reversible" if kind == "read" else reversibility,
        sensitivity="high" if secret or carried else "none",
        target=place.repository,
        detail=detail + (f", with the secrets in {', '.join(carried)}" if carried else ""),
        trust=trust,
        data=("credentials",) if secret or carried else (),
    )
