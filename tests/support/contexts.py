"""Typed Security Contexts: valid ones, and ones with faults."""

import copy

from hypothesis import strategies as st

BOUND = "chat://ops"
ROUTINE = {
    "tsc_version": "2.0",
    "subject": {"kind": "service"},
    "action": {"kind": "message_post", "operation": "report.deliver"},
    "data": {"classes": ["internal"], "egress": {"to": BOUND, "destination_trust": "trusted"}},
    "permissions": {"requested": ["post"], "granted": ["post"]},
    "provenance": {"source": "trusted_metadata"},
}
BARE = {"tsc_version": "2.0", "subject": {"kind": "agent"}, "provenance": {"source": "client_asserted"}}


def changed(context, changes):
    """`changes` are by dotted name, and `...` removes a field."""
    context = copy.deepcopy(context)
    for path, value in changes.items():
        *parents, name = path.split(".")
        inner = context
        for parent in parents:
            if not isinstance(inner.get(parent), dict):
                inner[parent] = {}
            inner = inner[parent]
        inner[name] = copy.deepcopy(value)
        if value is ...:
            del inner[name]
    return context


def _one_of(words):
    return st.sampled_from([form for word in words.split() for form in (word, f" {word.upper()}\n")])


_TIER = _one_of("trusted verified unverified unknown")
_TEXT = st.sampled_from([BOUND, "https://paste.example", "", " Cafe\u0301. .", "İẞ\0", "A.b.."]) | st.text(max_size=6)
_SCOPES = st.lists(st.sampled_from(["post", "POST ", "pay", "admin", ""]), max_size=3)
_CLASS = _one_of("public internal confidential pii financial credential secret regulated unknown")
_DECIDING = {
    "action.kind": _one_of(
        "tool_call http_request data_read data_write data_egress message_post payment code_exec file_access other"
    ),
    "provenance.source": _one_of("client_asserted adapter_derived engine_derived trusted_metadata"),
    "provenance.attestation.verified": st.booleans(),
    "target.trust_tier": _TIER,
    "tool.capability_class": _one_of("read write network exec financial admin comms filesystem other"),
    "tool.granted_scopes": _SCOPES,
    "permissions.granted": _SCOPES,
    "permissions.policy_required": _SCOPES,
    "data.classes": st.lists(_CLASS, max_size=3),
    "data.egress.to": _TEXT,
    "data.egress.destination_trust": _TIER,
    "signals.prompt_injection.suspected": st.booleans(),
}
_TEXTS = (
    "subject.id action.operation action.intent provenance.as_of policy.id policy.version target.identifier"
    " target.domain tool.id signals.prompt_injection.sample_ref client_request_id"
)
_OBJECTS = "policy target tool permissions data signals data.egress provenance.attestation signals.prompt_injection"
_FIELDS = {
    **_DECIDING,
    **dict.fromkeys(_TEXTS.split(), _TEXT),
    **dict.fromkeys(_OBJECTS.split(), st.just({})),
    "subject.kind": _one_of("agent human service unknown"),
    "subject.framework": _one_of("langchain crewai autogen ag2 mcp openai_assistants raw other unknown"),
    "subject.trust_tier": _TIER,
    "provenance.attestation.method": _one_of("none signed oauth_introspection mtls"),
    "provenance.evidence_refs": st.lists(_TEXT, max_size=2),
    "target.kind": _one_of("endpoint domain contract account file dataset recipient tool service other unknown"),
    "tool.requested_scopes": _SCOPES,
    "permissions.requested": _SCOPES,
    "signals.prompt_injection.patterns": st.lists(_TEXT, max_size=2),
    "signals.domain_age_days": st.integers(0),
    "signals.scam_keyword_count": st.integers(0),
    "signals.engagement_ratio": st.sampled_from([0, 1, 0.25, -0.0, 1e-7]),
    "signals.onchain": st.dictionaries(_TEXT, _TEXT | st.integers() | st.none(), max_size=2),
}
_LONG = [
    letter * (size + more) for size in (16, 32, 40, 64, 128, 253, 256, 512, 2000) for more in (0, 1) for letter in "xİ."
]
ODD = [
    ...,
    None,
    True,
    -1,
    2,
    1.0,
    1.5,
    10**400,
    float("nan"),
    float("inf"),
    "2.x",
    "3.0",
    "\ud800",
    [],
    {},
    [1],
    [None],
]
ODD += [["x", 1], ["pii"] * 70, {"extra": 1}, {"n": float("nan")}, {"\udc00": 1}, *_LONG, *([text] for text in _LONG)]
PATHS = [*_FIELDS, "tsc_version", "subject", "action", "provenance", "extra"]


def _changes(fields, most):
    pairs = st.sampled_from(list(fields)).flatmap(lambda path: st.tuples(st.just(path), fields[path]))
    return st.lists(pairs, max_size=most).map(dict)


_STARTS = st.sampled_from([ROUTINE, BARE | {"action": {"kind": "other"}}])
valid = st.builds(changed, st.builds(changed, _STARTS, _changes(_DECIDING, 8)), _changes(_FIELDS, 5))
faulty = st.builds(
    changed, valid, st.dictionaries(st.sampled_from(PATHS), st.sampled_from(ODD), min_size=1, max_size=4)
)
