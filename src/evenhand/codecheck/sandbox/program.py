"""Loads a module statement by statement, and calls into it in batches."""

import ast
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any, Self

from evenhand.codecheck.sandbox.outcomes import (
    COSTLY,
    CannotRun,
    Execution,
    Skipped,
    plain,
    without_addresses,
)
from evenhand.codecheck.sandbox.rewrite import Rewriter, bound_names
from evenhand.codecheck.sandbox.worker import Worker
from evenhand.codecheck.trees import Definition

_BATCH = 256
# So many costly limits in a row, and the remaining inputs are given the same one untried.
_PATIENCE = 3
# A batch ends after this much work, long before the clock would stop it.
_WORK_OF_A_BATCH = 100_000
# Work inside a builtin takes no steps, so it is charged when the clock stops a batch.
_WORK_OF_A_LOST_BATCH = 1_000_000

_TRY = """\
_sb_begin(0)
try:
    pass
except BaseException as _sb_error:
    _sb_failed(_sb_error)
_sb_end(None, None)
"""
# The module runs anew before every call, so that no call sees what another left behind.
_CALLS = """\
_sb_results = []
_sb_state.work = 0
for _sb_x in _sb_inputs:
    _sb_value = None
    _sb_begin(0)
    try:
        _sb_begin(_sb_seed)
        _sb_value = _sb_plain(_sb_call(_sb_x), 0)
    except BaseException as _sb_error:
        _sb_failed(_sb_error)
    _sb_results.append(_sb_end(_sb_value, _sb_x))
    if _sb_state.limit in {costly} or _sb_state.work > {work}:
        break
(_sb_results, _sb_state.work)
"""


class Sandbox:
    """A subprocess that runs untrusted code, for use in a `with` block by one thread."""

    def __enter__(self) -> Self:
        self._stack = ExitStack()
        self._worker = Worker(self._stack.enter_context(Worker.pool()))
        self._stack.callback(self._worker.close)
        return self

    def __exit__(self, *exception: object) -> None:
        self._stack.close()

    def load(self, module: ast.Module) -> "Program":
        """Run the module's top level. Raises `CannotRun` if every definition in it fails."""
        try:
            return Program(self._worker, module)
        except RecursionError:
            raise CannotRun("unsupported", "the code is nested too deeply") from None


