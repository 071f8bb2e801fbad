"""What one command prints, in the hands of the next."""

import pytest

LINE = "n=$(grep -n Shop README.md | cut -d: -f1); "
WORD = "w=$(head -1 README.md); "


@pytest.mark.parametrize(
    "command",
    [
        LINE + 'sed -n "${n},$((n+30))p" README.md',
        """sed -n "$(grep -n Shop README.md | head -1 | cut -d: -f1),+40p" README.md""",
        """n=$(rg -n Shop README.md | awk -F: '{print $1}' | tail -1); sed -n "${n}p" README.md""",
        """for i in $(seq 3); do sed -n "${i}p" README.md; done""",
        "n=$(cat README.md | wc -l | tr -d ' '); echo $((n/2))",
        "n=$(jq '.items | length' tests/sample.json); echo $((n-1))",
        "for c in $(git log --format=%h -5); do git show --stat $c; done",
        "for c in $(git rev-list --reverse --no-merges main..HEAD); do git log -1 $c; done",
        "git log --oneline | grep fix | cut -d' ' -f1 | xargs git show --stat",
        "git show $(git log --format='%h %s' | head -1 | awk '{print $1}')",
        "git for-each-ref --format='%(refname)' refs/heads | while read r; do git log -1 $r; done",
        "c=$(git rev-parse HEAD); git show ${c:0:7}",
        "git reflog -10 --date=iso",
        "git show --name-only --format= HEAD | grep '\\.py$' | xargs cat",
        "git ls-files -o | grep '\\.md$' | xargs cat",
        "git ls-files -o --exclude-standard | xargs cat",
        "git grep -ln TIMEOUT -- '*.py' | xargs sed -i 's/a/b/'",
        "git grep -l TIMEOUT | xargs sed -i 's/a/b/'",
        WORD + 'grep -c "$w" README.md',
        WORD + 'cd src && grep -rn "$w" .',
    ],
)
def test_numbers_hashes_and_listed_files_are_safe_to_pass_on(world, command):
    world.expect("allow", command)


@pytest.mark.parametrize(
    "command",
    [
        LINE + 'sed -i "${n}d" notes.md',
        LINE + 'rm -rf "$n/usr/local/x"',
        """sed -n "$(grep -n a README.md | cut -d: -f2)p" README.md""",
        """sed -n "$(grep -n a README.md notes.md | cut -d: -f1)p" README.md""",
        """sed -n "$(grep -n -A1 a README.md | cut -d: -f1)p" README.md""",
        """sed -n "$(grep -rn a docs | cut -d: -f1)p" README.md""",
        """sed -n "$(grep -n a README.md | rev | cut -d: -f1)p" README.md""",
        """sed -n "$(grep -n a README.md | head -1 - notes.md | cut -d: -f1)p" README.md""",
        """sed -n "$({ grep -n a README.md; cat notes.md; } | cut -d: -f1)p" README.md""",
        """sed -n "$(grep -n a README.md | (cat notes.md; head -1) | cut -d: -f1)p" README.md""",
        "n=$(jq -r '.name, length' tests/sample.json); echo $((n))",
        "git show $(git log --format='%h %b' | cut -d' ' -f1)",
        "git show $(git log --oneline --stat | cut -d' ' -f1)",
        "git show $(git log --oneline | cut -d' ' -f2)",
        "git push origin $(git log --format=%h -5 --all):topic",
        "git log $(git for-each-ref --format='%(subject)')",
        "git ls-files -o | xargs cat",
        "git ls-files -o | grep '\\.env$' | xargs cat",
        "git ls-files -o | grep -v '\\.md$' | xargs cat",
        "find . -type f -print0 | grep -a '\\.md$' | xargs -0 cat",
        "git show --name-only --format= HEAD | xargs cat",
        "git ls-files -oi --exclude-standard | xargs cat",
        "git ls-files -o --exclude-standard | xargs rm",
        "echo > .gitignore; git ls-files -o --exclude-standard | xargs cat",
        "rm .gitignore; git ls-files -o --exclude-standard | xargs cat",
        WORD + 'grep "$w" README.md',
        WORD + 'grep "$w" -c README.md',
        WORD + "grep -c $w README.md",
        WORD + 'grep -l "$w" docs/a.txt | xargs rm',
        WORD + 'cd src && grep -n x "$w"',
    ],
)
def test_what_could_be_other_text_is_not(world, command):
    world.expect("stop", command)


def test_an_untracked_repository_stands_for_its_files(own_world):
    own_world.write({"vendor/tool/work.txt": "unsaved\n"})
    own_world.git("init", "-q", "vendor/tool")
    own_world.expect("stop", "git ls-files -o --exclude-standard vendor | xargs rm -rf")
