"""What a caller says of its own machine, which a server cannot look at."""

from msgspec import Struct


class Sighting(Struct, frozen=True, omit_defaults=True):
    """The answers to the look-ups that understanding one action takes. An empty one is no world at all."""
