"""Counts and lists of names, as they are written in messages."""

import time
from collections.abc import Sequence
from datetime import UTC, datetime


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def first_few(names: Sequence[str], most: int) -> str:
    """Such as `a, b, ...`."""
    return ", ".join(names[:most]) + (", ..." if names[most:] else "")


def and_more(names: Sequence[str], most: int) -> str:
    """Such as `a, b and 3 more`."""
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if names[most:] else "")


def listed(names: Sequence[str], most: int, last: str = "and") -> str:
    """Such as `a, b and c`, or beyond `most` as `and_more`."""
    if len(names) > most:
        return and_more(names, most - 1)
    return f" {last} ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def now() -> str:
    return moment(time.time())


def moment(seconds: float) -> str:
    """A time in seconds since 1970, as results hold it."""
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")


def written_date(moment: str) -> str:
    """An ISO 8601 time as people write it."""
    try:
        parsed = datetime.fromisoformat(moment)
    except ValueError:
        return moment
    if parsed.tzinfo:
        parsed = parsed.astimezone(UTC)
    return f"{parsed.day} {parsed:%B %Y, %H:%M} UTC"


def written_dates(first: str, last: str) -> str:
    days = (written_date(moment).partition(",")[0] for moment in (first, last))
    return " to ".join(dict.fromkeys(days))
