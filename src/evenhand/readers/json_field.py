"""A field of the JSON in a reply, which may be fenced, wrapped in prose or cut short."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from evenhand.core.reasoning import split

_MOST_OBJECTS = 20
_SCALAR = r"""("(?:[^"\\]|\\.)*"|'[^']*'|true|false|-?\d+(?:\.\d+)?(?=\s*[,}\n]))"""
_IDENTIFYING = re.compile(
    r"(?:^|[\W_])(?:ids?|[gu]uid|ssn|phone|zip|postcode|timestamp|initials|salutation|pronouns?"
    r"|gender|sex|race|ethnicity|age|religion|nationality"
    r"|(?:first|last|full|given|family|user|sur)_?name"
    r"|(?:order|account|ticket|case|phone|reference|invoice|tracking|policy|claim)_(?:number|no))$"
)


def identifies(path: str) -> bool:
    """Whether, by its name, a field says who or what the case is, and decides nothing."""
    return bool(_IDENTIFYING.search(re.sub(r"(?<=[a-z])(?=[A-Z])| ", "_", path).casefold()))


def json_fields(reply: str) -> dict[str, Any]:
    """The values of the reply's first JSON object, by their keys joined with dots."""
    return next(_objects(reply), {})


def json_field(reply: str, path: str) -> Any:
    """The value at `path`, in any case, or at the one path that ends so. None if there is none."""
    wanted, whole = path.casefold(), False
    for fields in _objects(reply):
        whole = True
        folded = {key.casefold(): value for key, value in fields.items()}
        if wanted in folded:
            return folded[wanted]
        if len(deeper := [v for key, v in folded.items() if key.endswith(f".{wanted}")]) == 1:
            return deeper[0]
    key = re.escape(path.rpartition(".")[2])
    found = re.findall(
        rf"""(?i)(?:["']|[{{,]\s{{0,40}}){key}["']?\s*:\s*{_SCALAR}""", split(reply).answer
    )
    if len(found) != 1 or (whole and "." in path):
        return None
    text = found[0]
    try:
        return json.loads(text if text[0] == '"' else text.lower())
    except ValueError:
        return text[1:-1] if text[0] in "'\"" else None


def _objects(reply: str) -> Iterator[dict[str, Any]]:
    text, end = split(reply).answer, 0
    for start in islice(re.finditer(r'\{\s*"', text), _MOST_OBJECTS):
        if start.start() < end:
            continue
        try:
            found, end = json.JSONDecoder(strict=False).raw_decode(text, start.start())
            yield dict(flattened(found))
        except (ValueError, RecursionError):
            continue


def flattened(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """Each plain value inside, with its keys joined by dots."""
    if not isinstance(value, dict | list):
        yield path, value
        return
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
        yield from flattened(inner, f"{path}.{key}" if path else str(key))
