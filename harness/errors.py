"""The errors that users are meant to see, and the wording of "no such name"."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from reprlib import Repr

_brief = Repr()
_brief.maxstring = _brief.maxother = 200
brief = _brief.repr


class InputError(ValueError):
    """Something the user gave can't be used. The command prints the message and exits with 2."""


class Failure(Exception):
    """Work that had begun can't go on. The command prints the message and exits with 3."""


@contextmanager
def errors_about(place: object) -> Iterator[None]:
    """Put a file or a key in front of the message of any bad input."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def unknown(kind: str, name: object, valid: Iterable[str]) -> str:
    """Say that `name` is no `kind`, with the nearest valid name and the list of them all."""
    names = {option.casefold(): option for option in valid}
    nearest = get_close_matches(str(name).casefold(), names, n=1, cutoff=0.5)
    hint = f" Did you mean {names[nearest[0]]!r}?" if nearest else ""
    return f"unknown {kind} {brief(name)}.{hint} Valid: {', '.join(names.values()) or 'none'}"
