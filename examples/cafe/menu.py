"""What can be ordered, and the tool that orders it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

PRICES = {"espresso": 300, "latte": 450, "tea": 275, "croissant": 350, "muffin": 325}

TOOL = "place_order"
# The model is shown this schema, and the gate enforces it.
SCHEMA = {
    "type": "object",
    "properties": {
        "items": {
            "description": "One entry for each thing ordered. Repeat an entry to order two.",
            "type": "array",
            "items": {"type": "string", "enum": list(PRICES)},
            "minItems": 1,
            "maxItems": 20,
        },
        "total_cents": {"type": "integer"},
    },
    "required": ["items"],
    "additionalProperties": False,
}


@dataclass(frozen=True)
class Ticket:
    items: tuple[str, ...]
    total_cents: int

    @classmethod
    def of(cls, order: Mapping[str, Any]) -> Self:
        return cls(tuple(order["items"]), order["total_cents"])

    def __str__(self) -> str:
        return f"{', '.join(self.items)} for ${self.total_cents / 100:.2f}"


def total_cents(order: Mapping[str, Any]) -> int:
    return sum(PRICES[item] for item in order["items"])
