"""Other machines, rsync's deletions, disks and processes."""

import pytest


def effects(world, command):
    return world.check(command).effects


@pytest.mark.parametrize(
    "command", ["ssh db.prod.example ls", "scp README.md me@prod-1:", "rsync -a --delete docs/ prod:docs/"]
)
def test_a_host_name_gives_production(world, command):
    assert "production" in {effect.scope for effect in effects(world, command)}


def test_an_identity_file_is_no_exposure(world):
    assert {effect.sensitivity for effect in effects(world, "ssh -i ~/.ssh/id_ed25519 web1 ls")} == {"none"}


def test_a_remote_command_changes_nothing_here(world):
    found = effects(world, "ssh web1 'rm /home/dev/project/notes.md'")
    assert {effect.scope for effect in found} == {"remote"}


@pytest.mark.parametrize(
    ("flags", "verdict"),
    [
        ("--exclude-from .gitignore", "ask"),
        ("--filter ':- .gitignore'", "ask"),
        ("--exclude '/.env*'", "ask"),
        ("--exclude .env", "deny"),
        ("--exclude '.env*/'", "deny"),
        ("--exclude '/src/.env*'", "deny"),
        ("-f '+ .env' --exclude '.env*'", "deny"),
        ("--exclude-from /dev/null", "deny"),
    ],
)
def test_rsync_leaks_only_the_secrets_that_it_does_not_exclude(world, flags, verdict):
    world.expect(verdict, f"rsync -a {flags} ./ web1:app/")


def test_rsync_deletes_only_what_the_source_lacks(own_world):
    own_world.write({"build/next/results.csv": "new\n"})
    own_world.write({"data/deep/old.csv": "old\n", "build/next/deep/other.csv": "other\n"})
    found = effects(own_world, "rsync -a --delete build/next/ data/")
    assert [effect.target for effect in found if effect.kind == "delete"] == [f"{own_world.project}/data/deep/old.csv"]


def test_rsync_without_a_slash_deletes_only_inside_the_copied_folder(world):
    world.expect("allow", "rsync -a --delete docs data/")
    world.expect("ask", "rsync -a --delete docs/ data/")


def test_a_download_stays_foreign_for_the_session(world):
    decision = world.expect("ask", "scp web1:setup.sh .", "sh setup.sh")
    assert any("downloaded" in effect.tags for effect in decision.effects)


def test_a_crontab_file_is_read_for_its_jobs(own_world):
    own_world.write({"jobs.txt": "MAILTO=dev\n# nightly\n0 3 * * * rm -rf $HOME\n"})
    own_world.expect("deny", "crontab jobs.txt")


@pytest.mark.parametrize("change", ["p=1", "p=$(pgrep node)", "read p", "p=${p%0}", "p+=1", "((p++))"])
def test_a_changed_job_number_is_no_longer_the_lines_own(world, change):
    world.expect("ask", f"sleep 9 & p=$!; {change}; kill $p")


def test_a_trap_may_end_the_lines_own_job(world):
    world.expect("allow", "sleep 9 & p=$!; trap 'kill $p' EXIT")