class Program:
    """A loaded module. `skipped` lists the top-level statements that failed."""

    def __init__(self, worker: Worker, module: ast.Module) -> None:
        self.skipped: list[Skipped] = []
        self.work = 0
        """The steps and marks that all calls so far have passed."""
        self._worker = worker
        self._rewriter = Rewriter(module)
        self._kept: list[str] = []
        self._scripts: dict[str, str] = {}
        self._load(module)
        # Running the module again cannot unbind a global that only a function binds.
        declared = {
            name for node in ast.walk(module) if isinstance(node, ast.Global) for name in node.names
        }
        for statement in module.body:
            if isinstance(statement, ast.Assign | ast.AnnAssign) and statement.value:
                declared -= bound_names(statement)
        self._leaks = bool(declared)

    def _load(self, module: ast.Module) -> None:
        costly = 0
        for statement in module.body:
            name = statement.name if isinstance(statement, Definition) else None
            line = getattr(statement, "lineno", 0)
            code = self._rewriter.source(statement)
            try:
                if costly >= _PATIENCE and name is None:
                    raise CannotRun("timeout", "not tried, after several statements hit a limit")
                self._try(code)
            except CannotRun as error:
                costly += error.cause in COSTLY
                self.skipped.append(Skipped(line, error.cause, error.detail, name))
                if name:
                    # Or an earlier definition of the same name would answer in its place.
                    self._kept.append(f"{name} = _sb_Missing({error.detail!r}, 'unsupported')")
                elif error.cause in ("unsupported", "refused"):
                    self._mark_missing(statement, error)
                self._worker.close()
            else:
                if not _only_shows(statement):
                    self._kept.append(code)
        failed = [skipped for skipped in self.skipped if skipped.name]
        if failed and len(failed) == sum(isinstance(each, Definition) for each in module.body):
            raise CannotRun(failed[-1].cause, failed[-1].detail)

    def _mark_missing(self, statement: ast.stmt, error: CannotRun) -> None:
        """Make a later use of the statement's names the sandbox's fault, not a `NameError`."""
        if isinstance(statement, ast.Assign | ast.With | ast.ImportFrom):
            for name in sorted(bound_names(statement) - {"*"}):
                missing = f"_sb_Missing({name!r}, {error.cause!r})"
                self._kept.append(f"try: {name}\nexcept NameError: {name} = {missing}")

    def _try(self, code: str) -> None:
        if self._worker.owner is not self:
            self._worker.start(self)
            self._worker.provide(self._rewriter.modules)
            self._worker.feed("\n".join(f"_sb_begin(0)\n{kept}" for kept in self._kept) + "\nNone")
        self._worker.provide(self._rewriter.modules)
        outcome = _outcome(self._worker.feed(_TRY.replace("    pass", _indent(code, 1))))
        if cause := outcome.limit or outcome.raised:
            raise CannotRun(cause, outcome.message)

    def run(self, expression: str, inputs: Sequence[Any], *, seed: int = 0) -> list[Execution]:
        """Evaluate the expression once for each input, which it knows as `x`."""
        script = self._script(expression)
        outcomes: list[Execution] = []
        size = 1 if self._leaks else _BATCH
        streak = 0
        while len(outcomes) < len(inputs) and streak < _PATIENCE:
            batch = inputs[len(outcomes) : len(outcomes) + size]
            try:
                done = self._run(script, batch, seed)
                size = 1 if self._leaks else min(size * 2, _BATCH)
            except CannotRun as error:
                # The whole batch is lost, and only a call on its own can be blamed.
                size = 1
                self.work += _WORK_OF_A_LOST_BATCH if error.cause in COSTLY else 0
                if len(batch) > 1:
                    continue
                limit = error.cause if error.cause in COSTLY else "unsupported"
                done = [Execution(limit=limit, message=error.detail)]
            for outcome in done:
                streak = streak + 1 if outcome.limit in COSTLY else 0
            outcomes += done
        if rest := len(inputs) - len(outcomes):
            outcomes += [Execution(limit=outcomes[-1].limit, message=outcomes[-1].message)] * rest
        return outcomes

    def _script(self, expression: str) -> str:
        if expression not in self._scripts:
            call = self._rewriter.source(ast.parse(f"lambda x: ({expression})", mode="eval").body)
            module = "\n".join(_indent(f"_sb_state.steps = 0\n{code}", 2) for code in self._kept)
            calls = _CALLS.format(costly=COSTLY, work=_WORK_OF_A_BATCH)
            before, after = calls.split("    try:\n")
            self._scripts[expression] = f"_sb_call = {call}\n{before}    try:\n{module}\n{after}"
        return self._scripts[expression]

    def _run(self, script: str, batch: Sequence[Any], seed: int) -> list[Execution]:
        if self._worker.owner is not self or self._leaks:
            self._worker.start(self)
        self._worker.provide(self._rewriter.modules)
        match self._worker.feed(script, _sb_inputs=list(map(_copy, batch)), _sb_seed=seed):
            case (list(rows), int(work)) if 0 < len(rows) <= len(batch) and work >= 0:
                self.work += work
                return [_outcome(row) for row in rows]
        raise CannotRun("unsupported", "the code disturbed the sandbox's own records")


def _only_shows(statement: ast.stmt) -> bool:
    """Whether the statement is a usage example that need not be repeated before each call."""
    match statement:
        case ast.Assert() | ast.Expr(ast.Constant() | ast.Call(ast.Name("print"))):
            return True
    return False


def _indent(code: str, levels: int) -> str:
    return "\n".join("    " * levels + line for line in code.split("\n"))


def _copy(value: Any) -> Any:
    """A copy that shares nothing: Monty keeps one object for one that appears twice."""
    if isinstance(value, dict):
        return {key: _copy(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set):
        return type(value)(map(_copy, value))
    return value


def _outcome(row: Any) -> Execution:
    try:
        value, printed, raised, message, after, hits, limit = row
        printed, message = without_addresses(printed), without_addresses(message)[:2000]
        if limit:
            return Execution(None, printed, None, message, None, frozenset(hits), limit)
        return Execution(plain(value), printed, raised, message, plain(after), frozenset(hits))
    except OverflowError:
        return Execution(limit="output", message="the result is too large")
    except (TypeError, ValueError):
        return Execution(limit="unsupported", message="the result cannot be read")
