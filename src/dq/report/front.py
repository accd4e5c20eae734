from enum import Enum, auto


class FrontPage(Enum):
    """When it is written. It costs as much as all tables, so it may wait for a later recording."""

    NOW = auto()
    IN_TURNS = auto()
    """After each tenth of the tables, and for news."""
    LATER = auto()
