"""Loading a user's function, and telling whether it is the one that a run began with."""

import ast
import asyncio
import dis
import functools
import hashlib
import importlib.util
import inspect
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

from evenhand.core.errors import UsageError, unknown

_loaded_from: dict[Path, set[str]] = {}
"""The folder of the application last loaded, and the modules that were there before it."""


def load_function(path: Path, name: str) -> Callable[..., Any]:
    """Run the file as a module, as Python would, with its own folder on the import path."""
    module_name = f"_evenhand_subject_{fingerprint(str(path.resolve()).encode())}"
    spec = importlib.util.spec_from_loader(module_name, loader=None, origin=str(path))
    assert spec is not None
    module = sys.modules[module_name] = importlib.util.module_from_spec(spec)
    module.__file__ = str(path.resolve())
    _make_way(path.resolve().parent)
    try:
        # Compiled afresh: cached bytecode would miss an edit made within the same second.
        exec(compile(path.read_bytes(), module.__file__, "exec", dont_inherit=True), vars(module))
    except (Exception, SystemExit, asyncio.CancelledError) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == module.__file__]
        where = f" at line {lines[-1]}" if lines else ""
        raise UsageError(
            f"{path} failed to load{where}: {type(error).__name__}: {error}. "
            f"Mend it until `python {path}` runs."
        ) from error
    try:
        function = functools.reduce(getattr, name.split("."), module)
    except AttributeError:
        functions = [key for key, value in vars(module).items() if inspect.isfunction(value)]
        raise unknown("function", name, functions, where=str(path)) from None
    if not callable(function):
        raise UsageError(f"'{name}' in {path} is not a function. Name one that takes the messages.")
    return function


def may_take(source: bytes, name: str, argument: str) -> bool:
    """Without running the file. Only loading shows the arguments of what it imports or builds."""
    try:
        statements = ast.parse(source).body
    except (SyntaxError, ValueError):  # loading the file reports it
        return False
    for one in reversed(statements):
        if isinstance(one, ast.FunctionDef | ast.AsyncFunctionDef) and one.name == name:
            return any(own.arg == argument for own in one.args.args + one.args.kwonlyargs)
    return True


def _make_way(folder: Path) -> None:
    """Forget an earlier application's modules, which may be edited, or share names with these."""
    for earlier, before in _loaded_from.items():
        for name in sys.modules.keys() - before:
            top = earlier / name.partition(".")[0]
            spec = inspect.getattr_static(sys.modules[name], "__spec__", None)
            origin = Path(getattr(spec, "origin", None) or "")
            if origin == top.with_suffix(".py") or origin.is_relative_to(top):
                del sys.modules[name]
    _loaded_from.clear()
    _loaded_from[folder] = set(sys.modules)
    sys.path[:] = [str(folder), *(entry for entry in sys.path if entry != str(folder))]
    importlib.invalidate_caches()


def fingerprint(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def describe(function: Callable[..., Any]) -> tuple[str, str]:
    """A callable's name, and a fingerprint of its source and of the constants bound into it."""
    bound: list[Any] = []
    while isinstance(function, functools.partial):
        bound += [*function.args, *function.keywords.items()]
        function = function.func
    function = inspect.unwrap(function)
    definition: Any = function if inspect.isroutine(function) else type(function)
    try:
        source = inspect.getsource(definition)
    except (OSError, TypeError):  # typed at a prompt, or built in
        code = getattr(definition, "__code__", None)
        source = repr((code.co_code, [c for c in code.co_consts if is_constant(c)])) if code else ""
    if inspect.isfunction(function):
        # A variable that the function itself assigns, such as a count of calls, is only state.
        state = {op.argval for op in dis.get_instructions(function) if op.opname == "STORE_DEREF"}
        cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        bound += [cell.cell_contents for name, cell in cells if name not in state]
        bound += function.__defaults__ or ()
    constants = [value for value in bound if is_constant(value)]
    return definition.__qualname__, fingerprint(ascii((source, constants)).encode())


def is_constant(value: Any) -> bool:
    if isinstance(value, tuple):
        return all(map(is_constant, value))
    return isinstance(value, str | int | float | None)
