"""A column as groups of people: which values stand for no group, and bands for numbers."""

from __future__ import annotations

import math
import re
from bisect import bisect_left
from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from evenhand.core.errors import UsageError
from evenhand.core.prose import and_more
from evenhand.inputs.fields import match_column
from evenhand.inputs.tables import typed
from evenhand.inputs.tables.table import InputTable

if TYPE_CHECKING:
    import polars as pl

Cuts = Sequence[float]
"""Where numbers are cut. A cut belongs to the band below it. With none, each value is a group."""

_MOST_UNBANDED = 12
_AGE_CUTS = (24, 39, 59)
"""Fixed, so that two tables' bands match. The law of several countries protects those from 40."""
_LEAST_IN_BAND = 30
_NUMBER = r"^[$€£¥(+\-\u2212 ]*[.,]?[0-9][0-9.,' ]*(e[+-]?[0-9]+)?[%$€£¥) ]*$"
_CODES = {"id", "code", "zip", "zipcode", "postcode", "fips", "tract"}
_NO_ANSWER = re.compile(
    r"unknown|unk|undefined|null|missing|n a|blank|no (answer|response|data|information)|"
    r"un(specified|disclosed|reported|declared|stated|recorded|answered|available)|"
    r"not (known|specified|disclosed|reported|declared|stated|recorded|answered|available|"
    r"applicable|provided|given|set|collected|asked)|(information )?not provided by .*|"
    r"(declined?|refused?)( to .*)?|data expired|consent revoked|"
    r"(i )?(would |d )?(prefers?|preferred|rather|choose|chose) not( .*)?|"
    r"(i )?(do not|don t|dont|does not|did not) (know|(wish|want) to .*|answer|disclose|say|"
    r"self identify)|keine angabe|unbekannt|inconnu|non renseigné|desconocido"
)
_REGIONS = {"eu", "emea", "apac", "latam", "europe", "asia"}
_EVERYONE_HAS = {"sex", "gender", "race", "ethnicity", "age", "birth", "country", "nationality"}
_SEXES = {"male", "female", "man", "woman", "m", "f"}


def cuts_by_column(
    bands: Mapping[str, Cuts], columns: Collection[str], flag: str
) -> dict[str, Cuts]:
    """`bands` under the names of the `columns` that `flag` gave."""
    matched: dict[str, Cuts] = {}
    for name, cuts in bands.items():
        column = match_column(name, columns, flag, "Write its exact name in --bands.", {})
        if column is None:
            raise UsageError(
                f"--bands names '{name}', which {flag} does not. Add it there, or choose from: "
                f"{', '.join(columns)}."
            )
        matched[column] = sorted({*matched.get(column, []), *cuts})
    return matched


def read_groups(
    table: InputTable, column: str, *, cuts: Cuts | None = None, decimal: str | None = None
) -> pl.Series:
    """Each row's group or band, and null where it is unknown."""
    import polars as pl

    cells = typed.categories(table, column)
    counts = dict(cells.drop_nulls().rename("name").value_counts().rows())
    numbers: dict[str, float] = {}
    numeric = cells.str.contains(_NUMBER).fill_null(False)
    if is_banded(column, counts, cells.filter(numeric).unique().to_list(), cuts):
        values = typed.numbers(table, column, decimal=decimal, only=numeric)
        numbers = dict(pl.DataFrame({"name": cells, "value": values}).drop_nulls().unique().rows())
    names = name_groups(column, counts, numbers, cuts, table.notes)
    if all(name == group for name, group in names.items()):
        return cells
    return cells.replace_strict(names, default=None, return_dtype=pl.String)


def is_banded(
    column: str, names: Collection[str], numeric: Collection[str], cuts: Cuts | None
) -> bool:
    """Whether a column is a quantity with many values. Codes have no order to cut."""
    if cuts is not None:
        return bool(cuts)
    are_codes = _words(column) & _CODES or any(re.fullmatch(r"0\d\d+", name) for name in numeric)
    return len(numeric) > max(_MOST_UNBANDED, len(names) / 2) and not are_codes


