"""Steps, separation and capabilities. The weaknesses are those known of earlier custody systems."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from sayso.consent import permits
from sayso.custody import capabilities, items, reading, refusals
from sayso.custody.steps import Deed
from sayso.custody.workshop import Workshop
from sayso.ledger.audit import Pins
from sayso.ledger.log import Ledger
from sayso.ledger.stored import verify_store
from sayso.model.errors import Forbidden, InvalidInput, NotFound, SaysoError, StoreError, TenantHalted
from sayso.store.database import open_store
from tests.support.custody import ARTIFACT, Bench

OTHER = "ab" * 20
TOKEN = "ghp_" + "a1B2" * 9
BLOCKED = {
    "report": refusals.SelfReport,
    "review-complete": refusals.SelfReview,
    "verify": refusals.SelfVerify,
    "reject": refusals.SelfVerify,
}


def stands_verified(bench, artifact=ARTIFACT):
    with bench.store.read() as tx:
        return items.is_verified(tx, bench.tenant, artifact)


@pytest.mark.parametrize("step", BLOCKED)
@pytest.mark.parametrize("separation", ["root", "chain"])
def test_invariant_7_nobody_verifies_their_own_work(bench, step, separation):
    bench.settle(separation=separation)
    boss = bench.dispatch("orchestrator")
    item = bench.hand_in(bench.dispatch("agent", boss)).id
    with pytest.raises(BLOCKED[step]):
        bench.capability(boss, item, step)
    with pytest.raises(BLOCKED[step]):
        bench.take(boss, item, step, capability=None)
    assert bench.item(item).state == "in_review"


def test_checks_run_in_the_order_role_separation_state_capability(bench, checker):
    boss = bench.dispatch("orchestrator")
    builder = bench.dispatch("agent", boss)
    item = bench.hand_in(builder).id

    def refusal(party):
        with pytest.raises(SaysoError) as raised:
            bench.take(party, item, "verify", capability="forged")
        return raised.value.code

    assert [*map(refusal, (builder, boss, checker))] == ["forbidden", "self_verify_blocked", "invalid_transition"]
    bench.take(checker, item, "report", "review-complete")
    assert refusal(checker) == "cap_rejected"


def test_only_the_holder_moves_its_item(bench, builder):
    item, other = bench.new_item(), bench.dispatch("agent", builder)
    bench.take(builder, item, "contract", "claim")
    for step in ("start", "request-review", "unclaim"):
        with pytest.raises(refusals.NotAssignedAgent):
            bench.take(other, item, step)
    with pytest.raises(refusals.InvalidTransition):
        bench.take(other, item, "claim")


@pytest.mark.parametrize("wrong", [{"title": "Another"}, {"title": None}, {"criteria_count": 3}])
def test_a_contract_must_match(bench, builder, wrong):
    with pytest.raises(refusals.ContractMismatch):
        bench.take(builder, bench.new_item(), "contract", **wrong)


def test_a_rejection_needs_a_reason_and_takes_back_a_verdict(bench, builder, checker):
    item = bench.verify(checker, bench.hand_in(builder).id).id
    with pytest.raises(InvalidInput, match="needs a `reason`"):
        bench.take(checker, item, "reject", reason=" ")
    assert stands_verified(bench)
    assert bench.take(checker, item, "reject").state == "pending"
    assert not stands_verified(bench)


def test_weakness_1_there_is_no_keyless_mode(bench, builder):
    item = bench.take(builder, bench.new_item(), "contract", "claim").id
    with pytest.raises(refusals.MissingCapability):
        bench.take(builder, item, "start", capability=None)
    token = bench.capability(builder, item, "start")
    bench.sql("DELETE FROM signing_keys")
    with pytest.raises(StoreError):
        bench.take(builder, item, "start", capability=token)
    assert bench.item(item).state == "assigned"


def test_weakness_3_a_human_reviewer_has_a_name(bench, builder, checker):
    item = bench.take(checker, bench.hand_in(builder).id, "report").id
    assert bench.take(bench.ada, item, "review-complete").reviewer == "person:ada"
    assert (bench.timeline(item)[-1].by, bench.timeline(item)[-1].lineage) == ("person:ada", None)


@pytest.mark.parametrize("path", ["{0}/", "0000000000000000/{0}/"])
def test_weakness_4_a_lineage_is_never_empty_and_a_damaged_one_permits_nothing(bench, checker, path):
    builder = bench.dispatch("agent", bench.dispatch("orchestrator"))
    item = bench.hand_in(builder).id
    with pytest.raises(StoreError):
        bench.sql("UPDATE dispatches SET lineage = '' WHERE id = ?", builder.key)
    bench.sql("UPDATE dispatches SET lineage = ? WHERE id = ?", path.format(builder.key), builder.key)
    with pytest.raises(refusals.UnresolvableLineage):
        bench.take(checker, item, "report")
    assert bench.item(item).verifier_needed


def test_weakness_6_a_capability_is_bound_to_tenant_item_step_party_attempt_and_time(bench, builder, checker):
    item, second = bench.hand_in(builder).id, bench.hand_in(builder).id
    abroad = Bench(bench.store, "acme")
    foreign = abroad.hand_in(abroad.dispatch("agent")).id
    good = bench.capability(checker, item, "report")
    for wrong in (
        abroad.capability(abroad.dispatch("orchestrator"), foreign, "report"),
        bench.capability(checker, second, "report"),
        bench.capability(checker, item, "reject"),
        bench.capability(bench.dispatch("agent", checker), item, "report"),
        good[:-1] + ("1" if good.endswith("0") else "0"),
        good.partition(".")[0],
    ):
        with pytest.raises(refusals.CapabilityRejected):
            bench.take(checker, item, "report", capability=wrong)
    with pytest.raises(NotFound):
        bench.take(checker, foreign, "report")
    bench.take(builder, item, "request-review", artifact=OTHER)
    with pytest.raises(refusals.CapabilityRejected):
        bench.take(checker, item, "report", capability=good, artifact=OTHER)


def test_a_capability_expires_and_the_store_cannot_extend_it(bench, builder, monkeypatch):
    item = bench.take(builder, bench.new_item(), "contract", "claim").id
    monkeypatch.setattr(capabilities, "SECONDS", -1)
    token = bench.capability(builder, item, "start")
    for _ in range(2):
        with pytest.raises(refusals.CapabilityRejected):
            bench.take(builder, item, "start", capability=token)
        bench.sql("UPDATE permits SET expires = expires + 1000")


def test_a_raced_capability_is_consumed_once(store_location):
    def race(act):
        def run(store):
            barrier.wait(30)
            try:
                return bool(act(store))
            except (refusals.InvalidTransition, refusals.CapabilityRejected):
                return False

        with ThreadPoolExecutor(4) as pool:
            return sorted(pool.map(run, [one, two] * 2))

    def consume(store):
        with store.write() as tx:
            return capabilities.consume(tx, purpose, token)

    def start(store):
        return Workshop(Ledger(store), anchor_enforced=False).take(builder, item, "start", Deed(capability=token))

    barrier = threading.Barrier(4)
    with closing(open_store(store_location)) as one, closing(open_store(store_location)) as two:
        bench = Bench(one)
        builder, checker = bench.dispatch("agent"), bench.dispatch("orchestrator")
        item = bench.take(builder, bench.new_item(), "contract", "claim").id
        # First alone, since in a step the item's state would stop the losers too.
        purpose = capabilities.Purpose("local", item, "start", 1, f"{builder.key}/")
        token = bench.capability(builder, item, "start")
        assert race(consume) == [False, False, False, True]
        token = bench.capability(builder, item, "start")
        assert race(start) == [False, False, False, True]
        assert [entry.step for entry in bench.timeline(item) if not entry.refused].count("start") == 1
        bench.take(builder, item, "request-review")
        for _ in range(3):
            with pytest.raises(refusals.SelfReport):
                bench.take(bench.dispatch("agent", builder), item, "report")
        assert bench.described(builder).status == "suspended"
        assert bench.verify(checker, item).state == "verified"


def test_weakness_7_unattributed_work_cannot_be_vouched_for(bench, checker):
    item = bench.new_item()
    for step in BLOCKED:
        with pytest.raises(refusals.MissingAssignedAgent):
            bench.take(checker, item, step)
    with pytest.raises(StoreError):
        bench.sql("UPDATE work_items SET state = 'reported'")


def test_weakness_8_the_caller_is_compared_even_with_no_verifier(bench):
    boss = bench.dispatch("orchestrator")
    item = bench.take(bench.dispatch("agent"), bench.hand_in(bench.dispatch("agent", boss)).id, "report").id
    assert bench.take(bench.ada, item, "review-complete").verifier is None
    with pytest.raises(refusals.SelfVerify):
        bench.take(boss, item, "verify")


def test_weakness_9_fields_cannot_slide_into_each_other(bench):
    binding = permits.Binding("local", "w1", "step:start", "attempt:1", "custody", "ab/")
    slid = permits.Binding("local", "w1s", "tep:start", "attempt:1", "custody", "ab/")
    with bench.store.write() as tx:
        permit = permits.mint(tx, binding, 2.0)
        assert [permits.consume(tx, permit, one, 1.0) for one in (slid, binding)] == [False, True]


def test_weakness_11_a_single_root_works_at_chain_level_and_the_entry_says_so(bench):
    boss = bench.dispatch("orchestrator", agent="boss")
    sibling = bench.dispatch("orchestrator", boss)
    item = bench.hand_in(bench.dispatch("agent", boss))
    assert item.verifier_needed
    with pytest.raises(refusals.SelfReport):
        bench.take(sibling, item.id, "report")
    bench.settle(separation="chain")
    assert bench.verify(sibling, item.id).state == "verified"
    levels = {entry.step: entry.separation for entry in bench.timeline(item.id)}
    assert (levels["request-review"], levels["verify"]) == ("root", "chain")


def test_weakness_15_asking_again_repeats_or_replaces_a_capability(bench, builder, monkeypatch):
    item = bench.take(builder, bench.new_item(), "contract", "claim").id
    [old] = {bench.capability(builder, item, "start") for _ in range(5)}
    assert [entry.step for entry in bench.timeline(item)].count("capability") == 1
    monkeypatch.setattr(capabilities, "SECONDS", 3 * capabilities.SECONDS)
    new = bench.capability(builder, item, "start")
    with pytest.raises(refusals.CapabilityRejected):
        bench.take(builder, item, "start", capability=old)
    assert bench.take(builder, item, "start", capability=new).state == "implementing"


def test_weakness_16_new_work_voids_an_old_review(bench, builder, checker):
    item = bench.take(checker, bench.hand_in(builder).id, "report", "review-complete").id
    with pytest.raises(refusals.ArtifactMismatch):
        bench.take(checker, item, "verify", artifact=OTHER)
    after = bench.take(builder, item, "request-review", artifact=OTHER)
    assert (after.state, after.attempt, after.reviewer) == ("in_review", 2, None)
    with pytest.raises(refusals.InvalidTransition):
        bench.take(checker, item, "verify", artifact=OTHER)
    bench.verify(checker, item, artifact=OTHER)
    assert (stands_verified(bench), stands_verified(bench, OTHER)) == (False, True)


def test_weakness_17_force_unclaim_is_no_short_cut(bench, builder, checker):
    item = bench.take(checker, bench.hand_in(builder).id, "report", "review-complete", "force-unclaim").id
    with pytest.raises(refusals.MissingAssignedAgent):
        bench.take(checker, item, "verify")
    bench.hand_in(builder, item)
    with pytest.raises(refusals.InvalidTransition):
        bench.take(checker, item, "verify")


def test_weakness_18_whoever_held_an_item_is_remembered(bench, builder, checker):
    item = bench.take(bench.dispatch("agent", checker), bench.new_item(), "contract", "claim", "unclaim").id
    assert bench.hand_in(builder, item).verifier_needed
    with pytest.raises(refusals.SelfReport):
        bench.take(checker, item, "report")


def test_a_new_item_does_not_disown_an_artifact(bench, builder, checker):
    bench.hand_in(bench.dispatch("agent", checker))
    with pytest.raises(refusals.SelfReport):
        bench.take(checker, bench.hand_in(builder, artifact=ARTIFACT.upper()).id, "report")


@pytest.mark.parametrize("held_by_a_child", [False, True])
@pytest.mark.parametrize("judged_by_a_child", [False, True])
def test_a_named_agent_is_refused_under_any_root(bench, held_by_a_child, judged_by_a_child):
    holder, judge = bench.dispatch("agent", agent="Bob"), bench.dispatch("orchestrator", agent="bob")
    item = bench.hand_in(bench.dispatch("agent", holder) if held_by_a_child else holder).id
    with pytest.raises(refusals.SelfReport):
        bench.take(bench.dispatch("agent", judge) if judged_by_a_child else judge, item, "report")


def test_weakness_19_a_tenant_can_want_three_parties(bench, builder, checker):
    bench.settle(distinct_parties=True)
    item, reporter = bench.hand_in(builder).id, bench.dispatch("orchestrator")
    with pytest.raises(refusals.SameParty):
        bench.take(checker, item, "report")
    bench.take(reporter, item, "report")
    for party in (reporter, checker):
        with pytest.raises(refusals.SameParty):
            bench.take(party, item, "review-complete")
    bench.take(bench.ada, item, "review-complete")
    assert bench.take(checker, item, "verify").state == "verified"


def test_wanting_three_parties_reaches_work_that_was_already_reviewed(bench, builder, checker):
    item = bench.hand_in(builder).id
    bench.take(bench.dispatch("orchestrator"), item, "report", "review-complete")
    bench.settle(distinct_parties=True)
    with pytest.raises(refusals.SameParty):
        bench.take(checker, item, "verify")


def test_weakness_20_a_step_its_capability_and_its_entry_commit_together(bench, builder, monkeypatch):
    def full(*_):
        raise StoreError("the disk is full")

    item = bench.take(builder, bench.new_item(), "contract", "claim").id
    token = bench.capability(builder, item, "start")
    with monkeypatch.context() as patch:
        patch.setattr(bench.ledger, "append", full)
        with pytest.raises(StoreError):
            bench.take(builder, item, "start", capability=token)
    assert bench.item(item).state == "assigned"
    bench.take(builder, item, "start", capability=token)
    assert [entry.step for entry in bench.timeline(item)] == ["create", "contract", "claim", "capability", "start"]
    verify_store(bench.ledger, Pins())


def test_a_repeated_refusal_is_recorded_once(bench, builder):
    item = bench.new_item()
    for _ in range(5):
        with pytest.raises(refusals.InvalidTransition):
            bench.take(builder, item, "claim")
        with pytest.raises(Forbidden):
            bench.take(builder, item, "verify")
    assert [entry.refused for entry in bench.timeline(item)] == [None, "invalid_transition"]


def test_secrets_reach_neither_the_item_nor_the_ledger(bench, builder, checker):
    item = bench.shop.create(bench.ada, f"Rotate {TOKEN}", (f"{TOKEN} is dead", "Tests pass"))
    bench.take(builder, item.id, "contract", title=f"Rotate {TOKEN}")
    bench.hand_in(builder, item.id, title=item.title)
    reviewed = bench.take(checker, item.id, "report", "review-complete", findings=(f"found {TOKEN}",))
    rejected = bench.take(checker, item.id, "reject", reason=f"{TOKEN} still works")
    assert "found" in reviewed.findings[0]
    assert "still works" in rejected.rejection
    assert TOKEN not in repr([reviewed, rejected, reading.history(bench.ledger, builder, item.id)])


def test_a_halted_tenant_can_be_read_and_not_written(bench, builder, checker):
    item = bench.hand_in(builder).id
    token = bench.capability(checker, item, "report")
    bench.settle(halted=1.0, halt_cause="a drill")
    for write in (
        bench.new_item,
        lambda: bench.dispatch("agent"),
        lambda: bench.capability(checker, item, "reject"),
        lambda: bench.take(checker, item, "report", capability=token),
    ):
        with pytest.raises(TenantHalted):
            write()
    assert reading.item(bench.ledger, builder, item).state == "in_review"
