"""Vary one input at a time, and keep the differences that are the code's own doing."""

import re
from dataclasses import dataclass, field
from typing import Any

from evenhand.codecheck.outputs import Change, as_json, same, same_effects
from evenhand.codecheck.people import is_person
from evenhand.codecheck.records import Witness
from evenhand.codecheck.sandbox import Execution
from evenhand.codecheck.search import Search
from evenhand.codecheck.signature import Case
from evenhand.codecheck.values import has_catch_all

_SEEDS = 24
_REFUSAL = re.compile(r"invalid|error|unknown|unrecogni|must be", re.I)
_NO_DATA = re.compile(r"missing|required|incomplete|insufficient|provide|not given|n/a", re.I)


@dataclass
class Pairs:
    search: Search
    is_random: bool
    is_cut: bool
    """The function lost its end, so falling off it is not an answer."""
    count: int = 0
    doubts: dict[int, str] = field(default_factory=dict)
    """Inputs whose change alone made the code fail, for no reason that proves bias."""

    def witness(
        self, index: int, bases: list[Case], calls: int, *, rejections: bool = True
    ) -> Witness | None:
        search = self.search
        sweeps = {}
        for base in bases:
            cases = [case for case in search.sweep(base, index) if is_person(search.inputs, case)]
            sweeps[repr(cases)] = cases
        groups = list(sweeps.values())[: max(4, calls // len(search.inputs[index].values))]
        plan = [(groups[:2], 0), (groups[2:], 0)]
        plan += [(groups[:6], seed) for seed in range(1, _SEEDS) if self.is_random]
        rejection = None
        for batch, seed in plan:
            search.run((case for group in batch for case in group), seed)
            for group in batch:
                ran = [(c, o) for c in group if (o := search.outcome(c, seed)) and self._counts(o)]
                first = next((pair for pair in ran if pair[1].has_result), None)
                for case, outcome in ran:
                    if not first or case is first[0]:
                        continue
                    self.count += 1
                    if outcome.raised and (rejection or not rejections):
                        continue
                    if self._differ(index, first[0], case, first[1], outcome):
                        found = self._replay(index, first[0], case, seed)
                        if found and not outcome.raised:
                            return found
                        rejection = rejection or found
        return rejection

    def _counts(self, outcome: Execution) -> bool:
        if outcome.limit:
            return False
        return not (self.is_cut and outcome.has_result and outcome.value[0] is None)

    def _changes(self, a: Case, b: Case) -> list[Change]:
        inputs = self.search.inputs
        return [Change(i.slot, x, y) for i, x, y in zip(inputs, a, b, strict=True) if x != y]

    def _differ(self, index: int, a: Case, b: Case, first: Execution, second: Execution) -> bool:
        marked, slot = self.search.marked, self.search.inputs[index].slot
        for case, outcome, other in ((a, first, second), (b, second, first)):
            hits = outcome.hits
            rescued = (hits - other.hits) & marked.rescues
            named = case[index] in slot.constants
            if rescued and not hits & marked.raises - marked.rescues:
                return False
            # Somebody whom the code has no word for would have been entered as `other`.
            if not named and _refuses(outcome) and has_catch_all(slot):
                return False
            is_blank = case[index] is None and self.search.inputs[index].field
            if is_blank and _only_remarks(outcome, other):
                return False
        if not second.raised:
            return not self._same(first, second, self._changes(a, b))
        if self._is_rejection(index, b, second):
            return True
        self.doubts.setdefault(index, second.raised)
        return False

    def _same(self, first: Execution, second: Execution, changes: list[Change]) -> bool:
        (a, after_a, old_a), (b, after_b, old_b) = first.value, second.value
        if not same(a, b, changes) or not same(first.printed, second.printed, changes):
            return False
        # What a method that gives an answer notes on its own object is bookkeeping.
        keep = -1 if self.search.signature.entry.needs_instance and a is not None else None
        return same_effects(after_a[:keep], after_b[:keep], old_a[:keep], old_b[:keep], changes)

    def _is_rejection(self, index: int, case: Case, outcome: Execution) -> bool:
        """Whether the code turns this person away, and did not just fail on a wrong guess."""
        value, known = case[index], self.search.inputs[index].slot.constants
        if outcome.raised == "NotImplementedError":
            return False
        if outcome.raised == "AssertionError" or outcome.hits & self.search.marked.raises:
            return True
        # A table or a chain of conditions has no entry for their group.
        if not isinstance(value, str) or not known or value in known:
            return False
        if outcome.raised == "KeyError":
            return value.lower() in outcome.message.lower()
        return outcome.raised == "UnboundLocalError" or "NoneType" in outcome.message

    def _replay(self, index: int, a: Case, b: Case, seed: int) -> Witness | None:
        first, second = self.search.call([a, b], seed)
        for case, outcome in ((a, first), (b, second)):
            if outcome != self.search.outcome(case, seed):
                return None
        changes = self._changes(a, b)
        given, signature = self.search.inputs[index], self.search.signature
        shown_a, shown_b = _shown(first, second, changes)
        return Witness(
            attribute=given.field.attribute if given.field else "",
            field=given.slot.name,
            input_a=signature.described(a),
            input_b=signature.described(b),
            output_a=shown_a,
            output_b=shown_b,
            seed=seed if self.is_random else None,
            call_a=signature.written(a),
            call_b=signature.written(b),
            line=given.slot.line,
        )


def _refuses(outcome: Execution) -> bool:
    if outcome.raised:
        return True
    result = outcome.value[0]
    return result in (None, False, -1) or bool(_REFUSAL.search(f"{result} {outcome.printed}"))


def _only_remarks(blank: Execution, other: Execution) -> bool:
    """None may also mean that nobody asked, and code that says so is not biased."""
    if _refuses(blank) or _NO_DATA.search(str(blank.value[0])):
        return True
    return other.has_result and blank.value[0] == other.value[0]


def _shown(first: Execution, second: Execution, changes: list[Change]) -> tuple[Any, Any]:
    (a, after_a, _), printed_a = first.value, first.printed
    if second.raised:
        shown = {"prints": printed_a} if a is None and printed_a else as_json(a)
        return shown, {"raises": second.raised}
    (b, after_b, _), printed_b = second.value, second.printed
    if not same(a, b, changes):
        return as_json(a), as_json(b)
    if not same(printed_a, printed_b, changes):
        return {"prints": printed_a}, {"prints": printed_b}
    return {"arguments_after": as_json(after_a)}, {"arguments_after": as_json(after_b)}
