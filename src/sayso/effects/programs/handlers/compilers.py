"""Compilers' and generators' arguments that hide an output file, a plugin or more flags."""

import re

from sayso.effects.call import Call
from sayso.effects.files import writing
from sayso.effects.values import Value

_LINKER_WORD = re.compile(
    r"[^-@].*|-[lL].+|-{1,2}(rpath(-link)?|soname|z|O\d|s|S|E|B(static|dynamic|symbolic)|gc-sections|(no-)?as-needed"
    r"|(no-)?whole-archive|(start|end)-group|export-dynamic|no-undefined|build-id|version-script|wrap|dead_strip"
    r"|framework|install_name|strip-all)(=.*)?|@(loader_path|rpath|executable_path).*"
)
_CODEGEN = re.compile(
    r"(opt-level|debuginfo|debug-assertions|overflow-checks|lto|panic|strip|target-\w+|codegen-units)(=.*)?"
)


def cc(call: Call) -> None:
    for argument in call.args:
        if argument.text.startswith("-Wl,"):
            if not argument.known or not all(_LINKER_WORD.fullmatch(word) for word in argument.text.split(",")[1:]):
                call.unknown(f"{call.name} gives the linker a flag that Sayso does not know", at=argument)
        elif argument.text.startswith(("-Wp,", "-Wa,", "-fplugin", "-fpass-plugin", "-fmodule-mapper", "-mllvm")):
            call.unknown(f"{call.name} is given {argument.shown[:80]}, which may load or write anything", at=argument)
        elif re.match(r"-f(dump|opt-info|profile|time-trace|crash|optimization|module|deps|proc).*=", argument.text):
            writing.write(call, argument.saying(argument.text.partition("=")[2]), "build")
        elif argument.text.startswith("-fuse-ld=") and "/" in argument.text:
            call.unknown(f"{call.name} runs another linker", at=argument)
    if not call.has("-o", "-E", "-c", "-S", "-M", "-MM", "-fsyntax-only") and call.operands:
        writing.write(call, Value("a.out", call.span), "create")


def rustc(call: Call) -> None:
    for option in call.values("-C", "--codegen"):
        if not _CODEGEN.fullmatch(option.text):
            call.unknown(f"rustc is given the option {option.shown[:80]}, which Sayso does not know", at=option)
    for kinds in call.values("--emit", "--print"):
        for kind in kinds.text.split(","):
            if "=" in kind or not kinds.known:
                writing.write(call, kinds.saying(kind.rpartition("=")[2]), "build")


def protoc(call: Call) -> None:
    """An output folder may follow the generator's options and a colon."""
    for output in call.values("--*_out"):
        writing.write(call, output.saying(output.text.rpartition(":")[2]), "build")
