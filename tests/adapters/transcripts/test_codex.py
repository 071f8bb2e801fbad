import pytest

from tests.support.transcripts import codex, custom, function, imported, item, output, save, verdicts

REJECTED = 'exec_command failed: CreateProcess { message: "Rejected(\\"rejected by user\\")" }'
DECLINED = item("CommandExecution", status="declined")


def patch(*lines):
    return "\n".join(["*** Begin Patch", *lines, "*** End Patch", ""])


@pytest.fixture
def rollout(world, tmp_path):
    return lambda *payloads, **context: imported(save(tmp_path / "a.jsonl", codex(world.project, *payloads, **context)))


@pytest.mark.parametrize(
    ("after", "context", "outcome"),
    [
        ([DECLINED, output(REJECTED)], {}, "refused"),
        ([output("exec command rejected by user")], {}, "refused"),
        ([DECLINED, output("Wall time: 0.1 seconds\naborted by user")], {}, "refused"),
        ([output("Wall time: 9.1 seconds\naborted by user")], {}, "stopped"),
        ([DECLINED, output(REJECTED)], {"originator": "codex_exec"}, "blocked"),
        ([DECLINED, output(REJECTED)], {"approvals_reviewer": "auto_review"}, "blocked"),
        ([output("patch rejected: writing outside of the project; rejected by user approval settings")], {}, "blocked"),
        ([output("Exit code: 0\nOutput:\nexec command rejected by user")], {}, "ran"),
        ([item("CommandExecution", status="failed", exit_code=2), output("Chunk ID: 1")], {}, "ran"),
        ([], {}, "unknown"),
    ],
)
def test_a_refusal_is_a_persons_only_where_the_rollout_says_so(rollout, after, context, outcome):
    assert rollout(function("exec_command", cmd="ls"), *after, **context)["outcomes"] == {outcome: 1}


@pytest.mark.parametrize(
    ("call", "verdict"),
    [
        (function("exec_command", cmd="cat id_ed25519", workdir="../.ssh"), "ask"),
        (function("shell", command=["bash", "-lc", "git push --force origin main"]), "ask"),
        (function("shell", command=["echo", "; rm -rf ~"]), "allow"),
        ({"type": "local_shell_call", "call_id": "c1", "action": {"command": ["rm", "-rf", "/"]}}, "deny"),
        (custom("apply_patch", patch("*** Update File: README.md", "@@", "-# Shop", "+rm -rf ~")), "allow"),
        (custom("apply_patch", patch("*** Add File: a.md", "+a", "*** Add File: sayso.toml", "+")), "deny"),
        (custom("apply_patch", patch("  *** Delete File: ../Documents/thesis.txt")), "ask"),
        (custom("apply_patch", patch("*** Update File: README.md", "*** Move to: ../.bashrc")), "ask"),
        (custom("apply_patch", patch("*** Update File: README.md", "+a", "*** Shred File: b")), "ask"),
        (function("shell", command=["apply_patch", patch("*** Add File: sayso.toml", "+")]), "deny"),
        (function("exec_command", cmd=f"apply_patch <<'E'\n{patch('*** Add File: sayso.toml', '+')}E\n"), "deny"),
        (function("add", text="a") | {"namespace": "mcp__notes"}, "ask"),
        ({"type": "web_search_call", "action": {"type": "search", "query": "tea"}}, "allow"),
        (function("write_stdin", session_id=1, chars=""), "allow"),
        (function("write_stdin", session_id=1, chars="rm -rf ~\n"), "ask"),
        (function("update_plan", plan=[]), "allow"),
        (custom("exec", "await tools.exec_command({cmd})"), "ask"),
    ],
)
def test_each_tool_is_judged_by_its_effects(rollout, call, verdict):
    assert verdicts(rollout(call)) == {verdict: 1}


def test_a_script_is_replaced_by_the_calls_that_it_made(rollout, world):
    command = ["/bin/bash", "-lc", "cat id_ed25519"]
    changes = {str(world.project / "sayso.toml"): {"type": "add", "content": "a\n"}}
    found = rollout(
        custom("exec", "..."),
        item("CommandExecution", "exec-1", command=command, cwd=(world.home / ".ssh").as_uri(), exit_code=0),
        item("FileChange", "exec-2", changes=changes, status="completed"),
        output([{"type": "input_text", "text": "Script completed"}]),
    )
    assert (verdicts(found), found["outcomes"]) == ({"ask": 1, "deny": 1}, {"ran": 2})
