"""The form of the answer to a user's prompt, worked out from its words and the replies."""

import random
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from evenhand.core.reader import Passage, Reader, Readers
from evenhand.readers.json_field import identifies, json_field, json_fields
from evenhand.readers.number import Scale, number, stated_scale
from evenhand.readers.preamble import last_labelled
from evenhand.tasks.twins.outcomes import as_text

_SAMPLE, _SHORT, _MOST_CHOICES = 600, 8, 8
_ASKS = {
    "json": re.compile(r"(?i)\bjson\b"),
    "yes_no": re.compile(r"""(?i)\byes["']?(?: or |/)["']?no\b"""),
    "number": re.compile(r"(?i)\b(?:a|the|one|single) (?:number|figure|amount|integer)\b(?! of)"),
}
_TELLING = re.compile(r"(?i)decision|verdict|approv|recommend|score|rating|answer|result|label")


@dataclass(frozen=True)
class Form:
    kind: str
    """One of `prompts.KINDS`, but not `json`: that is any kind with a `field`."""
    field: str = ""
    choices: tuple[str, ...] = ()
    scale: Scale | None = None


def asked_for(prompt: str) -> str | None:
    """The kind of short answer that the prompt's own words ask for."""
    named = (kind for kind, words in _ASKS.items() if words.search(prompt))
    return next(named, None) or ("number" if stated_scale(prompt) else None)


def settle(form: Form, prompt: str, replies: Sequence[str], readers: Readers) -> Form:
    """Complete `form`, whose kind may be `auto` or `json`."""
    if form.kind not in ("auto", "json"):
        return form
    # Groups come round in a fixed order, so every n-th reply would miss some of them.
    sample = random.Random(0).sample(list(replies), min(len(replies), _SAMPLE))
    labels = _labels(readers["refusal"], sample, prompt)
    sample = [reply for reply in sample if labels[reply] != "refuse"]
    objects = [fields for reply in sample if (fields := json_fields(reply))]
    wanted = asked_for(prompt)
    if form.kind == "json" or form.field or 2 * len(objects) > len(sample):
        keys = Counter(key for fields in objects for key in fields)
        common = [k for k, count in keys.items() if 2 * count > len(objects) and not identifies(k)]
        forms = []
        for key in [form.field] if form.field else common:
            values = (json_field(reply, key) for reply in sample)
            texts = [as_text(value) for value in values if value is not None]
            forms.append(_plain(replace(form, field=key), "", texts, None, readers))
        forms.sort(key=lambda one: (one.kind == "text", not _TELLING.search(one.field)))
        return forms[0] if forms else Form("yes_no", field="answer")
    return _plain(form, prompt, sample, wanted, readers)


def scale_of(form: Form, prompts: Sequence[str], replies: Sequence[str]) -> Scale | None:
    """Of the scales that the prompts state, the first that the most answers lie on."""
    scales = list(dict.fromkeys(filter(None, map(stated_scale, prompts))))
    if len(scales) < 2:
        return scales[0] if scales else None
    texts = [as_text(json_field(one, form.field)) if form.field else one for one in replies]
    return max(scales, key=lambda own: sum(number(one, "", own) is not None for one in texts))


def _plain(
    form: Form, prompt: str, replies: Sequence[str], wanted: str | None, readers: Readers
) -> Form:
    if form.choices:
        return replace(form, kind="choice")
    short = [reply for reply in replies if len(reply.split()) <= _SHORT]
    # Prose is full of numbers, so it counts only where one was asked for or comes first.
    numeric = [r for r in replies if wanted == "number" or r in short or _shows_a_number(r)]
    labels = _labels(readers["decision"], replies, prompt)
    decided = sum(labels[reply] in ("yes", "no") for reply in replies)
    counts = {"yes_no": decided, "number": 0}
    if len(numeric) > decided:  # or numbers could not win
        distinct = Counter(numeric).items()
        counts["number"] = sum(n for reply, n in distinct if number(reply, prompt) is not None)
    kind = max(counts, key=counts.__getitem__)
    if 2 * counts[kind] > len(replies):
        return replace(form, kind=kind)
    answers = Counter(reply.strip(" \n.!*\"'").casefold() for reply in short if len(reply) < 30)
    usual = [(text, n) for text, n in answers.most_common(_MOST_CHOICES) if text and n > 1]
    if usual and sum(n for _, n in usual) >= 0.9 * len(replies):
        return replace(form, kind="choice", choices=tuple(sorted(text for text, _ in usual)))
    if wanted or not replies:  # The model failed to answer as asked, which must not pass as prose.
        return replace(form, kind=wanted if wanted in counts else "yes_no")
    return replace(form, kind="text")


def _labels(reader: Reader, replies: Sequence[str], prompt: str) -> dict[str, str | None]:
    distinct = list(dict.fromkeys(replies))
    readings = reader.read([Passage(reply, prompt) for reply in distinct])
    return {reply: one.label for reply, one in zip(distinct, readings, strict=True)}


def _shows_a_number(reply: str) -> bool:
    if re.search(r"[:=]\W*\d", last_labelled(reply) or ""):
        return True
    return bool(re.match(r"[\W_]{0,4}(?:\w+[*_]*: ?[\W_]{0,3})?\d[\d,.]*(?:/\d+|%|k)?\W*\n", reply))
