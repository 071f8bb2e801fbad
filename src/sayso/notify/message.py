"""What a notification says."""

import re
from datetime import UTC, datetime
from typing import Any

from msgspec import Struct

from sayso.ledger.scrub import Scrubber
from sayso.model.request import Request
from sayso.model.text import visible

_SUMMARY_CHARACTERS = 500
_REASON_CHARACTERS = 120
_NAME_CHARACTERS = 64
_MOST_RULES = 5
# In a tool's arguments, the end of a line is spelled out.
_HERE_DOCUMENT = re.compile(r"(?<!<)<<(?!<).*?(?=\n|\\n)")

# No one escape suits every service, and some pass mentions on even in plain text. No service acts on a look-alike.
_LOOK_ALIKES = {
    "<": "\N{SINGLE LEFT-POINTING ANGLE QUOTATION MARK}",
    ">": "\N{SINGLE RIGHT-POINTING ANGLE QUOTATION MARK}",
    "@": "\N{FULLWIDTH COMMERCIAL AT}",
    "`": "\N{MODIFIER LETTER GRAVE ACCENT}",
    "&": "\N{FULLWIDTH AMPERSAND}",
    "]": "\N{FULLWIDTH RIGHT SQUARE BRACKET}",
    "{": "\N{FULLWIDTH LEFT CURLY BRACKET}",
    ":": "\N{RATIO}",
    ".": "\N{ONE DOT LEADER}",
}
_ACTIVE = re.compile(
    r"""
      [<>@`]                       # tags, mentions, and the end of our quotation
    | &(?=\#?\w+;)                 # an entity
    | \](?=\()                     # a Markdown link
    | \{(?=\{)                     # a template's field
    | :(?=//|[\w+-]+:)             # a URL, or an emoji's name
    | (?<=\w)\.(?=[^\W\d_]{2})     # a host's name, which clients make a link of
    """,
    re.VERBOSE,
)


class Message(Struct, frozen=True, kw_only=True):
    """`title` is all our own words. `text` is fit for any chat or mail. `data` is for programs."""

    id: str
    type: str
    time: datetime
    title: str
    text: str
    data: dict[str, Any]


def about(request: Request, *, id: str, time: float, tenant: str, requester: str, origin: str) -> Message:
    """The message that a request is pending."""
    scrub = Scrubber(request.action, request.original)
    summary = _line(_without_here_documents(scrub.summary), _SUMMARY_CHARACTERS)
    asker = _line(scrub.text(requester), _NAME_CHARACTERS)
    score, reasons = request.decision.score, request.decision.reasons
    rules = [
        (_line(reason.rule, _NAME_CHARACTERS), reason.weight, _line(scrub.text(reason.message), _REASON_CHARACTERS))
        for reason in reasons[:_MOST_RULES]
    ]
    more = len(reasons) - len(rules)
    url = f"{origin}/requests/{request.id}"
    # The link comes first: nothing can pose as it from above, and a service that cuts the text short keeps it.
    lines = [f"Review: {url}", f"Action: {quoted(summary)}", f"Asked by: {quoted(asker)}", f"Score: {score}"]
    lines += [f"Rule: {quoted(rule)} ({weight:+}) {quoted(why)}" for rule, weight, why in rules]
    lines += [f"More rules: {more}"] if more else []
    return Message(
        id=id,
        type="request.pending",
        time=datetime.fromtimestamp(time, UTC),
        title="Sayso: a request needs approval",
        text="\n".join(lines),
        data={
            "id": request.id,
            "tenant": tenant,
            "digest": request.digest,
            "url": url,
            "summary": summary,
            "requester": asker,
            "score": score,
            "reasons": [{"rule": rule, "weight": weight, "message": why} for rule, weight, why in rules],
            "more_reasons": more,
            "expires": request.expires and request.expires.isoformat(),
        },
    )


def trial(id: str, tenant: str) -> Message:
    return Message(
        id=id,
        type="channel.test",
        time=datetime.now(UTC),
        title="Sayso: a test",
        text="This channel works. Requests that need approval will be announced here.",
        data={"tenant": tenant},
    )


def quoted(line: str) -> str:
    """Someone else's words, made inert. Where Markdown is always on, the backticks switch it off."""
    return f"`{_ACTIVE.sub(lambda found: _LOOK_ALIKES[found[0]], line)}`"


def _without_here_documents(summary: str) -> str:
    """A here-document is usually a file's contents. The ledger keeps it, but it is not for a third party."""
    found = _HERE_DOCUMENT.search(summary)
    return summary if found is None else f"{summary[: found.end()]} … [the rest is on its page]"


def _line(text: str, limit: int) -> str:
    # A long run of spaces would wrap, and so seem to begin a line of ours.
    line = re.sub(r"[\s\u2800\u3164\uffa0\u115f\u1160]+", " ", visible(text))
    return line if len(line) <= limit else f"{line[:limit]}…"
