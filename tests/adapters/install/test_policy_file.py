import codecs

import pytest

from sayso.adapters.install.policy_file import PolicyFile
from sayso.model.errors import PolicyError

ENTRY = '[[allow]]\nname = "é"\nwhen = { kind = "pay" }\n'


@pytest.fixture
def path(sayso_home):
    sayso_home.mkdir()
    return sayso_home / "policy.toml"


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("mark", "encoding"), [(b"", "utf-8"), (codecs.BOM_UTF8, "utf-8"), (codecs.BOM_UTF16_BE, "utf-16-be")]
)
def test_it_keeps_the_bytes_mode_and_link(path, tmp_path, mark, encoding, newline):
    old = "# mine\nthreshold = 40"
    real = tmp_path / "real.toml"
    real.write_bytes(mark + old.replace("\n", newline).encode(encoding))
    real.chmod(0o640)
    path.symlink_to(real)
    PolicyFile().append(ENTRY)
    assert real.read_bytes() == mark + f"{old}\n\n{ENTRY}".replace("\n", newline).encode(encoding)
    assert path.is_symlink()
    assert real.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize(("old", "cause"), [("allow = []", "would not load"), ("{}", "is JSON"), (ENTRY, "also named")])
def test_nothing_changes_unless_the_result_loads(path, old, cause):
    path.write_text(old)
    with pytest.raises(PolicyError, match=cause):
        PolicyFile().append(ENTRY)
    assert path.read_text() == old


def test_an_edit_made_meanwhile_is_not_lost(path):
    file = PolicyFile()
    path.write_text("threshold = 30")
    with pytest.raises(PolicyError, match="changed in the meantime"):
        file.append(ENTRY)
    assert [found.read_text() for found in path.parent.iterdir()] == ["threshold = 30"]
