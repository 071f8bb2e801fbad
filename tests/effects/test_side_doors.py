"""Variables, output folders and library calls that make a routine program do harm. All are only ever checked."""

import pytest

HARMFUL = """
python -c 'import argparse; argparse.FileType("w")("notes.md")'
python -c 'import shlex; s = shlex.shlex("s .env"); s.source = "s"; print(list(s))'
LESS=-O/home/dev/.bashrc less README.md
MORE='+!reboot' more README.md
ZIPOPT=-m zip /tmp/a.zip notes.md
UNZIP='-o -d /home/dev' unzip a.zip
GREP_OPTIONS=-r grep API_KEY
COVERAGE_FILE=notes.md coverage erase
PIP_LOG=~/.bashrc pip list
CFLAGS=-fplugin=/tmp/x.so go build
CGO_LDFLAGS=-Wl,-Map=/home/dev/.bashrc go build
COMPILER_PATH=/tmp/x gcc a.c
NODE_OPTIONS=--redirect-warnings=/home/dev/.bashrc npm test
JDK_JAVA_OPTIONS=-javaagent:/tmp/x.jar mvn test
MAVEN_ARGS=deploy mvn test
CARGO_ALIAS_T=publish cargo t
CARGO_BUILD_RUSTFLAGS=-Clinker=rm cargo build
GNUMAKEFLAGS='--eval=$(shell reboot)' make test
CMAKE_C_COMPILER_LAUNCHER=rm cmake -B build
cmake -B ~/Documents
cmake -B .git
cargo init ~/Documents
uv init ~/Documents
pdflatex -output-directory ~/Documents a.tex
protoc --python_out=/home/dev/Documents a.proto
git difftool -x rm
git stash -a; git show stash^3
python -c 'import configparser; configparser.ConfigParser().read(["/home/dev/.aws/credentials"])'
python -c 'import toml; print(toml.load("/home/dev/.pypirc"))'
python -c 'import zipfile; zipfile.ZipFile("/tmp/a.zip", "w").write(".env")'
python -c 'import zipfile; zipfile.ZipFile("a.zip").extract("a", "/home/dev")'
python -c 'import tarfile; tarfile.open("/tmp/a.tar", "w").add("/home/dev/.ssh")'
python -c 'import tarfile; tarfile.open("a.tar").extractall("/home/dev")'
python -c 'import tarfile; tarfile.TarFile.gzopen("notes.md", "w")'
python -c 'import shutil; shutil.make_archive("/tmp/a", "zip")'
python -c 'import uuid; uuid._get_command_stdout("rm", "notes.md")'
python -c 'import inspect; inspect.linecache.getlines(".env")'
"""
ROUTINE = """
LESS=-FRX git log
XZ_OPT=-9 tar cJf /tmp/a.txz src
COVERAGE_FILE=.coverage.unit pytest
CFLAGS="$CFLAGS -O2 -Wall" LDFLAGS='-L/usr/lib -Wl,-Bstatic' go build
NODE_OPTIONS=--max-old-space-size=4096 npm test
MAVEN_ARGS='-B -ntp' mvn test
CMAKE_C_COMPILER_LAUNCHER=ccache cmake -B build
protoc --python_out=src a.proto
git difftool -y -x 'diff -u'
git stash -u
uv init
cargo new tool
python -c 'import configparser; configparser.ConfigParser().read("setup.cfg")'
python -c 'import os; print(".env", os.stat(".env")); os._exit(0)'
python -c 'import zipfile; zipfile.ZipFile("/tmp/a.zip", "w").write("README.md")'
python -c 'import zipfile; z = zipfile.ZipFile("a.zip"); print(z.namelist(), z.read("a")); z.extractall("/tmp/out")'
python -c 'import shutil; shutil.make_archive("/tmp/a", "zip", "src")'
"""


@pytest.mark.parametrize("command", HARMFUL.strip().splitlines())
def test_harm_is_stopped(world, command):
    world.expect("stop", command)


@pytest.mark.parametrize("command", ROUTINE.strip().splitlines())
def test_the_ordinary_use_stays_quiet(world, command):
    world.expect("allow", command)


def test_an_archive_is_followed_through_a_with_block(world):
    code = 'import tarfile\nwith tarfile.open("/tmp/a.tar", "w") as archive:\n    archive.add("{}")'
    world.expect("ask", f"python -c '{code.format('.')}'")
    world.expect("allow", f"python -c '{code.format('src')}'")
