"""The errors that a user can act on. The command line prints them without a traceback."""

from collections import defaultdict
from collections.abc import Mapping
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class SpikevoxError(Exception):
    """Base of every error that this package raises on purpose."""


class InputError(SpikevoxError, ValueError):
    """A file, a name or an option is wrong."""


class ConversionError(InputError):
    """A layer cannot be held in integers within the error bound."""


class PlacementError(InputError):
    """A model does not fit the hardware."""


class BackendError(SpikevoxError, RuntimeError):
    """A backend failed while it started or ran."""


class StoreError(SpikevoxError, RuntimeError):
    """The stored data cannot be read or written."""


class NotFoundError(InputError):
    """Nothing is stored under an id or a name."""


def first_problem(error: ValidationError) -> str:
    """One line from pydantic's list: where the first problem is and what it is."""
    problem = error.errors()[0]
    place = ".".join(str(part) for part in problem["loc"])
    message = problem["msg"].removeprefix("Value error, ")
    return f"{place}: {message}" if place else message


def by_reason(reasons: Mapping[str, str]) -> list[tuple[str, str]]:
    """Each distinct reason, after the first few names that it applies to."""
    groups = defaultdict(list)
    for name, reason in reasons.items():
        groups[reason].append(name)
    return [
        (", ".join(names[:3]) + f" and {len(names) - 3} more" * (len(names) > 3), reason)
        for reason, names in groups.items()
    ]
