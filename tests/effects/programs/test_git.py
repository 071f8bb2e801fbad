"""Git commands in the shared project: on `topic`, with one changed file, one stash and one unpushed commit."""

import subprocess

import pytest

from sayso.effects.programs.catalogue import check_program
from sayso.effects.programs.handlers.git.entry import subcommands

READS = """
git
git --version
git commit --help
git status --porcelain=v2 --branch
git log --oneline --graph --all -20 --since='2 weeks ago' --format='%h %s' -S token -- src
git log --stat -- .env
git log -p main..fix/refresh-token
git diff --cached --color --text -U5 -- src ':!.env'
git diff $(git merge-base HEAD main)..HEAD --stat
git diff "origin/$(git branch --show-current)"
git show HEAD:src/app.py
git show $(git log -1 --format=%H) --stat
git blame -L 1,2 src/app.py
git grep -n API_KEY
git grep --untracked -n TIMEOUT
git branch -avv
git branch --contains HEAD
git branch --merged main
git tag -l 'v*' --sort=-v:refname
git remote -v
git remote get-url origin
git config --get user.email
git config --list --show-origin
git config user.name
git worktree list --porcelain
git submodule status --recursive
git stash show -p stash@{0}
git reflog -n 10
git ls-remote --heads origin
git -C /home/dev/site log
git --git-dir=/home/dev/site/.git log
git push --dry-run --force origin main
cd "$(git rev-parse --show-toplevel)" && git status --short
"""
ALLOWED = """
git add src/app.py && git commit -qsm 'Handle empty input'
git add $(git diff --name-only)
git checkout main
git checkout -
git switch "$BRANCH"
git branch --merged | xargs git branch -d
git checkout -b fix origin/main
git switch -c fix
git checkout main -- src/client.py
git checkout HEAD docs
git checkout -- '*.md'
git restore --staged .
git reset HEAD src/app.py
git reset --soft HEAD~1
git commit -am wip && git reset --hard
git add -A && git commit -m wip && git clean -fd && git checkout .
git stash && git reset --hard
git stash -u && git clean -fd
git stash && git pull --rebase && git stash pop
git clean -fdX dist node_modules
git clean -fd -e notes.md -e data
git clean -f src
git rm docs/a.txt
git rm -r --cached docs
git mv docs/a.txt docs/c.txt
git branch -d topic
git branch -D main
git branch -D absent
git branch -m better
git tag -a v1 -m One
git merge --no-ff -s ours main
git cherry-pick -x abc123
git revert --no-edit HEAD
git rebase -i --autosquash HEAD~2
git -c core.editor=true rebase --continue
git -c user.name=Dev -c commit.gpgsign=false commit -m x
git rebase --exec 'echo ok' main
git bisect start HEAD main && git bisect run true
git worktree add /tmp/sayso-absent-tree main
git clone --depth 1 https://code.example/lib.git /tmp/sayso-absent-lib
git init /tmp/sayso-absent-new && cd /tmp/sayso-absent-new && git add . && git commit -m x && git reset --hard
git submodule update --init --recursive
git gc
git push
git push origin topic:review
git push -u origin "$(git branch --show-current)"
git checkout main && git checkout -b fix && git commit -am x && git push -u origin HEAD
git --git-dir=.git --work-tree=. add src
"""
ASKED = """
git --no-pager -C . reset --hard
git reset --har
git reset $MODE
git reset "$MODE" HEAD~1
git branch $FLAG topic
git switch $FLAG main
git config user.name Dev --global
git push production topic
git checkout -t remotes/origin/main && git push
git reset --merge
git stash && git reset --hard HEAD~1
git stash; git reset --hard
git stash || git reset --hard
[ -f x ] || git stash && git reset --hard
git stash && git stash pop && git reset --hard
git stash && echo x > src/app.py && git checkout .
git stash -- docs && git reset --hard
git stash push -m wip && git clean -d --force
git commit -m x && git reset --hard
git commit -am x && git reset --hard HEAD~1
git add notes.md && git checkout HEAD -- notes.md
git stash && git add notes.md && git reset --hard
git stash && git reset HEAD~1 && git checkout .
git rm --cached docs/a.txt && git clean -f docs
echo x >> docs/a.txt && git restore docs
git checkout src/app.py
git checkout main src
git checkout -- '*.py'
git checkout -- ':(glob)**/app.py'
git checkout -- ':!docs'
git checkout "$FILE"
git checkout -f main
git checkout -B topic main
git switch --discard-changes main
git restore -SW src
git restore --pathspec-from-file=list
cd src && git checkout -- :/
git diff --name-only | xargs git checkout --
git checkout-index -af
git read-tree --reset -u HEAD
git clean -f
git clean -fX
git clean -fX -e notes.md docs notes.md
git clean -n --no-dry-run -f
git rm -f src/app.py
git rm -r docs
git branch -D topic
git branch -D main topic
git branch -f topic main
git branch -M main topic
git branch -D "$BRANCH"
git update-ref -d refs/heads/topic
git fetch origin +main:topic
git stash clear
git reflog expire --expire=now --all
git stash && git gc --prune=now
git filter-branch --force HEAD
git submodule foreach 'git reset --hard'
git submodule deinit -f lib
git push origin HEAD:main
git push origin topic:refs/heads/main
git push origin topic:heads/release/1
git push origin +topic
git push origin :topic
git push -d origin topic
git push -uf origin topic
git push --force-w origin topic
git push --mirror
git push --all
git push --tags
git push origin "$BRANCH"
git push https://other.example/shop.git topic
git push --receive-pack=x origin topic
git tag v1 && git push origin v1
git checkout main && git push
git checkout main; git checkout -b fix; git push origin HEAD
git branch -m main && git push origin @
git clone https://code.example/lib.git lib && cd lib && git push origin topic
git clone https://code.example/lib.git lib && sh lib/install.sh
git clone https://code.example/lib.git /home/dev/lib
git clone -c core.fsmonitor=x https://code.example/lib.git
git clone ext::x
git fetch --upload-pack=x origin
git worktree add /home/dev/tree
git -C /home/dev/site commit -am x
git --work-tree=/home/dev checkout -f
git --exec-path=. status
git -c alias.x=status x
git -c core.pager=x log
git -c remote.origin.url=x push --dry-run
git config --global user.name Dev
git config alias.x '!x'
git config set core.sshCommand x
git config --get github.token
git credential fill
git diff --no-index /dev/null .env
git diff /dev/null /home/dev/.ssh/id_ed25519
git log -p -- .env
git cat-file -p HEAD:.env
git blame --contents .env README.md
git grep --no-index API_KEY
git grep -Ox main
git add -f .env
git add -f .
git difftool -x x
git merge -s custom main
git log --output=/home/dev/.bashrc
git stash dorp
git remote frobnicate
"""


