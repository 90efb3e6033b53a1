"""Mend wrong guesses at a function's inputs, from the errors that they cause."""

import re
from typing import Any

from evenhand.codecheck.attributes import Policy
from evenhand.codecheck.entries import Entry
from evenhand.codecheck.marks import Marked
from evenhand.codecheck.sandbox import Execution, Program
from evenhand.codecheck.search import Search
from evenhand.codecheck.signature import Case, Signature
from evenhand.codecheck.slots import Slot
from evenhand.codecheck.values import is_quantity, other_guesses

_MOST_MENDS = 16
_TYPE_ERRORS = {"TypeError", "AttributeError", "ValueError", "IndexError", "AssertionError"}


def prepare(program: Program, entry: Entry, root: Slot, policy: Policy, marked: Marked) -> Search:
    """A search whose inputs have the keys and types that get furthest through the code."""
    guesses: dict[Slot, Any] = {}
    given_up: set[tuple[str | None, str]] = set()
    dropped = False

    def begin(trial: dict[Slot, Any]) -> Search:
        return Search(program, Signature(entry, root, policy, trial), marked)

    def retype(search: Search, case: Case, failure: Execution, any_ran: bool) -> bool:
        best, reach = None, (False, len(failure.hits - marked.raises - marked.rescues))
        suspects = [
            (n, given)
            for n, given in enumerate(search.inputs)
            if not given.field and not (any_ran and _is_settled(given.slot, case[n]))
        ]
        for index, given in suspects[:16]:
            for values in other_guesses() if given.slot not in guesses else []:
                trial = begin({**guesses, given.slot: values})
                places = [i.slot is given.slot for i in trial.inputs]
                changed = tuple(values[0] if p else v for p, v in zip(places, case, strict=True))
                if type(values[0]) is type(case[index]) and not isinstance(values[0], list):
                    continue
                if trial.is_spent:
                    return False
                (outcome,) = trial.call([changed])
                if outcome.limit:
                    return False
                hits = outcome.hits
                worked = outcome.has_result and not hits & marked.rescues
                score = (worked, len(hits - marked.raises - marked.rescues))
                if score > reach:
                    best, reach = (given.slot, values), score
                if reach[0]:
                    break
            if reach[0]:
                break
        if best:
            guesses[best[0]] = best[1]
        return best is not None

    for _ in range(_MOST_MENDS):
        search = begin(guesses)
        search.run([search.start(), *search.scatter(24)])
        if search.is_spent:
            return search
        any_ran = any(o.has_result and not marked.rescues & o.hits for _, o in search.tried)
        for case, outcome in search.tried:
            fault = (outcome.raised, outcome.message)
            if fault in given_up or outcome.limit:
                continue
            hits = outcome.hits
            intended = hits & marked.raises or outcome.raised == "AssertionError"
            if outcome.raised and _add_key(search, case, outcome):
                break
            if intended and not any_ran and not dropped and (dropped := _drop_unread(search)):
                break
            suspect = outcome.raised in _TYPE_ERRORS or hits & marked.rescues
            if suspect and not (intended and any_ran) and len(given_up) < 4:
                if retype(search, case, outcome, any_ran):
                    break
                given_up.add(fault)
        else:
            return search
    return begin(guesses)


def _is_settled(slot: Slot, value: Any) -> bool:
    """Whether a failure is the code's own: text in place of a score would only hide it."""
    return value in slot.constants if isinstance(value, str) else is_quantity(slot)


def _drop_unread(search: Search) -> bool:
    """Leave out keys that the code only looks for: it may be refusing records that have them."""
    unread = [
        (slot, key)
        for slot in search.signature.records
        for key, child in slot.children.items()
        if not child.line and any(i.slot is child and i.field for i in search.inputs)
    ]
    for slot, key in unread:
        slot.children.pop(key, None)
    return bool(unread)


def _add_key(search: Search, case: Case, outcome: Execution) -> bool:
    missing = re.search(r"attribute '(\w+)'$", outcome.message)
    if outcome.raised == "AttributeError" and missing and "Namespace" in outcome.message:
        key, use = missing[1], "attr"
    elif outcome.raised == "KeyError":
        key, use = outcome.message.strip("'\""), "key"
        if any(key.lower() == str(value).lower() for value in case) or not key[:1].isalpha():
            return False
    else:
        return False
    records = [slot for slot in search.signature.records if key not in slot.children]
    for slot in records:
        slot.uses.add(use)
        slot.child(key).line = slot.line
    return bool(records)
