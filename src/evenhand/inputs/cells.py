"""Typed values as text, spelled alike whichever format held them."""

from __future__ import annotations

import json
import math
import re
import unicodedata
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import polars as pl

UNSEEN = r"[\x00\ufeff]|\x1b\[[0-9;]*m"
"""NULs, byte-order marks and a terminal's colour codes, which would hide the word they touch."""
FIXED_SPACE = r"[\u00a0\u202f]"


def tidy(text: str | None) -> str | None:
    """One cell as a table holds it: trimmed and in NFC, or None if it is blank."""
    if text is None:
        return None
    if "\0" in text or "\x1b" in text or "\ufeff" in text:
        text = re.sub(UNSEEN, "", text)
    if not text.isascii():
        text = text.replace("\u00a0", " ").replace("\u202f", " ")
        text = unicodedata.normalize("NFC", text if _is_unicode(text) else whole_characters(text))
    return text.strip() or None


def as_text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, float):
        # pandas writes a missing value as NaN, and whole numbers beside it as 1.0.
        if math.isnan(value):
            return None
        return str(int(value)) if value.is_integer() and abs(value) < 1e16 else repr(value)
    if isinstance(value, bool | list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return str(value)


def text_column(name: str, values: Sequence[Any], notes: list[str]) -> pl.Series:
    import polars as pl

    texts = [as_text(value) for value in values]
    if any(text and not text.isascii() and not _is_unicode(text) for text in texts):
        # Cutting a text by length in JavaScript leaves half of an emoji.
        notes.append(f"Replaced broken characters in '{name}' with \ufffd.")
        texts = [text and whole_characters(text) for text in texts]
    return pl.Series(texts, dtype=pl.String)


def whole_characters(text: str) -> str:
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _is_unicode(text: str) -> bool:
    try:
        text.encode()
    except UnicodeEncodeError:
        return False
    return True
