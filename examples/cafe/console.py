"""The transcript."""


def say(who: str, text: str) -> None:
    print(f"  {who:<9}{visible(text)}", flush=True)


def visible(text: str) -> str:
    """Spell out control characters, so that a model cannot redraw the ticket that the customer is reading."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
