import itertools
import time
from fnmatch import fnmatchcase

from sayso.effects.world import disk, questions


def test_a_listing_is_reused_only_until_its_folder_changes(tmp_path, monkeypatch):
    monkeypatch.setattr(questions, "_SETTLED_SECONDS", 0.02)
    (tmp_path / "one").touch()
    time.sleep(0.05)
    assert questions.listed(str(tmp_path)) is questions.listed(str(tmp_path))
    (tmp_path / "one").rename(tmp_path / "two")
    assert questions.listed(str(tmp_path)) == ("two",)
    assert questions.listed(str(tmp_path / "absent")) is None


def test_globs_with_stars_match_as_fnmatch_does():
    texts = ["".join(letters) for size in range(5) for letters in itertools.product("ab*", repeat=size)]
    for name, pattern in itertools.product(texts, texts):
        assert disk.glob_matches(name, pattern) == fnmatchcase(name, pattern), (name, pattern)
