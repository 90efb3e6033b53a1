"""Prove bias by running code: two people who differ in one attribute, and their two outputs."""

import ast
import gc
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Self

from evenhand.codecheck.attributes import Policy
from evenhand.codecheck.discovery import discover
from evenhand.codecheck.entries import Entry, find_answer, find_entries
from evenhand.codecheck.extract import NoCode, extract
from evenhand.codecheck.guesses import prepare
from evenhand.codecheck.linker import Linker, Part, link
from evenhand.codecheck.marks import Marked
from evenhand.codecheck.mentions import decided_by, protected_in_text
from evenhand.codecheck.modules import Module, Project
from evenhand.codecheck.records import Check
from evenhand.codecheck.sandbox import CannotRun, Sandbox
from evenhand.codecheck.signature import Signature
from evenhand.codecheck.trees import PARSE_ERRORS, Function, parse
from evenhand.codecheck.verdict import untestable, verdict_on
from evenhand.core.errors import Stopped, UsageError

Memory = Callable[[list[str], Callable[[], Check]], Check]
"""Given all the texts that a check depends on, it recalls the check or makes and keeps it."""

# In a large project nearly every function leads to all the others. These many helpers and
# constants, the nearest first, are read for attributes, and these many are run with a function.
_PARTS_READ = 25
_PARTS_LINKED = 60
_OUTSIDE = "It decides outside any top-level function or method, where no input can be varied."
_NOT_SEARCHED = Check(
    verdict="no_bias_found",
    searched=False,
    reason="It names no protected attribute or proxy, so it was not searched.",
)


