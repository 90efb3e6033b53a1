"""A project's Python files as syntax trees, and what their imports stand for. None is imported."""
# Unlike the methods of `Path`, `isdir` and `isfile` never raise.
# ruff: noqa: PTH112, PTH113

import ast
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from keyword import iskeyword
from os.path import isdir, isfile
from pathlib import Path

from evenhand.codecheck.trees import (
    PARSE_ERRORS,
    Definition,
    Function,
    Import,
    bound_by,
    own_nodes,
    parse,
)
from evenhand.core.errors import UsageError
from evenhand.inputs.code import INSTALLED
from evenhand.inputs.text import read_text

_TOP_NAME = re.compile(r"^(?:async def |def |class )?([A-Za-z_]\w*)", re.M | re.A)


@dataclass(frozen=True)
class Symbol:
    """A top-level name of a module, or with no name the module itself."""

    module: "Module"
    name: str = ""


class Project:
    """Reads each file once, when it is first needed."""

    def __init__(self) -> None:
        self._modules: dict[Path, Module | None] = {}

    def at(self, stem: Path) -> "Module | None":
        """The package or module at a path that has no suffix."""
        if stem not in self._modules:
            files = (stem / "__init__.py", stem.parent / f"{stem.name}.py")
            if file := next(filter(isfile, files), None):
                self._modules[stem] = self._read(file)
            else:
                self._modules[stem] = (
                    Module("", stem / "__init__.py", self) if isdir(stem) else None
                )
        return self._modules[stem]

    def add(self, text: str, file: Path | None) -> "Module":
        """The module of a file that is under test. Raises one of `PARSE_ERRORS`."""
        if file is None:
            return Module(text, None, self)
        stem = file.parent if file.name == "__init__.py" else file.with_suffix("")
        known = self.at(stem)
        return known if known and known.text == text else Module(text, file, self)

    def _read(self, file: Path) -> "Module | None":
        try:
            text = read_text(file)
        except UsageError:
            return None
        try:
            return Module(text, file, self)
        except PARSE_ERRORS:
            # Each of its names then fails where it is used, and mentions all that the file does.
            names = {name for name in _TOP_NAME.findall(text) if not iskeyword(name)}
            targets = "".join(f"{name} = " for name in sorted(names))
            return Module(f"{targets}__import__({text!r})", file, self)


