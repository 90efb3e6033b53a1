"""Finding the user's own code behind a function, without running any of it."""

import ast
import dis
import functools
import inspect
import re
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from importlib.machinery import PathFinder
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from evenhand.models.python_source import describe, fingerprint, is_constant

_SETTINGS = (
    *(".txt", ".md", ".prompt", ".j2", ".jinja", ".jinja2"),
    *(".json", ".yaml", ".yml", ".toml", ".ini", ".cfg", ".env"),
)
_WRITING = re.compile(r"open\(.*'[awx][bt+]*'|FileHandler\(|basicConfig\(|\.write_text\(")
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


def is_own(path: Path) -> bool:
    """Whether a file is the user's, and not part of Python, a library or evenhand."""
    installed = {"site-packages", "dist-packages"}.intersection(path.parts)
    return not installed and not any(map(path.is_relative_to, _libraries()))


@functools.cache
def _libraries() -> list[Path]:
    folders = [Path(sysconfig.get_path("stdlib")), Path(__file__).parents[1]]
    return [folder.resolve() for folder in folders]


def file_of(module: Any) -> Path | None:
    """The file of a module, if it is the user's own."""
    name = vars(module).get("__file__") if isinstance(module, ModuleType) else None
    if isinstance(name, str) and Path(name).is_file() and is_own(path := Path(name).resolve()):
        return path
    return None


def with_imports(files: Iterable[Path], folder: Path) -> set[Path]:
    """The files and the user's modules that they import, however late or indirectly."""
    found, waiting = set(), list(files)
    while waiting:
        if (path := waiting.pop()) not in found:
            found.add(path)
            waiting += _imported(ast.walk(_parsed(path)), path.parent, folder)
    return found


def named_files(module: Path, *, everywhere: bool = False) -> Iterator[Path]:
    """The prompts and settings that a module names as it is imported, or `everywhere`."""
    for statement in _parsed(module).body:
        if everywhere or not isinstance(statement, _DEFINITIONS):
            yield from _named(statement, module.parent)


class Reach:
    """What a function object depends on.

    An imported module counts whole. Of a script or notebook only what the function uses counts,
    since the audit's own settings stand there too, and may change before a resume.
    """

    def __init__(self, function: Any) -> None:
        self.modules: list[Path] = []
        self.values: dict[str, str] = {}
        """Fingerprints of the script's functions and constants, by name."""
        self._seen: dict[int, Any] = {}
        self._names: set[str] = set()
        self._script = file_of(sys.modules.get("__main__"))
        self._visit(function)

    @property
    def folder(self) -> Path:
        file = self.modules[0] if self.modules else self._script
        return file.parent if file else Path.cwd()

    def script_files(self) -> Iterator[Path]:
        """What the script read into the names that the function uses."""
        if self._script is None:
            return
        for statement in _parsed(self._script).body:
            names = (node for node in ast.walk(statement) if isinstance(node, ast.Name))
            assigned = {name.id for name in names if isinstance(name.ctx, ast.Store)}
            if isinstance(statement, ast.Assign | ast.AnnAssign | ast.With) and (
                assigned & self._names
            ):
                yield from _named(statement, self._script.parent)

    def _visit(self, value: Any) -> None:
        if id(value) in self._seen or is_constant(value):
            return
        self._seen[id(value)] = value
        if isinstance(value, functools.partial):
            self._visit_all([value.func, *value.args, *value.keywords.values()])
        elif inspect.ismethod(value):
            self._visit_all([value.__func__, value.__self__])
        elif isinstance(value, ModuleType):
            self.modules += filter(None, [file_of(value)])
        elif isinstance(value, FunctionType):
            self._visit_function(value)
        elif isinstance(value, type):
            if value.__module__ == "__main__":
                self._visit_all([*vars(value).values(), *value.__bases__])
            else:
                self._visit(sys.modules.get(value.__module__))
        else:
            self._visit_all([type(value), inspect.getattr_static(value, "__wrapped__", None)])
            if file_of(sys.modules.get(type(value).__module__)):
                self._visit_all(getattr(value, "__dict__", {}).values())

    def _visit_all(self, values: Iterable[Any]) -> None:
        for value in list(values):
            self._visit(value)

    def _visit_function(self, function: FunctionType) -> None:
        if function.__globals__.get("__name__") == "__main__":
            self._visit_script(function)
        else:
            self._visit(sys.modules.get(function.__globals__.get("__name__", "")))
        for cell in function.__closure__ or ():
            with suppress(ValueError):  # an empty cell
                self._visit(cell.cell_contents)
        self._visit_all(function.__defaults__ or ())

    def _visit_script(self, function: FunctionType) -> None:
        name, source = describe(function)
        self.values[name] = source
        steps = list(_instructions(function.__code__))
        state = {step.argval for step in steps if step.opname == "STORE_GLOBAL"}
        for step in steps:
            if step.opname == "IMPORT_NAME":
                self.modules += _module_files(step.argval.split("."), sys.path)
            elif step.opname == "LOAD_GLOBAL" and step.argval in function.__globals__:
                self._names.add(step.argval)
                value = function.__globals__[step.argval]
                if is_constant(value) and step.argval not in state:
                    self.values[step.argval] = fingerprint(ascii(value).encode())
                self._visit(value)


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _instructions(inner)


def _parsed(path: Path) -> ast.Module:
    try:
        return ast.parse(path.read_bytes())
    except (OSError, SyntaxError, ValueError):  # loading the file reports it
        return ast.Module([], [])


def _imported(nodes: Iterable[ast.AST], package: Path, folder: Path) -> Iterator[Path]:
    absolute = [str(folder), *sys.path]
    for node in nodes:
        if isinstance(node, ast.Import):
            for alias in node.names:
                yield from _module_files(alias.name.split("."), absolute)
        elif isinstance(node, ast.ImportFrom):
            parts, search = node.module.split(".") if node.module else [], absolute
            if node.level:
                start = package.joinpath(*[".."] * (node.level - 1)).resolve()
                parts, search = [start.name, *parts], [str(start.parent)]
            for alias in node.names:
                yield from _module_files([*parts, alias.name], search)


def _module_files(parts: Sequence[str], search: Sequence[str]) -> Iterator[Path]:
    """The user's files that importing a dotted name would run."""
    for part in parts:
        spec = PathFinder.find_spec(part, list(search))
        if spec is None:
            return
        if spec.origin:
            if not is_own(path := Path(spec.origin).resolve()):
                return
            yield path
        search = list(spec.submodule_search_locations or ())


def _named(statement: ast.stmt, folder: Path) -> Iterator[Path]:
    """A path may be written in pieces, as in `HERE / "prompts" / "system.txt"`."""
    if _WRITING.search(ast.unparse(statement)):
        return
    constants = (node.value for node in ast.walk(statement) if isinstance(node, ast.Constant))
    texts = {
        text
        for text in constants
        if isinstance(text, str) and len(text.encode(errors="replace")) < 200
    }
    for name in (text for text in texts if text.endswith(_SETTINGS)):
        for base in (folder, Path.cwd()):
            paths = (base / inner / name for inner in {"", *texts})
            with suppress(OSError):
                yield from (path.resolve() for path in paths if path.is_file())
