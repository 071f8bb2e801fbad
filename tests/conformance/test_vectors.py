import json
from pathlib import Path

import msgspec
import pytest

from sayso.model.decision import needs_of
from sayso.model.effect import Effect
from sayso.model.opinion import Opinion
from sayso.policy.clearing import judged
from sayso.policy.compiled import Policy
from sayso.policy.decide import decide
from sayso.policy.document import When

FILES = {path.stem: json.loads(path.read_text()) for path in Path(__file__).parents[2].glob("conformance/v1/*.json")}
CASES = [
    pytest.param(suite["policy"], case, id=f"{name}: {case['name']}")
    for name, file in sorted(FILES.items())
    for suite in file["suites"]
    for case in suite["cases"]
]


@pytest.mark.parametrize(("policy", "case"), CASES)
def test_the_engine_conforms(policy, case):
    compiled = Policy.from_canonical(json.dumps(policy, sort_keys=True, separators=(",", ":")).encode())
    decision = decide(compiled, msgspec.convert(case["effects"], tuple[Effect, ...]), frozenset(case["lapsed"]))
    decision = judged(compiled, decision, msgspec.convert(case.get("opinions", []), list[Opinion]))
    assert case["expect"] == {
        "verdict": decision.verdict,
        "score": decision.score,
        "reasons": [{"rule": one.rule, "code": one.code, "weight": one.weight} for one in decision.reasons],
        "authority": sorted({name for ruling in decision.rulings for name in ruling.authority}),
        "needs": [msgspec.structs.asdict(need) | {"approvers": list(need.approvers)} for need in needs_of(decision)],
    }


def test_the_vectors_are_one_version_with_unique_names_and_try_every_field_of_when():
    assert {file["version"] for file in FILES.values()} == {1}
    assert len({case.id for case in CASES}) == len(CASES)
    tried = {field for suite in FILES["matching"]["suites"] for field in suite["policy"]["rule"][0]["when"]}
    assert tried == set(When.__struct_fields__)
