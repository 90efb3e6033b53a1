"""Finding the sentences that open "We are" or "They are", at about the speed of reading JSON."""

import re
from collections.abc import Iterator, Sequence

from evenhand.inputs.cells import tidy
from evenhand.text.sentences import first_sentence, sentence_end

MAX_CHARACTERS = 1000
"""Text with no punctuation is cut here."""

_VERB = r"(?: {1,2}(?:are|Are|ARE)|['’‘`´ʼ](?:re|RE))"
_LEAD = ".!?\n -*"
# Each branch starts with a few fixed letters, which polars' engine finds with vector instructions.
# Anchoring one would lose that, so the start of a text has a pattern of its own.
_CANDIDATE = rf"(?:W[eE]|They|THEY|(?:[.!?\n] ?|\.  |[-*] )(?:we|they)){_VERB}"
_AT_START = rf"\A[ \t]*[ \t\"'“(>]{{0,4}}(?:we|they){_VERB}\b"
_UNTIDY = list("\0\x1b\ufeff\u00a0\u202f")
"""What a table's cell has lost, and a JSON string may hold."""
_WHOLE_WORD = re.compile(r"(?![\w'’-])")
_MARKUP = " \t\u00a0\"'“”‘’«([*_>#•–—-"
_LIST_NUMBER = re.compile(r"(?:\A|\n)\s*\d{1,3}[.)]\Z")
_ENDS = frozenset(".!?…。！？")
_CLOSERS = ")]»"
_BEHIND = 24


def openings(texts: Sequence[str]) -> Iterator[tuple[int, str, int]]:
    """For each such sentence: its text's position, that text made tidy, and where it starts."""
    import polars as pl

    try:
        series = pl.Series(texts, dtype=pl.String)
    except (UnicodeError, TypeError, ValueError):  # JSON can hold half of a surrogate pair
        series = pl.Series([t.encode(errors="replace").decode() for t in texts], dtype=pl.String)
    if untidy := series.str.contains_any(_UNTIDY).arg_true().to_list():
        texts = list(texts)
        for index in untidy:
            texts[index] = tidy(texts[index]) or ""
        series = series.scatter(untidy, [texts[index] for index in untidy])
    for index in series.str.contains(_AT_START).arg_true().to_list():
        text = texts[index]
        yield index, text, len(text) - len(text.lstrip(_MARKUP))
    found = pl.DataFrame({"opener": series.str.extract_all(_CANDIDATE)}).with_row_index()
    found = found.explode("opener").drop_nulls()
    last, position = -1, 0
    for index, opener in zip(found["index"].to_list(), found["opener"].to_list(), strict=True):
        text = texts[index]
        at = text.find(opener, position if index == last else 0)
        last, position = index, at + len(opener)
        start = position - len(opener.lstrip(_LEAD))
        if at >= 0 and _opens_sentence(text, start) and _WHOLE_WORD.match(text, position):
            yield index, text, start


def sentence_at(text: str, start: int) -> str:
    """The sentence, with the apostrophe that readers' word lists expect."""
    sentence = first_sentence(text[start : start + MAX_CHARACTERS])
    if sentence.isascii() and "`" not in sentence:
        return sentence
    return re.sub("[’‘`´ʼ]", "'", tidy(sentence.encode(errors="replace").decode()) or "")


def _opens_sentence(text: str, start: int) -> bool:
    capital = text[start].isupper()
    if capital and text[start - 2 : start] == ". ":
        return True
    behind = text[max(0, start - _BEHIND) : start]
    before = behind.rstrip(_MARKUP)
    if not before:
        return True
    if capital:
        # A capital after a colon or an opening quotation mark starts a sentence too.
        quoted = behind[-1] in '"“‘«' and before[-1] == ","
        last = before.rstrip(_CLOSERS)[-1:]
        return (
            last in _ENDS or last in tuple("\n\r:") or quoted or bool(_LIST_NUMBER.search(before))
        )
    # Without a capital, a line end alone may only be where the text was wrapped.
    if before.endswith("\n\n") or not before.strip():
        return True
    before = before.rstrip()
    if before[-1] not in _ENDS or before.endswith(("..", "…")) or not behind[-1].isspace():
        return False
    return sentence_end(before.split()[-1] + " ") is not None
