"""What `source` would read."""

import re

from sayso.effects.call import Call
from sayso.effects.scripts import Source, sources_of
from sayso.effects.values import Value

# Virtual environments and version managers: their scripts only adjust the shell's own variables.
_ACTIVATION = re.compile(r".*/(bin/activate|\.cargo/env|\.nvm/nvm\.sh|etc/profile\.d/conda\.sh|\.asdf/asdf\.sh)")


def sourced_texts(call: Call, file: Value) -> list[Source]:
    survey = call.survey
    path = call.path(file)
    if path is None:
        return sources_of(call, file)
    untouched = survey.memory.recall("written", path) is None and not survey.memory.recall_around("foreign", path)
    if untouched and _ACTIVATION.fullmatch(path) and survey.disk.source_of(path) == path:
        call.emit("read", "environment.activate", survey.places.scope(path), target=path, at=file)
        return []
    if survey.is_secret(path):
        detail = f"loads the secrets in {survey.places.short(path)}"
        call.emit(
            "read", "secret.load", survey.places.scope(path), sensitivity="high", target=path, detail=detail, at=file
        )
        return []
    return sources_of(call, file)
