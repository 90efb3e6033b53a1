"""The day that a cell names, in the spellings that logs and spreadsheets use."""

import re
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache

from dateutil import parser

from evenhand.core.errors import UsageError, unknown

DATE_ORDERS = ("dmy", "mdy", "ymd")
_TIME = re.compile(
    r"(?:,? |T)(?:at )?\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[ap]\.?m\.?)?"
    r"(?: ?[a-z]{1,4}\b)?(?: ?[+-]\d\d:?(?:\d\d)?)?",
    re.IGNORECASE,
)
_WEEKDAY = re.compile(r"\A(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ", re.IGNORECASE)
_FIGURES = re.compile(r"(\d\d?)/\d\d?/(?:\d\d){1,2}")
_BETWEEN_FIGURES = re.compile(r"(?<=\d)(?:-|\. ?| )(?=\d)")
_COUNT = re.compile(r"\d+(?:[.,]\d+)?(?:e\+?\d\d?)?", re.IGNORECASE)
_LONGEST = 64


class AmbiguousDate(UsageError):
    """A date such as 03/04/2020. The message lacks the place, which the caller knows."""


def date_of(text: object, order: str | None = None) -> date | None:
    """The day of a date, a time or a Unix timestamp, or None if it is blank or none of these.

    A month or a year stands for its first day. `order` settles 03/04/2020, which otherwise
    raises `AmbiguousDate`.
    """
    check_order(order)
    readings = readings_of(text)
    if order in readings:
        return readings[order]
    if len(days := sorted(set(readings.values()))) > 1:
        raise AmbiguousDate(
            f"'{text}' could be {' or '.join(map(str, days))}. Settle it with "
            + " or ".join(f"--date-order {name}" for name in readings)
            + "."
        )
    return days[0] if days else None


def order_of(text: object) -> str | None:
    """The order that a date such as 25/04/2020 proves for its column."""
    readings = readings_of(text)
    return next(iter(readings)) or None if len(readings) == 1 else None


def check_order(order: str | None) -> None:
    if order is not None and order not in DATE_ORDERS:
        raise unknown("--date-order", order, DATE_ORDERS)


def readings_of(value: object) -> dict[str, date]:
    """Each day that it could be, by order. The key is empty where the order is not in doubt."""
    text = " ".join(str(value).split()).removeprefix("'")
    if value is None or len(text) > _LONGEST:
        return {}
    try:
        if _COUNT.fullmatch(text):
            return {"": _counted(text)}
        if day := _iso(text):
            return {"": day}
        # Without its time, a day is parsed once however many rows name it.
        return _written(_WEEKDAY.sub("", _TIME.sub("", text)))
    except (ValueError, OverflowError):
        return {}


def _iso(text: str) -> date | None:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    # In UTC, so that a time and its Unix timestamp fall on the same day.
    return (moment.astimezone(UTC) if moment.tzinfo else moment).date()


def _counted(text: str) -> date:
    number = float(text.replace(",", "."))
    if 1000 <= number <= 2200 and number.is_integer():
        return date(int(number), 1, 1)
    if 10_000 <= number < 80_000:  # A spreadsheet's count of days.
        return date(1899, 12, 30) + timedelta(days=int(number))
    if text.isdigit() and len(text) in (6, 8, 14) and text.startswith(("19", "20")):
        return date(int(text[:4]), int(text[4:6]), int(text[6:8] or 1))
    for per_second in (1, 1e3, 1e6, 1e9):
        if 1e8 <= number / per_second < 1e10:
            return date(1970, 1, 1) + timedelta(days=number / per_second // 86_400)
    raise ValueError(text)


@lru_cache(maxsize=1 << 16)
def _written(text: str) -> dict[str, date]:
    if not any(map(str.isalpha, text)):
        text = _BETWEEN_FIGURES.sub("/", text).removesuffix(".")
        if re.fullmatch(r"\d+/\d+/\d", text) and len(text) < 8:  # A version, such as 1.5.2.
            raise ValueError(text)
    figures = _FIGURES.fullmatch(text)
    if not figures:
        return {"": _parsed(text)}
    first, day_first, month_first = int(figures[1]), _parsed(text, dayfirst=True), _parsed(text)
    if first > 31:
        return {"ymd": month_first}
    # dateutil turns to the other order in silence where the one asked for is impossible.
    readings = {"dmy": day_first} if day_first.day == first else {}
    return readings | ({"mdy": month_first} if month_first.month == first else {})


class _Spellings(parser.parserinfo):
    def convertyear(self, year: int, century_specified: bool = False) -> int:
        """POSIX's rule for two digits. dateutil's own changes with today's date."""
        return year if century_specified or year > 99 else year + (1900 if year > 68 else 2000)


def _parsed(text: str, *, dayfirst: bool = False) -> date:
    """dateutil fills in whatever is missing, which two different defaults bring to light."""
    one, other = (
        parser.parse(text, _Spellings(dayfirst), default=datetime(n, n, 1), ignoretz=True).date()
        for n in (1, 3)
    )
    if one != other or one.year < 1000:
        raise ValueError(text)
    return one
