"""The way in to the runners whose recipes are read. Each is imported only when a line names it."""

import importlib
from functools import partial

from sayso.effects.call import Call


def _follow(module: str, function: str, call: Call) -> None:
    getattr(importlib.import_module(f"sayso.effects.recipes.{module}"), function)(call)


make = partial(_follow, "make", "make")
just = partial(_follow, "just", "just")
task = partial(_follow, "taskfile", "task")
tox = partial(_follow, "tox", "tox")
mise = partial(_follow, "mise", "bare")
mise_run = partial(_follow, "mise", "run")
mise_exec = partial(_follow, "mise", "execute")
mise_install = partial(_follow, "mise", "install")
