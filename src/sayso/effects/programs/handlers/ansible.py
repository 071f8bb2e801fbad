"""Ansible's inventories, which are programs if they can be executed."""

import stat

from sayso.effects import scripts
from sayso.effects.call import Call
from sayso.effects.values import Value


def locate(call: Call) -> None:
    for inventory in call.values("-i", "--inventory"):
        path = call.path(inventory)
        if path is None:
            call.unknown("uses an inventory that is not known in advance, and may be a program", at=inventory)
            continue
        mode = call.survey.disk.mode(path)
        is_new_script = any(text and text.text.startswith("#!") for text in call.survey.memory.contents.get(path, ()))
        may_be_script = call.survey.probe.blind and not path.endswith((".ini", ".yml", ".yaml"))
        if is_new_script or may_be_script or (stat.S_ISREG(mode) and mode & stat.S_IXUSR):
            scripts.run_file(call, inventory, None, [Value("--list")])
