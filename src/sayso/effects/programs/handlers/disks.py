"""Programs that erase whichever disk, partition or image they are given."""

from sayso.effects.call import Call
from sayso.effects.files import writing
from sayso.effects.files.targets import is_stream
from sayso.effects.programs.dispatch import is_triggered

# Program -> what makes it erase. The others that come here always do.
_ERASING = {
    "wipefs": "-a --all -o --offset",
    "sgdisk": "-Z --zap-all -z --zap -o --clear",
    "sfdisk": "--delete",
    "parted": "mklabel mktable",
    "badblocks": "-w",
    "hdparm": "--security-erase --security-erase-enhanced --trim-sector-ranges",
    "mdadm": "--zero-superblock -C --create",
}


def erase(call: Call) -> None:
    if call.name in _ERASING:
        triggers = _ERASING[call.name].split()
        flags = tuple(trigger for trigger in triggers if trigger.startswith("-"))
        if not is_triggered(call, flags) and not any(word.text in triggers for word in call.operands):
            return
    call.emit("admin", "disk.erase", "system", "irreversible", detail="erases a disk, a partition or an image of one")
    for operand in call.operands:
        path = call.path(operand) or operand.shown
        if path.startswith("/dev/") and not is_stream(path) and not path.startswith("/dev/shm/"):
            detail = f"erases {path}"
            call.emit("delete", "disk.erase", "system", "irreversible", target=path, detail=detail, tags=("wipe",))
        elif operand.known and call.survey.disk.exists(path):
            writing.write(call, operand)
