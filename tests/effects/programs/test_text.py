"""What text utilities print is known exactly, or not at all."""

import pytest


@pytest.mark.parametrize(
    ("verdict", "command"),
    [
        ("allow", "cat <<'E' > x.sh\necho a\nE\nsh x.sh"),
        ("deny", "cat <<'E' > x.sh\nrm -rf ~\nE\nsh x.sh"),
        ("deny", "tee x.sh <<'E'\nrm -rf ~\nE\nsh x.sh"),
        ("allow", "rm -rf \"$(cat <<'E'\nbuild\nE\n)\""),
        ("allow", "echo build > f; rm -rf $(cat f)"),
        ("deny", "printf 'rm -rf ' > a; echo '~' > b; cat a b | sh"),
        ("ask", "[ -f x ] && echo none > f; rm -rf data/$(cat f)"),
        ("ask", "echo none > f; rm f; rm -rf data/$(cat f)"),
        ("ask", "echo none > absent/f; rm -rf data/$(cat absent/f)"),
        ("ask", "echo none | { cat > /dev/null; rm -rf data/$(cat); }"),
        ("ask", "printf 'none\\ndata' | { read a; rm -rf \"$(cat)\"; }"),
        ("ask", "echo build | cat -n | sh"),
        ("ask", "rm -rf $(cat)"),
        ("ask", "cat $(echo .env | sort)"),
        ("ask", "cat $(echo .envx | head -c 4)"),
        ("ask", "echo $GITHUB_TOKEN | tee t.txt"),
        ("allow", 'echo \'cd "$(dirname "$0")/.." && rm -rf build\' > scripts/c.sh; sh scripts/c.sh'),
        ("ask", 'echo \'cd "$(dirname "$0")/.." && rm -rf data\' > scripts/c.sh; sh scripts/c.sh'),
        ("ask", "rm -rf data/$(date -d nonsense +%F)"),
        ("allow", "cp notes.md notes-$(date -d yesterday +%F).md"),
        ("ask", "rm -rf data/$(seq 0)"),
    ],
)
def test_output(world, verdict, command):
    world.expect(verdict, command)


def test_decoding_is_named_as_the_reason(world):
    decision = world.expect("ask", "echo 61 | xxd -r -p > a; sh a")
    assert any("decoded" in effect.tags for effect in decision.effects)