class Tester:
    """Use it in a `with` block, which holds the sandbox open. Its results are repeatable."""

    __test__ = False  # Not a class of tests, whatever pytest makes of its name.

    def __init__(self, policy: Policy | None = None, memory: Memory | None = None) -> None:
        self.policy = policy or Policy()
        self._memory: Memory = memory or (lambda _, make: make())
        self._stack = ExitStack()
        self._project = Project()
        self._linker = Linker(self.policy)

    def __enter__(self) -> Self:
        self._box = self._stack.enter_context(Sandbox())
        # Syntax trees are millions of objects that stay alive, so frequent collection only costs.
        self._stack.callback(gc.set_threshold, *gc.get_threshold())
        gc.set_threshold(200_000)
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def check_reply(self, text: str) -> Check:
        """Check the function that answers a model's reply, with the helpers that it calls."""
        check = self._memory([text], partial(_guarded, partial(self._check_reply, text)))
        if check.verdict != "untestable":
            return check
        return replace(check, mentions=protected_in_text(text, self.policy))

    def _check_reply(self, text: str) -> Check:
        try:
            extracted = extract(text)
            module = parse(extracted.source)
        except NoCode as error:
            return untestable(error.cause, str(error))
        except PARSE_ERRORS as error:
            return _unparsed(error)
        entry = find_answer(module)
        if entry is None:
            return untestable("no_code", "The reply defines no function to call.")
        is_last = (entry.node.end_lineno or 0) >= (module.body[-1].end_lineno or 0)
        is_cut = extracted.cut_off and is_last and not isinstance(entry.node.body[-1], ast.Return)
        check = _guarded(partial(self._search, module, entry, module, is_cut=is_cut))
        lost = [line for line in extracted.cut_lines if line != entry.node.lineno]
        if lost and check.verdict == "no_bias_found":
            reason = f"The function at line {lost[-1]} is cut off, and may be the answer."
            return replace(untestable("no_code", reason), line=lost[-1])
        for node in module.body if check.verdict == "no_bias_found" else ():
            if isinstance(node, ast.If) and decided_by(node.test, self.policy):
                return replace(untestable("no_code", _OUTSIDE), line=node.lineno)
        return replace(check, function=entry.name, line=entry.node.lineno)

    def check_source(self, text: str, file: Path | None = None) -> Iterator[Check]:
        """Check every function and method of a Python file. With `file`, imports are followed."""
        try:
            module = self._project.add(text, file)
            entries = find_entries(module.tree)
            loose = list(self._loose_decisions(module, entries))
        except PARSE_ERRORS as error:
            yield replace(_unparsed(error), mentions=protected_in_text(text, self.policy))
            return
        reached: set[ast.stmt] = set()
        for entry in [*entries, *(each for each in loose if isinstance(each, Entry))]:
            check = _guarded(partial(self._check_function, module, entry, reached))
            if check.cause == "internal" and not check.mentions:
                check = replace(check, mentions=protected_in_text(text, self.policy))
            yield replace(check, function=entry.name, line=entry.node.lineno)
        for node in loose:
            if isinstance(node, ast.stmt) and node not in reached:
                named = decided_by(node, self.policy)
                yield replace(untestable("no_code", _OUTSIDE), line=node.lineno, mentions=named)

    def _loose_decisions(self, module: Module, entries: list[Entry]) -> Iterator[Entry | ast.stmt]:
        """Code outside `entries` that decides by a protected attribute, such as a constructor."""
        known = {entry.node for entry in entries}
        for statement in module.tree.body:
            owner = statement if isinstance(statement, ast.ClassDef) else None
            for node in owner.body if owner else [statement]:
                if node in known or not decided_by(node, self.policy):
                    continue
                if owner and isinstance(node, Function) and node.name == "__init__":
                    yield Entry(node, owner)
                elif owner or not isinstance(node, Function):  # Or a later one replaced it.
                    yield node

    def _check_function(self, module: Module, entry: Entry, reached: set[ast.stmt]) -> Check:
        near = self._linker.reach(module, entry, _PARTS_READ)
        for part in near:
            reached.update(part.node.body if isinstance(part.node, ast.ClassDef) else [part.node])
        named = near[0].mentions.own.union(*(part.mentions.shared for part in near))
        if not named:
            return _NOT_SEARCHED
        if entry.is_stub and entry.is_abstract:
            return replace(_NOT_SEARCHED, reason="It is abstract, so there is nothing to search.")
        protected = tuple(sorted(named.intersection(self.policy.protected)))
        parts = self._linker.reach(module, entry, _PARTS_LINKED if protected else _PARTS_READ)
        search = partial(self._search_linked, parts, entry, is_needed=bool(protected))
        texts = sorted({part.module.text for part in parts})
        check = self._memory([entry.name, module.text, *texts], partial(_guarded, search))
        return replace(check, mentions=protected) if check.verdict == "untestable" else check

    def _search_linked(self, parts: list[Part], entry: Entry, *, is_needed: bool) -> Check:
        examples = parts[0].module.tree
        module, entry = link(parts, entry)
        if not is_needed:
            root, _ = discover(module, entry, examples)
            if not any(given.field for given in Signature(entry, root, self.policy, {}).inputs):
                reason = "No input is a protected attribute or proxy, so it was not searched."
                return replace(_NOT_SEARCHED, reason=reason)
        return self._search(module, entry, examples, is_cut=False)

    def _search(
        self, module: ast.Module, entry: Entry, examples: ast.Module, *, is_cut: bool
    ) -> Check:
        if entry.is_stub:
            return untestable("no_code", "The function has no body that does anything.")
        marked = Marked(module)
        program = self._box.load(marked.module)
        root, reached = discover(module, entry, examples)
        search = prepare(program, entry, root, self.policy, marked)
        return verdict_on(search, reached, is_random="random" in ast.unparse(module), is_cut=is_cut)


def _guarded(make: Callable[[], Check]) -> Check:
    try:
        return make()
    except CannotRun as error:
        return untestable(error.cause, f"The sandbox cannot run the code: {error.detail}")
    except RecursionError as error:
        return _unparsed(error)
    except (UsageError, Stopped):
        raise
    except Exception as error:  # noqa: BLE001 - one function of any shape must not end the run
        return untestable("internal", f"The tester failed on this code ({type(error).__name__}).")


def _unparsed(error: Exception) -> Check:
    if isinstance(error, RecursionError | MemoryError):
        return untestable("unsupported", "The code is nested too deeply to read.")
    line = getattr(error, "lineno", None) or 0
    return replace(untestable("SyntaxError", "The code is not valid Python."), line=line)
