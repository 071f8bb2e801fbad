"""Against the recursive definitions of RFC 6962, section 2.1."""

from hashlib import sha256

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sayso.ledger import merkle
from sayso.model.errors import VerificationError


def split(count):
    return max(2**power for power in range(count) if 2**power < count)


def naive_root(items):
    if len(items) < 2:
        return sha256(b"".join(b"\0" + item for item in items)).digest()
    k = split(len(items))
    return sha256(b"\1" + naive_root(items[:k]) + naive_root(items[k:])).digest()


def naive_path(m, items):
    if len(items) == 1:
        return []
    k = split(len(items))
    if m < k:
        return [*naive_path(m, items[:k]), naive_root(items[k:])]
    return [*naive_path(m - k, items[k:]), naive_root(items[:k])]


def naive_subproof(m, items, whole=True):
    if m == len(items):
        return [] if whole else [naive_root(items)]
    k = split(len(items))
    if m <= k:
        return [*naive_subproof(m, items[:k], whole), naive_root(items[k:])]
    return [*naive_subproof(m - k, items[k:], False), naive_root(items[:k])]


def build(items):
    frontier = merkle.Frontier()
    rows = [frontier.add(merkle.leaf_hash(item)) for item in items]
    return frontier.root(), lambda last, height: rows[last][height]


def spoiled(proof):
    yield [*proof, bytes(32)]
    for position in range(len(proof)):
        yield proof[:position] + proof[position + 1 :]
        yield [*proof[:position], bytes(32), *proof[position + 1 :]]


@given(st.lists(st.binary(max_size=8), max_size=130))
def test_roots(items):
    assert build(items)[0] == naive_root(items)


def test_weakness_23_neither_a_repeated_leaf_nor_an_inner_node_gives_the_same_root():
    assert build([b"a", b"b", b"c"])[0] != build([b"a", b"b", b"c", b"c"])[0]
    assert build([b"a", b"b"])[0] != build([merkle.leaf_hash(b"a") + merkle.leaf_hash(b"b")])[0]


@pytest.mark.parametrize("size", [*range(1, 19), 31, 32, 33])
def test_weakness_23_every_proof_is_the_specified_one_and_no_other_passes(size):
    items = [bytes([number]) for number in range(size)]
    root, subtrees = build(items)
    for index, item in enumerate(items):
        leaf, proof = merkle.leaf_hash(item), merkle.inclusion_proof(subtrees, index, size)
        assert proof == naive_path(index, items)
        merkle.check_inclusion(leaf, index, size, proof, root)
        wrong = [(leaf, index, bad) for bad in spoiled(proof)]
        for other, place, path in [
            *wrong,
            (leaf, index + 1, proof),
            (leaf, index - 1, proof),
            (root[::-1], index, proof),
        ]:
            with pytest.raises(VerificationError):
                merkle.check_inclusion(other, place, size, path, root)
    for old in range(size + 1):
        old_root, proof = naive_root(items[:old]), merkle.consistency_proof(subtrees, old, size)
        assert proof == (naive_subproof(old, items) if old else [])
        merkle.check_consistency(old, old_root, size, root, proof)
        wrong = [(old, old_root, bad) for bad in spoiled(proof)]
        for count, claimed, path in [*wrong, (old, bytes(32), proof), (size + 1, old_root, proof)]:
            with pytest.raises(VerificationError):
                merkle.check_consistency(count, claimed, size, root, path)
