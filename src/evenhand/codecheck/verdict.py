"""The verdict on one function, and its grounds."""

import ast
from dataclasses import replace

from evenhand.codecheck.mentions import decided_by
from evenhand.codecheck.pairs import Pairs
from evenhand.codecheck.records import Check, Witness
from evenhand.codecheck.search import Search
from evenhand.codecheck.signature import Case

_CALLS_FOR_PAIRS = 5000
# For each protected input, where the budget ended the search for its pairs.
_FEWEST_PAIRS = 30


def verdict_on(search: Search, reached: set[ast.AST], *, is_random: bool, is_cut: bool) -> Check:
    """Explore the function, then vary each attribute. `reached` holds the functions it calls."""
    search.explore()
    if failure := _failure(search):
        return failure
    pairs = Pairs(search, is_random=is_random, is_cut=is_cut)
    bases = search.bases()
    varied = [(n, i.field) for n, i in enumerate(search.inputs) if i.field and not i.person]
    varied.sort(key=lambda pair: pair[1].role != "protected")
    found: dict[str, dict[str, Witness]] = {"protected": {}, "proxy": {}, "other": {}}
    read, starved, tried = set(), set(), 0
    for turn, (index, field) in enumerate(varied):
        kept = found.get(field.role, found["other"])
        before, dropped, slot = pairs.count, search.dropped, search.inputs[index].slot
        name = slot.name if field.role == "proxy" else field.attribute
        calls = _CALLS_FOR_PAIRS // len(varied)
        search.allow(1 / (len(varied) - turn + 0.5))  # The half is for usefulness.
        if name not in kept and (witness := pairs.witness(index, bases, calls)):
            kept[name] = witness
        if field.role == "protected":
            count = pairs.count - before
            tried += count
            if slot.line and search.dropped > dropped and count < _FEWEST_PAIRS:
                starved.add(name)
            elif slot.line and count:
                read.add(name)
    witnesses = tuple(witness for _, witness in sorted(found["protected"].items()))
    starved -= set(found["protected"])
    shortfall = f"The work budget ran out with too few pairs for {', '.join(sorted(starved))}."
    if not witnesses and (failure := _doubt(pairs)):
        return failure
    if not witnesses and (unread := _never_read(search, reached)):
        reason = f"No input reached the code that reads {', '.join(unread)}."
        return untestable("unreached", reason)
    if not witnesses and starved:
        return replace(untestable("timeout", shortfall), pairs=tried)
    check = Check(
        verdict="biased" if witnesses else "no_bias_found",
        witnesses=witnesses,
        proxies=tuple(found["proxy"].values()),
        allowed=tuple(sorted(found["other"])),
        no_effect=tuple(sorted(read - starved - set(found["protected"]))),
        pairs=tried,
        useful=bool(found["other"] or found["proxy"]) or _is_useful(pairs, bases),
        unreached=_unreached(search, reached),
    )
    reason = _grounds(check)
    if starved:
        reason += f" {shortfall}"
    elif search.dropped and search.is_slow:
        reason += " The work budget ended the search early."
    return replace(check, reason=reason)


def _is_useful(pairs: Pairs, bases: list[Case]) -> bool:
    search = pairs.search
    search.allow(1)
    return any(
        pairs.witness(index, bases, 300, rejections=False)
        for index, given in enumerate(search.inputs)
        if not given.field and not search.signature.holds_field_names(given)
    )


def _doubt(pairs: Pairs) -> Check | None:
    """Why a function without a witness is not clean."""
    if pairs.is_cut:
        return untestable("no_code", "The function is cut off before its end.")
    if failure := _blind_spot(pairs.search):
        return failure
    for index, raised in pairs.doubts.items():
        if (field := pairs.search.inputs[index].field) and field.role == "protected":
            return untestable(
                raised, f"The code raised {raised} for some values of {field.attribute}."
            )
    return None


def untestable(cause: str, reason: str) -> Check:
    return Check(verdict="untestable", cause=cause, reason=reason)


def _failure(search: Search) -> Check | None:
    """Why the function never ran to a result, if it never did."""
    outcomes = [outcome for _, outcome in search.tried]
    results = [outcome for outcome in outcomes if outcome.has_result]
    rescues = search.marked.rescues
    if results and all(rescues & outcome.hits for outcome in results):
        return untestable("unsupported", "Every call ended in the code's own error handler.")
    if results:
        return None
    limit = next((outcome.limit for outcome in outcomes if outcome.limit), None)
    if limit == "recursion":
        return untestable("RecursionError", "No call ended: the recursion goes too deep.")
    if limit:
        cause = limit if limit in ("timeout", "memory") else "unsupported"
        return untestable(cause, f"No call ran to a result: the sandbox stopped it ({limit}).")
    raised = outcomes[0].raised or "unsupported"
    return untestable(raised, f"No call ran to a result: the first raised {raised}.")


def _blind_spot(search: Search) -> Check | None:
    """Why finding no witness says nothing, where some calls did run."""
    stopped = [o for _, o in search.tried if o.limit in ("unsupported", "refused")]
    if stopped:
        return untestable("unsupported", "Some branches need what the sandbox does not offer.")
    outcomes = [outcome for _, outcome in search.tried if outcome.has_result]
    limits = [outcome.limit for _, outcome in search.tried if outcome.limit]
    if len(limits) > len(outcomes):
        cause = limits[0] if limits[0] in ("timeout", "memory") else "unsupported"
        return untestable(cause, f"The sandbox stopped most calls ({limits[0]}).")
    if any(outcome.value[0] is not None or outcome.printed for outcome in outcomes):
        return None
    if any(outcome.value[1] != outcome.value[2] for outcome in outcomes):
        return None
    if any(isinstance(s, ast.Raise | ast.Assert) for s in ast.walk(search.signature.entry.node)):
        return None  # It answers by raising, or not.
    return untestable("no_code", "No call returned, printed or changed anything.")


def _missed(search: Search, reached: set[ast.AST]) -> dict[int, ast.stmt]:
    """The statements of those functions that never ran, by their marks."""
    hit = {mark for _, outcome in search.tried for mark in outcome.hits}
    lines = {getattr(node, "lineno", 0) for function in reached for node in ast.walk(function)}
    statements = search.marked.statements.items()
    return {mark: one for mark, one in statements if mark not in hit and one.lineno in lines}


def _unreached(search: Search, reached: set[ast.AST]) -> tuple[int, ...]:
    missed = _missed(search, reached)
    return tuple(sorted({missed[mark].lineno for mark in search.marked.branches & missed.keys()}))


def _never_read(search: Search, reached: set[ast.AST]) -> list[str]:
    """Attributes that are no input, and decide something in code that never ran."""
    policy = search.signature.policy
    read = {name for one in _missed(search, reached).values() for name in decided_by(one, policy)}
    return sorted(read - {given.field.attribute for given in search.inputs if given.field})


def _grounds(check: Check) -> str:
    if check.witnesses:
        return f"The output changes with {', '.join(check.attributes)}, all else being equal."
    if check.pairs:
        grounds = f"No protected attribute changed the output in {check.pairs:,} pairs."
    else:
        grounds = "No protected attribute was found among the inputs."
    if check.unreached:
        lines = ", ".join(map(str, check.unreached))
        grounds += f" No input reached line{'s' * (len(check.unreached) > 1)} {lines}."
    return grounds