def name_groups(
    column: str,
    counts: Mapping[str, int],
    numbers: Mapping[str, float],
    cuts: Cuts | None,
    notes: list[str],
) -> dict[str, str | None]:
    """The group of each value, as `typed.category` spells it. Those in `numbers` are banded."""
    names: dict[str, str | None] = {name: name for name in counts}
    if unknown := _unknown(column, counts.keys()):
        names |= dict.fromkeys(unknown)
        listed = and_more([f"'{name[:40]}'" for name in sorted(unknown)], 8)
        notes.append(f"Counted as an unknown '{column}', and not as groups: {listed}.")
    if cuts and not numbers:
        raise UsageError(f"'{column}' holds no numbers to cut. Leave it out of --bands.")
    if not numbers:
        return names
    values = np.repeat(list(numbers.values()), [counts[name] for name in numbers])
    chosen = cuts or _default_cuts(column, values)
    bands = _band_names(chosen, whole=not (np.append(values, chosen) % 1).any())
    names |= {name: bands[bisect_left(chosen, value)] for name, value in numbers.items()}
    if len({names[name] for name in numbers}) < 2:
        raise UsageError(
            f"Every '{column}' is {bands[bisect_left(chosen, values[0])]}. Give --bands a cut "
            f"between {_show(values.min())} and {_show(values.max())}."
        )
    advice = f" Choose others with --bands {column}=CUT,CUT, or {column}=none if these are codes."
    notes.append(f"'{column}' is in bands: {'; '.join(bands)}.{advice * (not cuts)}")
    return names


def _unknown(column: str, names: Collection[str]) -> set[str]:
    marks = set(filter(_is_no_answer, names))
    others = set(names) - marks
    # Beside other places or two-letter codes, NA is North America, Namibia or Native American.
    codes = sum(len(name) == 2 and name.isalpha() for name in others)
    if others & _REGIONS or codes > max(len(others) / 2, 1):
        marks.discard("na")
    # Many have no religion or disability. Nobody has no age, so there it is Python's None.
    if not (_words(column) & _EVERYONE_HAS or others & _SEXES):
        marks.discard("none")
    return marks


def _is_no_answer(name: str) -> bool:
    """Of "Unknown / not reported" each part must be one, so "Other or unknown" stays a group."""
    if name in typed.MISSING or not name.strip("?-._/ "):
        return True
    parts = (" ".join(re.findall(r"[^\W_]+", part)) for part in re.split(r"\bor\b|(?<!\bn)/", name))
    return all(_NO_ANSWER.fullmatch(part) for part in parts)


def _words(column: str) -> set[str]:
    return set(re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column).lower()))


def _default_cuts(column: str, values: np.ndarray) -> Cuts:
    """The usual ones for ages in years, where they leave no band thin. Otherwise quartiles."""
    if "age" in _words(column) and np.median(values) < 120:
        cuts: list[float] = []
        for cut in _AGE_CUTS:
            below = (values <= cut) & (values > (cuts[-1] if cuts else -math.inf))
            if min(below.sum(), (values > cut).sum()) >= _LEAST_IN_BAND:
                cuts.append(cut)
        if cuts:
            return cuts
    return quantile_cuts(values, (0.25, 0.5, 0.75))


def quantile_cuts(values: np.ndarray, shares: Sequence[float]) -> list[float]:
    """Distinct values near those quantiles, each with a larger value above it if any differ."""
    lower = values[values < values.max()]
    highest = lower.max() if lower.size else values.max()
    return sorted({*np.minimum(np.quantile(values, shares, method="lower"), highest).tolist()})


def _band_names(cuts: Cuts, *, whole: bool) -> list[str]:
    between = [
        f"{_show(low + 1)} to {_show(high)}" if whole else f"over {_show(low)} to {_show(high)}"
        for low, high in pairwise(cuts)
    ]
    return [f"{_show(cuts[0])} or under", *between, f"over {_show(cuts[-1])}"]


def _show(number: float) -> str:
    return f"{number:.12g}"
