"""How a long job tells its caller where it is."""

from collections.abc import Callable

# The stage's name, how much is done, and how much there is.
Progress = Callable[[str, int, int], None]


def silent(stage: str, done: int, total: int) -> None:
    """Reports nothing."""
