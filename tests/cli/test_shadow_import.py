import os

import pytest

from sayso.adapters.transcripts import files
from tests.support.commands import sayso
from tests.support.transcripts import DECLINED, bash, claude_code, codex, function, imported, save, use, verdicts


@pytest.fixture(autouse=True)
def hosts(tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "claude"))
    monkeypatch.setenv("CODEX_HOME", str(tmp_path / "codex"))


def test_with_no_transcripts_it_says_where_it_looked(tmp_path):
    text = sayso("shadow", "import").stdout
    assert f"No transcripts found. Looked in:\n  {tmp_path}/claude/projects\n  {tmp_path}/codex/sessions" in text


def test_it_leads_with_the_counts_and_changes_nothing(tmp_path, sayso_home):
    calls = bash("ls"), bash("touch made"), bash("git push --force origin main")
    save(tmp_path / "claude/projects/p/a.jsonl", claude_code(tmp_path, *calls))
    save(tmp_path / "codex/sessions/2026/a.jsonl", codex(tmp_path, function("exec_command", cmd="pwd")))
    before = sorted(tmp_path.rglob("*"))
    text = sayso("shadow", "import").stdout
    assert text.startswith("Of 4 tool calls, Sayso would have\n  passed silently        3   75.0%\n  asked ")
    assert "The gravest calls that ran\n  ask    git push --force origin main" in text
    assert text.endswith("sayso install claude-code --shadow\n")
    assert sorted(tmp_path.rglob("*")) == before
    assert not sayso_home.exists()
    assert imported("--host", "codex")["calls"] == imported(tmp_path, "--host", "codex")["calls"] == 1
    assert verdicts(imported("--policy", "service")) == {"ask": 4}


def test_a_fork_counts_only_what_it_adds(tmp_path):
    save(tmp_path / "a.jsonl", claude_code(tmp_path, bash("ls")))
    save(tmp_path / "b.jsonl", claude_code(tmp_path, bash("ls"), bash("ls", time="2026-04-01T00:00Z"), session="two"))
    found = imported(tmp_path)
    assert (found["calls"], found["duplicates"]) == (2, 1)
    assert imported(tmp_path, "--since", "2026-03-15")["calls"] == 1


def test_damage_is_counted_and_the_rest_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "LONGEST_LINE", 1000)
    good = save(tmp_path / "a.jsonl", claude_code(tmp_path, bash("ls"), bash("echo \ud83d"))).read_bytes()
    strange = b'{"type": "assistant", "sessionId": "one", "message": 7}\n'
    (tmp_path / "a.jsonl").write_bytes(b"\xff{\n" + b"x" * 2500 + b"\n" + strange + good + b'{"type": "us')
    save(tmp_path / "b.jsonl", [{"other": "format"}])
    (tmp_path / "c.jsonl").symlink_to("absent")
    os.mkfifo(tmp_path / "d.jsonl")
    found = imported(tmp_path)
    assert (found["calls"], found["unjudged"]) == (2, 0)
    assert {problem["what"]: problem["first"].rpartition("/")[2] for problem in found["problems"]} == {
        "lines that are not JSON": "a.jsonl:1",
        "lines too long to read": "a.jsonl:2",
        "records of an unknown shape or version": "a.jsonl:3",
        "cut-off last lines": "a.jsonl:8",
        "files in no known format": "b.jsonl",
        "files that cannot be read (No such file or directory)": "c.jsonl",
        "files that cannot be read (not a regular file)": "d.jsonl",
    }


def test_a_files_name_need_not_be_text(tmp_path):
    save(tmp_path / "\udcff.jsonl", [*claude_code(tmp_path, bash("sudo ls")), 7])
    found = imported(tmp_path)
    assert found["gravest"][0]["source"].endswith("\\udcff.jsonl")
    assert found["problems"][0]["first"].endswith("\\udcff.jsonl:3")


def test_a_projects_broken_policy_gives_no_verdict(tmp_path):
    (tmp_path / "sayso.toml").write_text("[[")
    found = imported(save(tmp_path / "a.jsonl", claude_code(tmp_path, bash("ls"))))
    assert (found["unjudged"], verdicts(found)) == (1, {})
    assert "sayso.toml" in found["problems"][0]["what"]


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_invariant_10_secrets_stay_out_of_an_import(tmp_path, options):
    token = "ghp_" + "a1B2" * 9
    calls = [
        bash(f"sudo ./deploy --token {token} \x1b[2J"),
        bash(f"echo {token}", DECLINED, error=True, toolDenialByPerson=True),
        use("mcp__notes__add", {"password": "correct-horse"}, token),
    ]
    text = sayso("shadow", "import", save(tmp_path / "a.jsonl", claude_code(tmp_path, *calls)), *options).stdout
    assert "[redacted]" in text
    assert not any(secret in text for secret in (token, "correct-horse", "\x1b"))
