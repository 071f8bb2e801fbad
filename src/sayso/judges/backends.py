"""From a policy's `[[judge.backend]]` to something that can be asked."""

from typing import assert_never

from sayso.judges import criteria, jev, patterns
from sayso.judges.answer import Judge
from sayso.judges.chat import Chat
from sayso.judges.chat_judge import ChatJudge
from sayso.outbound.faults import Misconfigured
from sayso.policy.document import Backend


def model_of(backend: Backend) -> str:
    """The name that receipts give it. For patterns, that of their file."""
    if backend.kind == "rules":
        return backend.file or ""
    return backend.model or (jev.DEFAULT_MODEL if backend.kind == "jev" else "")


def judge_for(backend: Backend) -> Judge:
    """Reads its files and looks for its key, and calls nothing. Raises a `Fault` if it could not answer."""
    match backend.kind:
        case "jev":
            return jev.JevJudge(backend.url, model_of(backend), criteria.in_force())
        case "openai":
            return ChatJudge(chat_for(backend), criteria.in_force())
        case "rules":
            return patterns.PatternJudge(model_of(backend))
        case _:
            assert_never(backend.kind)


def chat_for(backend: Backend) -> Chat:
    if backend.url is None or backend.model is None:
        raise Misconfigured('a judge of kind "openai" needs a `url` and a `model`')
    return Chat(backend.url, backend.model)
