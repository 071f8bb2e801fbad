"""The parser's own error."""

from sayso.model.errors import SaysoError


class ShellSyntaxError(SaysoError):
    """Text that is not bash, or that bash might read in more than one way. `position` is a character offset."""

    code = "shell_syntax"

    def __init__(self, message: str, position: int) -> None:
        super().__init__(message, position)
        self.position = position

    def __str__(self) -> str:
        return f"{self.args[0]} at character {self.position + 1}"
