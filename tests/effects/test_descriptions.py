"""Every bundled description is well formed, and its examples get the verdicts that it claims."""

from collections import Counter

import pytest

from sayso.effects.programs.catalogue import DATA, check_program, index, programs_in

FILES = sorted(DATA.glob("*.toml"))
each_file = pytest.mark.parametrize("path", FILES, ids=[path.stem for path in FILES])


@each_file
def test_descriptions_compile_and_are_indexed(path):
    for name, text in programs_in(path).items():
        check_program(name, text)
        for spelling in (name, *text.aliases):
            assert index()[spelling] == (path, name)


@each_file
def test_examples(path, world):
    faults = []
    for name, text in programs_in(path).items():
        examples = {"allow": text.examples.allow, "ask": text.examples.ask, "deny": text.examples.deny}
        assert any(examples.values()), f"{name} has no examples"
        for verdict, commands in examples.items():
            for command in commands:
                try:
                    world.expect(verdict, command)
                except AssertionError as fault:
                    faults.append(str(fault))
    assert not faults, "\n\n".join(faults)


def test_no_name_is_described_twice():
    names = Counter(
        spelling for path in FILES for name, text in programs_in(path).items() for spelling in (name, *text.aliases)
    )
    assert [name for name, count in names.items() if count > 1] == []
