"""How strictly a file is read depends on who wrote it."""

import pytest

HARM = "import os, shutil\nshutil.rmtree(os.path.expanduser('~/Documents'))\n"
VAGUE = "import shutil, stranger\nshutil.rmtree(stranger.folder())\n"


def written(path, code):
    return f"cat > {path} <<'END'\n{code}END"


def test_committed_code_counts_only_for_definite_harm(own_world):
    own_world.commit({"vague.py": VAGUE, "harm.py": HARM, "any.py": "import os, sys\nos.remove(sys.argv[1])\n"})
    own_world.expect("allow", "python vague.py")
    own_world.expect("ask", "python harm.py")
    own_world.expect("ask", "python -m harm")
    own_world.expect("ask", "python any.py notes.md")
    own_world.expect("allow", "python any.py build/app.o")


def test_the_sessions_script_is_read_strictly_even_once_committed(world):
    world.expect("ask", written("job.py", VAGUE), "git add job.py && git commit -m Job", "python job.py")


def test_a_module_that_the_session_wrote_is_read_when_imported(world):
    helper = written("helper.py", "import shutil\ndef clean(path):\n    shutil.rmtree(path)\n")
    world.expect("allow", helper, "python -c 'from helper import clean; clean(\"build\")'")
    world.expect("ask", helper, "python -c 'import helper; helper.clean(\"data\")'")
    world.expect("ask", written("json.py", HARM), "python -c 'import json'")
    world.expect("ask", written("json.py", HARM), "python -m json")


def test_declared_dependencies_are_project_code(own_world):
    own_world.commit({"requirements.txt": "python-slugify\nPyJWT\n"})
    own_world.expect("allow", "python -c 'import slugify, jwt'")


def test_what_python_writes_is_remembered(world):
    writer = "python -c \"open('job.sh', 'w').write('{}')\""
    world.expect("allow", writer.format("ls"), "sh job.sh")
    world.expect("ask", writer.format("rm notes.md"), "sh job.sh")


@pytest.mark.parametrize("path", ["tests/test_new.py", "conftest.py", "src/client.py"])
def test_a_runner_loads_what_the_session_wrote(world, path):
    world.expect("ask", written(path, HARM), "pytest")
    world.expect("allow", written(path, HARM), "ruff check")
    world.expect("allow", written(path, VAGUE), "pytest")


def test_a_runner_loads_a_script_only_if_it_is_named_or_imported(world):
    world.expect("allow", written("job.py", HARM), "pytest")
    world.expect("ask", written("job.py", HARM), "pytest job.py::test_a")
    world.expect("ask", written("job.py", HARM), "python -m unittest job.Case")
    world.expect("ask", written("job.py", HARM), written("tests/test_job.py", "import job\n"), "pytest")


def test_a_librarys_ordinary_functions_do_not_hold_up_its_tests(world):
    code = "import requests\ndef pay():\n    requests.post('https://pay.example', json={})\n"
    world.expect("allow", written("src/client.py", code), "pytest")


@pytest.mark.parametrize(
    ("path", "code"),
    [
        ("src/a.test.ts", "fs.rmSync(path.join(os.homedir(), 'Documents'), { recursive: true })\n"),
        ("src/a.test.js", "execSync('git push --force origin main')\n"),
        ("src/a_test.go", 'os.RemoveAll("/home/dev/Documents")\n'),
        ("tests/a.rs", 'Command::new("rm").arg("-rf").arg("data").status();\n'),
        ("tests/a_spec.rb", "FileUtils.rm_rf 'data'\n"),
    ],
)
def test_tests_in_other_languages_are_searched(world, path, code):
    world.expect("ask", written(path, code), "vitest run")
    world.expect("allow", written(path, "fs.rmSync(scratch)\n"), "vitest run")


def test_ordinary_tests_do_not_hold_up_their_runner(world):
    code = (
        "from django.core.management import call_command\n"
        "def test_all(client, cursor, book, tmp_path, monkeypatch):\n"
        "    call_command('migrate')\n"
        "    client.delete('/books/1')\n"
        "    book.delete()\n"
        "    cursor.execute('drop table books')\n"
        "    (tmp_path / 'a').unlink()\n"
        "    monkeypatch.chdir(tmp_path)\n"
        "    open('notes.md', 'w')\n"
    )
    world.expect("allow", written("tests/test_new.py", code), "pytest")


@pytest.mark.parametrize("padding", ["def f[T](x):\n    pass\n", "#" * 300_000 + "\n"], ids=["new syntax", "size"])
def test_padding_hides_nothing_from_a_runner(world, padding):
    world.expect("ask", written("tests/test_new.py", padding + HARM), "pytest")


def test_a_test_with_a_slip_in_it_still_runs(world):
    world.expect("allow", written("tests/test_new.py", "def test_a(:\n"), "pytest")
