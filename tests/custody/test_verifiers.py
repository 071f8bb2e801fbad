import pytest

from sayso.custody import reading, refusals, verifiers
from tests.support.custody import ARTIFACT

OTHER = "ab" * 20


def test_weakness_5_the_draw_is_random_and_by_root(bench, builder, checker, monkeypatch):
    crowd = bench.dispatch("orchestrator")
    children = [bench.dispatch("orchestrator", crowd).key for _ in range(3)]
    bench.dispatch("agent")
    offered, choose = [], verifiers.secrets.choice
    monkeypatch.setattr(verifiers.secrets, "choice", lambda pool: offered.append(pool) or choose(pool))
    item = bench.hand_in(builder)
    roots, within = offered
    assert sorted(map(sorted, roots)) == sorted([[checker.key], sorted([crowd.key, *children])])
    assert item.verifier in within


def test_weakness_5_a_holder_cannot_have_another_drawn(bench, builder, checker):
    item = bench.hand_in(builder).id
    for _ in range(8):
        bench.dispatch("orchestrator")
    bench.take(builder, item, "request-review")
    bench.take(builder, item, "request-review", "unclaim", artifact=OTHER)
    assert bench.hand_in(builder, item).verifier == checker.key
    assert [entry.step for entry in bench.timeline(item)].count("verifier_drawn") == 1


def test_a_holder_cannot_unseat_its_verifier_by_borrowing_its_name(bench, builder):
    strict = bench.dispatch("orchestrator", agent="strict")
    item, namesake = bench.hand_in(builder).id, bench.dispatch("agent", builder, agent="strict")
    bench.dispatch("orchestrator")
    with pytest.raises(refusals.VerifierConflict):
        bench.hand_in(namesake)
    bench.take(builder, item, "unclaim")
    with pytest.raises(refusals.VerifierConflict):
        bench.take(namesake, item, "contract", "claim")
    assert bench.hand_in(builder, item).verifier == strict.key


def test_a_holder_cannot_unseat_its_verifier_by_borrowing_its_artifact(bench, builder, checker):
    bench.hand_in(bench.dispatch("agent", checker), artifact=OTHER)
    item = bench.hand_in(builder).id
    with pytest.raises(refusals.VerifierConflict):
        bench.take(builder, item, "request-review", artifact=OTHER)
    assert (bench.item(item).artifact, bench.item(item).verifier) == (ARTIFACT, checker.key)


def test_a_verifier_whose_root_takes_the_work_loses_its_seat(bench, builder, checker):
    item = bench.take(checker, bench.hand_in(builder).id, "reject").id
    assert bench.hand_in(bench.dispatch("agent", checker), item).verifier_needed


def test_a_refusal_does_not_undo_a_draw(bench, builder, checker, monkeypatch):
    item = bench.take(checker, bench.hand_in(builder).id, "report", "review-complete").id
    eager, other = bench.dispatch("orchestrator"), bench.dispatch("orchestrator")
    bench.revoke(checker)
    monkeypatch.setattr(verifiers.secrets, "choice", lambda pool: next(one for one in pool if other.key in one))
    with pytest.raises(refusals.NotTheVerifier):
        bench.take(eager, item, "verify")
    assert bench.item(item).verifier == other.key


def test_weakness_13_only_the_drawn_verifier_verifies_and_sees_the_job(bench, builder, checker):
    item = bench.take(checker, bench.hand_in(builder).id, "report", "review-complete").id
    for other in (bench.dispatch("orchestrator"), bench.dispatch("orchestrator", checker)):
        assert not reading.page(bench.ledger, other, (), True, None, 10).items
        with pytest.raises(refusals.NotTheVerifier):
            bench.take(other, item, "verify")
    assert [job.id for job in reading.page(bench.ledger, checker, (), True, None, 10).items] == [item]
    assert bench.take(checker, item, "verify").state == "verified"


@pytest.mark.parametrize("ending", ["revoked = 1", "expires = 1", "suspended = 1"])
def test_an_item_is_flagged_until_a_verifier_can_be_drawn(bench, builder, checker, ending):
    item = bench.hand_in(builder).id
    bench.sql(f"UPDATE credentials SET {ending} WHERE id = ?", checker.key)
    bench.shop.staff()
    bench.shop.staff()
    assert (bench.item(item).verifier, bench.item(item).verifier_needed) == (None, True)
    relief = bench.dispatch("orchestrator")
    bench.shop.staff()
    assert (bench.item(item).verifier, bench.item(item).verifier_needed) == (relief.key, False)
    drawn = [entry.step for entry in bench.timeline(item) if entry.by is None]
    assert drawn == ["verifier_drawn", "verifier_needed", "verifier_drawn"]


def test_a_weaker_level_keeps_a_verifier_and_a_stricter_one_unseats_a_sibling(bench, checker):
    boss = bench.dispatch("orchestrator")
    sibling, item = bench.dispatch("orchestrator", boss), bench.hand_in(bench.dispatch("agent", boss)).id

    def verifier_at(separation):
        bench.settle(separation=separation)
        bench.shop.staff()
        return bench.item(item).verifier

    assert verifier_at("chain") == checker.key
    bench.revoke(checker)
    assert [verifier_at("chain"), verifier_at("root")] == [sibling.key, None]