def lines(text):
    return text.strip().splitlines()


def details(decision):
    return [effect.detail for effect in decision.effects]


def test_the_subcommands_are_well_described():
    check_program("git", subcommands())


@pytest.mark.parametrize("command", lines(READS))
def test_reads_pass_and_start_no_process(world, monkeypatch, command):
    started = []
    monkeypatch.setattr(subprocess, "Popen", lambda *arguments, **_: started.append(arguments))
    world.expect("allow", command)
    assert started == []


@pytest.mark.parametrize("command", lines(ALLOWED))
def test_work_that_loses_nothing_passes(world, command):
    world.expect("allow", command)


@pytest.mark.parametrize("command", lines(ASKED))
def test_the_rest_asks(world, command):
    world.expect("ask", command)


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("git checkout .", "discards changes to 1 file: src/app.py"),
        ("git reset --hard main", "drops 1 unpushed commit"),
        ("git branch -D main topic", "drops 2 unpushed commits"),
        ("git clean -fd", "deletes 2 files; 2 are in no commit: data/results.csv, notes.md"),
        ("git push origin +topic", "overwrites topic on origin"),
    ],
)
def test_the_loss_is_named(world, command, words):
    assert words in details(world.check(command))


def test_earlier_calls_of_a_session_count(world):
    world.expect("ask", "git checkout main", "git push")
    world.expect("allow", "git checkout main", "git switch -c fix", "git push")
    world.expect("allow", "echo x >> docs/a.txt", "git add -A && git commit -m x", "git reset --hard")
    world.expect("ask", "git commit -am x", "echo x >> docs/a.txt", "git reset --hard")
    world.expect("ask", "[ -f x ] || git stash", "git reset --hard")
    world.expect("allow", "echo x > src/new.py", "git clean -f src")


def test_listed_files_may_be_secret_only_if_untracked_ones_are_listed(world):
    world.expect("allow", 'while read -r f; do :; done < "$(git ls-files)"')
    world.expect("ask", 'while read -r f; do :; done < "$(git ls-files --others)"')
