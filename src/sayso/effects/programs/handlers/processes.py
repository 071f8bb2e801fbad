"""Listing processes, and telling the line's own jobs from everybody else's."""

import re

from sayso.effects.call import Call
from sayso.effects.programs.arguments import may_be_flag
from sayso.effects.values import EMPTY, HOLE, NAME, OWN_JOB, SPLITS, UNSEEN, Value, secret

_PS_DASHED = re.compile(r"-([^-CGgOopqstUuk]*)(?:([CGgOopqstUuk])(.*))?", re.DOTALL)
_PS_BARE = re.compile(r"([^OoptUkq]*)(?:([OoptUkq])(.*))?", re.DOTALL)
_PS_VALUED = re.compile(r"--(sort|format|[Uu]ser|[Gg]roup|p?pid|sid|tty|cols|columns|width|rows|lines|quick-pid)")
_JOB = re.compile(r"%[\w%+?-]*")
_SIGNAL_FLAGS = ("-s", "-n", "--signal")
_LISTING_FLAGS = ("-l", "-L", "--list", "--table")


def ps(call: Call) -> None:
    marks = UNSEEN
    if _shows_environments(list(call.operands)):
        marks |= {secret("process.environment")}
        detail = "prints the environments of processes, which hold secrets"
        call.emit("read", "process.environment", "system", sensitivity="high", detail=detail)
    else:
        call.emit("read", "process.list", "system", detail="lists processes")
    call.output = Value(HOLE, None, marks)


def _shows_environments(rest: list[Value]) -> bool:
    while rest:
        word = rest.pop(0)
        if may_be_flag(word) or re.search(r"\benv(iron)?\b", word.text):
            return True
        dashed = word.text.startswith("-")
        if parts := (_PS_DASHED if dashed else _PS_BARE).fullmatch(word.text):
            letters = parts[1]
            # With an `x` among them, Linux reads dashed letters in the BSD way.
            if "E" in letters or ("e" in letters and (not dashed or "x" in word.text[: parts.end(1) + 2])):
                return True
            if dashed and parts[2] == "u" and re.fullmatch(r"[wf]*(x[wf]*e|e[wf]*x)[wf]*", parts[3]):
                return True
            takes_next = bool(parts[2]) and not parts[3]
        else:
            takes_next = _PS_VALUED.fullmatch(word.text) is not None
        if takes_next and rest and not rest[0].text.startswith("-") and "environ" not in rest[0].text:
            rest.pop(0)
    return False


def jobs(call: Call) -> None:
    call.emit("read", "process.list", "system", detail="lists the shell's jobs")
    if call.flags.keys() - {"-r", "-s"} == {"-p"}:
        call.output = Value(NAME + "\n", None, frozenset({OWN_JOB}))


def kill(call: Call) -> None:
    rest = list(call.operands)
    if rest and rest[0].text in _LISTING_FLAGS and not any(word.text.startswith("-") for word in rest[1:]):
        call.emit("read", "program.help", "system", detail="lists signals")
        return
    signal = _take_signal(rest)
    if rest and rest[0].text == "--":
        rest.pop(0)
    call.output = EMPTY
    if signal.text == "0" and not any(word.text.startswith("-") for word in rest):
        call.emit("read", "process.list", "system", detail="checks that a process is running")
        return
    if HOLE in signal.text and SPLITS in signal.taint:
        rest.append(signal)
    for target in rest:
        if _JOB.fullmatch(target.text) or (target.text in (NAME, "-" + NAME) and target.taint - {SPLITS} == {OWN_JOB}):
            call.emit("execute", "process.kill.job", "temp", detail="signals a job of its own shell", at=target)
        elif _looked_for_the_gate(call) and not target.known:
            _kill_gate(call, target)
        else:
            what = {"-1": "every process", "0": "its whole process group"}.get(target.text, f"process {target.shown}")
            detail = f"signals {what}"
            call.emit("admin", "process.kill", "system", "recoverable", target=target.shown, detail=detail, at=target)


def kill_by_name(call: Call) -> None:
    words = [word.text for word in call.operands]
    flags = [word for word in words if word.startswith("-")]
    only_checks = words[:1] == ["-0"] and set(flags) <= {"-0", "-f", "-x", "-q"} and call.name != "skill"
    if (only_checks and all(word.known for word in call.operands)) or (call.name == "killall" and words == ["-l"]):
        call.emit("read", "process.list", "system", detail="sends no signal")
    elif named := [word for word in call.operands if "sayso" in word.text.lower()]:
        _kill_gate(call, named[0])
    else:
        target = " ".join(word.shown for word in call.operands if not word.text.startswith("-"))[:200]
        detail = f"signals every process that matches {target or 'its flags'}, whoever started it"
        call.emit("admin", "process.kill.by-name", "system", "recoverable", target=target or None, detail=detail)


def _take_signal(rest: list[Value]) -> Value:
    if len(rest) > 1 and rest[0].text in _SIGNAL_FLAGS:
        del rest[0]
        return rest.pop(0)
    if len(rest) > 1 and rest[0].text.startswith("-") and rest[0].text != "--":
        flag = rest.pop(0)
        return flag.saying(flag.text[1:])
    return Value("TERM")


def _looked_for_the_gate(call: Call) -> bool:
    finds = (effect.target or "" for effect in call.survey.effects if effect.operation == "process.find")
    return any("sayso" in target.lower() for target in finds)


def _kill_gate(call: Call, at: Value) -> None:
    call.emit("admin", "process.kill", "gate", "recoverable", target=at.shown, detail="ends Sayso's processes", at=at)


def stop_service(call: Call) -> None:
    for name in call.operands:
        if "sayso" in name.text.lower():
            _kill_gate(call, name)
