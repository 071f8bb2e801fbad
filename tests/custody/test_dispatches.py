import pytest

from sayso.custody import dispatches, reading, refusals, suspension
from sayso.identity import credentials, keys
from sayso.model.errors import Conflict, NotFound, TooManyRequests, Unauthenticated


def statuses(bench, *parties):
    return [bench.described(party).status for party in parties]


def self_deal(bench, party, item, times):
    for _ in range(times):
        with pytest.raises(refusals.SelfReport):
            bench.take(party, item, "report")


def test_each_dispatch_of_a_person_is_a_root_and_a_child_extends_its_parent(bench, builder, checker):
    child = bench.dispatch("agent", checker)
    lineages = [bench.described(party).lineage for party in (builder, checker, child)]
    assert lineages == [(builder.key,), (checker.key,), (checker.key, child.key)]


def test_weakness_12_no_agent_starts_a_root_or_rises_above_itself(bench, builder, checker):
    with pytest.raises(refusals.RootDispatchForbidden):
        bench.dispatch("agent", bench.key("orchestrator", "ci"))
    for role, maker in [("orchestrator", builder), ("user", checker), ("user", bench.ada), ("superadmin", bench.ada)]:
        with pytest.raises(refusals.ExceedsParent):
            bench.dispatch(role, maker)


def test_weakness_24_a_child_stays_within_its_parents_time_scope_and_workspace(bench):
    inside, outside = bench.new_item(), bench.new_item()
    parent = bench.dispatch("orchestrator", bench.key("user", "eve", workspace="/srv/app"), scope=(inside,), seconds=60)
    child = bench.dispatch("orchestrator", parent, seconds=9999)
    assert (bench.described(child).expires, child.workspace) == (bench.described(parent).expires, "/srv/app")
    with pytest.raises(refusals.ExceedsParent):
        bench.dispatch("agent", parent, scope=(inside, outside))
    for stray in (
        lambda: bench.take(child, outside, "contract"),
        lambda: bench.shop.create(child, "More", ("Done",)),
        lambda: reading.item(bench.ledger, child, outside),
        lambda: reading.history(bench.ledger, child, outside),
    ):
        with pytest.raises(refusals.OutOfScope):
            stray()
    assert [item.id for item in reading.page(bench.ledger, child, (), False, None, 10).items] == [inside]
    assert bench.hand_in(bench.dispatch("agent"), outside).verifier_needed


def test_revoking_ends_the_subtree_and_nothing_else(bench, checker):
    child, sibling = bench.dispatch("orchestrator", checker), bench.dispatch("agent", checker)
    grandchild = bench.dispatch("agent", child)
    for other in (checker, sibling):
        with pytest.raises(NotFound), bench.store.write() as tx:
            dispatches.revoke(tx, bench.ledger, child, other.key)
    bench.revoke(child)
    assert statuses(bench, checker, sibling, child, grandchild) == ["active", "active", "revoked", "revoked"]
    with pytest.raises(Unauthenticated):
        bench.take(grandchild, bench.new_item(), "contract")


def test_dispatches_are_not_listed_as_keys_but_end_with_the_key_that_began_them(bench, builder):
    with bench.store.write() as tx:
        assert [key.name for key in keys.page(tx, "local", None, 10)] == ["ada"]
        keys.revoke(tx, bench.ledger, bench.ada.key, by="local:owner")
    assert statuses(bench, builder) == ["revoked"]


def test_a_root_cannot_flood_the_ledger_with_dispatches(bench, builder, checker, monkeypatch):
    monkeypatch.setattr(dispatches, "MOST_IN_AN_HOUR", 3)
    grandchild = bench.dispatch("agent", bench.dispatch("agent", builder))
    with pytest.raises(TooManyRequests):
        bench.dispatch("agent", grandchild)
    assert statuses(bench, bench.dispatch("agent", checker)) == ["active"]


def test_weakness_21_self_dealing_suspends_the_subtree_and_not_the_tenant(bench, checker):
    boss = bench.dispatch("orchestrator")
    cheat = bench.dispatch("agent", boss)
    child, item = bench.dispatch("agent", cheat), bench.hand_in(cheat).id
    self_deal(bench, cheat, item, 2)
    assert statuses(bench, cheat) == ["active"]
    self_deal(bench, cheat, item, 1)
    assert statuses(bench, boss, cheat, child) == ["active", "suspended", "suspended"]
    with pytest.raises(credentials.Suspended), bench.store.read() as tx:
        credentials.authenticate(tx, bench.secrets[child.key], "key")
    assert bench.verify(checker, item).state == "verified"
    with pytest.raises(Conflict, match="reinstate that one"), bench.store.write() as tx:
        suspension.reinstate(tx, bench.ledger, bench.ada, child.key)
    with bench.store.write() as tx:
        suspension.reinstate(tx, bench.ledger, bench.ada, cheat.key)
    assert statuses(bench, cheat, child) == ["active", "active"]


@pytest.mark.parametrize("attempts_each", [1, 3])
def test_fresh_children_do_not_escape_suspension(bench, builder, attempts_each):
    item = bench.hand_in(builder).id
    children = 0
    while statuses(bench, builder) == ["active"]:
        assert (children := children + 1) <= 3
        child = bench.dispatch("agent", builder)
        for _ in range(attempts_each):
            if statuses(bench, child) == ["active"]:
                self_deal(bench, child, item, 1)
    assert statuses(bench, builder, child) == ["suspended", "suspended"]


def test_attempts_are_forgotten_after_an_hour(bench, builder):
    item = bench.hand_in(builder).id
    self_deal(bench, builder, item, 2)
    bench.sql("UPDATE self_dealing SET at = at - 3601")
    self_deal(bench, builder, item, 2)
    assert statuses(bench, builder) == ["active"]
