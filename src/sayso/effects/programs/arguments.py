"""Sorts a program's arguments into subcommand, flags and operands, by its description."""

from sayso.effects.call import Call
from sayso.effects.programs.description import Command, Flag, subcommand
from sayso.effects.values import COMPUTED, HOLE, SPLITS, Value

HELP_FLAGS = ("--help", "-help", "-h", "--version", "-version", "--usage")


class Arguments:
    """`given` has the role and value of each flag that takes one. `strays` are the flags that nobody listed."""

    __slots__ = ("_call", "_position", "command", "given", "strays")

    def __init__(self, call: Call, command: Command) -> None:
        self.command = command
        self.given: list[tuple[str, Value]] = []
        self.strays: list[Value] = []
        self._call = call
        self._position = 0
        self._sort()

    def _sort(self) -> None:
        call, arguments = self._call, self._call.args
        operands = call.operands
        while self._position < len(arguments):
            command = self.command
            if command.style == "own" and not command.pending:
                operands += arguments[self._position :]
                break
            argument = arguments[self._position]
            self._position += 1
            text = argument.text
            if text == "--":
                call.separator = len(operands)
                operands += arguments[self._position :]
                break
            if text in command.switches:
                call.flags.setdefault(text, []).append(argument)
            elif len(text) > 1 and (text[0] == "-" or (text[0] == "+" and self._listed(text))):
                self._flag(argument)
            elif command.pending and not operands and (child := subcommand(command, text)):
                if command.text.leading:
                    call.leading, call.flags = call.leading | call.flags, {}
                call.command += (text,)
                self.command = child
            else:
                operands.append(argument)
                if argument.taint and not (command.pure or command.text.vets_operands) and may_be_flag(argument):
                    self.strays.append(argument)
                if command.stops and len(operands) > self._before_command():
                    operands += arguments[self._position :]
                    break

    def _before_command(self) -> int:
        """How many operands come before the ones that a wrapper passes on untouched."""
        operands = self.command.plain.operands
        return len(operands.first) if operands and operands.middle == "command" and not self.command.text.stops else 0

    def _flag(self, argument: Value) -> None:
        text, command = argument.text, self.command
        name, sign, attached = text.partition("=")
        found = self._listed(name)
        is_cluster = command.style in ("gnu", "cobra") and text[1] != "-"
        if found and not (command.style == "gnu" and sign and len(name) == 2):
            self._take(*found, argument, attached if sign else None)
        elif is_cluster:
            for position, letter in enumerate(text[1:], 2):
                flag = command.flags.get("-" + letter)
                if flag is None:
                    self._stray(argument, "-" + letter)
                elif flag.roles:
                    self._take("-" + letter, flag, argument, self._attached(flag, argument, text[position:]))
                    break
                else:
                    self._take("-" + letter, flag, argument, None)
        elif command.style == "word" and (short := command.flags.get(text[:2])) and short.roles:
            self._take(text[:2], short, argument, text[2:])
        else:
            self._stray(argument, name)

    def _attached(self, flag: Flag, argument: Value, rest: str) -> str | None:
        """In `-o=x`, getopt takes `=x` for the value, and most newer parsers take `x`."""
        if len(rest) > 1 and rest[0] == "=":
            if self.command.style == "cobra":
                return rest[1:]
            if flag.roles[0] not in ("text", "label"):
                self.strays.append(argument)
        return rest or None

    def _listed(self, name: str) -> tuple[str, Flag] | None:
        command = self.command
        spellings = [name]
        if command.style == "go":
            spellings.append(name[1:] if name.startswith("--") else "-" + name)
        for spelling in spellings:
            if spelling in command.flags:
                return spelling, command.flags[spelling]
        for pattern, listed, flag in command.flag_globs:
            if pattern.match(name) and HOLE not in name:
                return listed, flag
        if command.style == "gnu" and name.startswith("--") and len(name) > 2 and name not in HELP_FLAGS:
            # Long flags may be shortened. Where every flag is listed, one that is not may be some other flag.
            longer = [listed for listed in command.flags if listed.startswith(name)]
            if (
                longer
                and (len(longer) > 1 or not command.any_flag or longer[0] in command.dry_run)
                and not command.pure
            ):
                self.strays.append(Value(name))
            if longer and longer[0] not in command.dry_run:
                return longer[0], command.flags[longer[0]]
        return None

    def _take(self, name: str, flag: Flag, argument: Value, attached: str | None) -> None:
        arguments = self._call.args
        values = [argument.saying(attached)] if attached is not None else []
        while not flag.optional and len(values) < len(flag.roles) and self._position < len(arguments):
            values.append(arguments[self._position])
            self._position += 1
        for value in values:
            if SPLITS in value.taint and COMPUTED in value.taint and not self.command.pure:
                self.strays.append(value)
        self.given += zip(flag.roles, values, strict=False)
        self._call.flags.setdefault(name, []).extend(values or [argument])

    def _stray(self, argument: Value, name: str) -> None:
        command = self.command
        # Before a subcommand, a flag's value could pass for the subcommand.
        misleading = command.pending and not self._call.operands and "=" not in argument.text
        misleading = misleading and self._position < len(self._call.args)
        doubtful = not command.any_flag or misleading or command.stops or (HOLE in name and not command.pure)
        if doubtful and argument not in self.strays:
            self.strays.append(argument)
        self._call.flags.setdefault(name, []).append(argument)


def may_be_flag(value: Value) -> bool:
    """Whether an operand comes from something unseen that could have spelled a flag."""
    return COMPUTED in value.taint and (value.text[:1] == HOLE or SPLITS in value.taint) and value.found is None