class Module:
    def __init__(self, text: str, file: Path | None, project: Project) -> None:
        self.text, self.file, self._project = text, file, project
        self.tree = parse(text)
        self._symbols: dict[str, Symbol | None] = {}
        self._sources: dict[Import, Module | None] = {}

    def find(self, name: str) -> Symbol | None:
        """Where a global name is defined, through any imports. None for a builtin."""
        if name not in self._symbols:
            self._symbols[name] = self._find(name, set())
        return self._symbols[name]

    def member(self, name: str, seen: set[Symbol] | None = None) -> Symbol | None:
        """What `module.name` is."""
        found = self.find(name) if seen is None else self._find(name, seen)
        if not found and self.file and self.file.name == "__init__.py":
            inner = self._project.at(self.file.parent / name)
            return Symbol(inner) if inner else None
        return found

    def _find(self, name: str, seen: set[Symbol]) -> Symbol | None:
        if name in self._symbols:
            return self._symbols[name]
        if (own := Symbol(self, name)) in seen:
            return None
        seen.add(own)
        binders = self.binders.get(name, [])
        is_redefined = binders and isinstance(binders[-1], Definition)
        for statement, alias in [] if is_redefined else self._imports.get(name, []):
            if found := self.imported(statement, alias, seen):
                return found
            if self.source(statement) is self:  # `from . import name`, of something that is absent
                return None
        if binders:
            return own
        stars = (self.source(statement) for statement, _ in reversed(self._imports.get("*", [])))
        return next(filter(None, (star._find(name, seen) for star in stars if star)), None)

    def imported(
        self, statement: Import, alias: ast.alias, seen: set[Symbol] | None = None
    ) -> Symbol | None:
        """What an import binds, if that is part of the project."""
        if isinstance(statement, ast.ImportFrom):
            source = self.source(statement)
            return source.member(alias.name, seen) if source else None
        source = self._absolute(alias.name if alias.asname else alias.name.partition(".")[0])
        return Symbol(source) if source else None

    def source(self, statement: Import) -> "Module | None":
        """The module of a `from` import."""
        if statement not in self._sources:
            self._sources[statement] = self._source(statement)
        return self._sources[statement]

    def _source(self, statement: Import) -> "Module | None":
        if not isinstance(statement, ast.ImportFrom) or self.file is None:
            return None
        if not statement.level:
            return self._absolute(statement.module or "")
        if statement.level > len(self.file.parents):
            return None
        package = self.file.parents[statement.level - 1]
        return self._project.at(package.joinpath(*(statement.module or "").split(".")))

    def _absolute(self, dotted: str) -> "Module | None":
        top, *rest = dotted.split(".")
        for root in self._roots if top not in ("numpy", "pandas") else ():  # These are imitated.
            stem = root / top
            if root.name in INSTALLED and self.file and stem not in self.file.parents:
                continue  # A library that is installed beside the project is no part of it.
            # Only a script's own folder comes before the standard library.
            is_script = self.file and root == self.file.parent and not _is_package(root)
            if top in sys.stdlib_module_names and not (is_script and isfile(f"{stem}.py")):
                continue
            if found := self._project.at(stem.joinpath(*rest)):
                return found
        return None

    @cached_property
    def _roots(self) -> list[Path]:
        """The folders that may be on the import path: those above the file, within the project."""
        roots: list[Path] = []
        for folder in self.file.parents if self.file else ():
            if folder in Path.cwd().parents and roots and not _is_package(roots[-1]):
                break
            roots.append(folder)
            if folder.name in INSTALLED or (folder / ".git").exists():
                break
        roots.sort(key=_is_package)
        return roots + [root / "src" for root in roots if isdir(root / "src")]

    @cached_property
    def _top(self) -> dict[ast.stmt, list[ast.AST]]:
        return {statement: _run_with(statement) for statement in self.tree.body}

    @cached_property
    def _imports(self) -> dict[str, list[tuple[Import, ast.alias]]]:
        imports = defaultdict(list)
        for node in chain.from_iterable(self._top.values()):
            if isinstance(node, Import):
                for alias in node.names:
                    imports[bound_by(alias)].append((node, alias))
        return imports

    @cached_property
    def binders(self) -> dict[str, list[ast.stmt]]:
        """The top-level statements that give each name a value."""
        binders = defaultdict(list)
        for statement in self.tree.body:
            declared = (n for call in self._called(statement) for n in _declared_global(call))
            for name in {*bound_in(self._top[statement]), *declared}:
                binders[name].append(statement)
        return binders

    @cached_property
    def changers(self) -> dict[str, list[ast.stmt]]:
        """The top-level statements that may change a name's value in place."""
        changers = defaultdict(list)
        for statement in self.tree.body:
            names = set(_changed(self._top[statement]))
            for decorator in getattr(statement, "decorator_list", []):
                if (owner := _base(decorator)) not in self._imports:
                    names.add(owner)  # As in `@registry.add`.
            for function in self._called(statement):
                inside = list(ast.walk(function))
                arguments = {node.arg for node in inside if isinstance(node, ast.arg)}
                names |= set(_changed(inside)) - arguments - set(bound_in(inside))
            for name in names.difference(self._functions):
                changers[name].append(statement)
        return changers

    @cached_property
    def _functions(self) -> dict[str, Function]:
        return {node.name: node for node in self.tree.body if isinstance(node, Function)}

    def _called(self, statement: ast.stmt) -> list[Function]:
        """The module's own functions that run with a statement, such as a registering decorator."""
        if isinstance(statement, Definition):
            callees = statement.decorator_list
        else:
            callees = [node.func for node in self._top[statement] if isinstance(node, ast.Call)]
        return [self._functions[name] for name in map(_base, callees) if name in self._functions]


def bound_by_statement(statement: ast.stmt) -> Iterator[str]:
    return bound_in(_run_with(statement))


def bound_in(nodes: list[ast.AST]) -> Iterator[str]:
    """The names that the nodes of one scope bind in it."""
    loops = [node.target for node in nodes if isinstance(node, ast.comprehension)]
    inner = {name for target in loops for name in ast.walk(target)}
    for node in nodes:
        if isinstance(node, ast.Name):
            if isinstance(node.ctx, ast.Store) and node not in inner:
                yield node.id
        elif isinstance(node, ast.alias):
            yield bound_by(node)
        elif isinstance(node, Definition | ast.ExceptHandler | ast.MatchAs | ast.MatchStar):
            yield node.name or ""


def _run_with(statement: ast.stmt) -> list[ast.AST]:
    return [statement] if isinstance(statement, Definition) else [statement, *own_nodes(statement)]


def _declared_global(function: Function) -> list[str]:
    return [name for node in function.body if isinstance(node, ast.Global) for name in node.names]


def _changed(nodes: list[ast.AST]) -> Iterator[str]:
    for node in nodes:
        match node:
            case ast.Attribute(ctx=ast.Store() | ast.Del()):
                yield _base(node)
            case ast.Subscript(ctx=ast.Store() | ast.Del()):
                yield _base(node)
            case ast.Expr(ast.Call(callee, args)) if _base(callee) != "print":
                yield _base(callee) if isinstance(callee, ast.Attribute) else ""
                yield from (arg.id for arg in args if isinstance(arg, ast.Name))


def _base(node: ast.expr) -> str:
    """`a` for `a.b[c].d(...)`."""
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Call):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.id if isinstance(node, ast.Name) else ""


def _is_package(folder: Path) -> bool:
    return isfile(folder / "__init__.py")
