"""Errors whose message is all that a user needs."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """A config, file or argument that cannot be used."""


class PluginError(InputError):
    """Code that a config names could not be imported, or failed."""


class UnstorableError(InputError):
    """A model holds something that only pickle could store."""


class NotTestableError(InputError):
    """The significance test does not apply, or could find nothing."""


class NoOverlapError(InputError):
    """Too few samples have two views to compare them."""


class TooLargeError(InputError):
    """A file that would not fit in this machine's memory."""


class DivergenceError(RuntimeError):
    """Training blew up, so there is no model."""


class CollapseWarning(UserWarning):
    """An encoder's output shrank to nothing, so its embedding means nothing."""


def nearest(name: object, valid: Iterable[str]) -> str:
    """A sentence that offers the valid name closest to a wrong one, if any is close."""
    names = {option.lower(): option for option in valid}
    if not names:
        return "None is accepted here."
    close = get_close_matches(str(name).lower(), names, n=1, cutoff=0.6)
    listing = f" Valid: {', '.join(sorted(names.values()))}." if len(names) <= 40 else ""
    if not close:
        return listing.strip() or f"Valid are {some(names.values())}."
    return f"Did you mean '{names[close[0]]}'?{listing}"


def some(items: Iterable[object], limit: int = 5) -> str:
    """The first few items, for a message."""
    names = [str(item) for item in items]
    more = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + more
