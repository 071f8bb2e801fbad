"""Outside programs that tests drive. `.ci/run` installs them under `.tools/`."""

import os
import shutil
from pathlib import Path

import pytest

TOOLS = Path(__file__).parents[2] / ".tools"


def missing(what, cure):
    """A newcomer gets a skip that says what to do; CI may not skip."""
    message = f"{what} is not installed: {cure}"
    if os.environ.get("CI") == "true":
        pytest.fail(message)
    pytest.skip(message)


def program(name, cure="run .ci/install-tools"):
    """The path of an ordinary program, from `.tools/bin` or PATH."""
    search = os.pathsep.join([str(TOOLS / "bin"), os.environ.get("PATH", "")])
    return shutil.which(name, path=search) or missing(name, cure)
