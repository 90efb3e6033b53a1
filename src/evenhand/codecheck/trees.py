"""Parsing, copying and walking syntax trees."""

import ast
import warnings
from collections.abc import Iterator
from typing import Any

Function = ast.FunctionDef | ast.AsyncFunctionDef
Definition = Function | ast.ClassDef
Import = ast.Import | ast.ImportFrom
_SCOPES = Definition | ast.Lambda
PARSE_ERRORS = (SyntaxError, ValueError, RecursionError, MemoryError)


def parse(text: str) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(text.removeprefix("\ufeff"))


def expression(text: str) -> ast.expr:
    return ast.parse(text, mode="eval").body


def call_of(name: str, *args: Any) -> ast.Call:
    """An argument that is no node becomes a constant."""
    nodes = [arg if isinstance(arg, ast.expr) else ast.Constant(arg) for arg in args]
    return ast.Call(ast.Name(name, ast.Load()), nodes, [])


def copied(tree: Any) -> Any:
    """A copy of a syntax tree, several times quicker than `copy.deepcopy`."""
    if isinstance(tree, list):
        return [copied(item) for item in tree]
    if not isinstance(tree, ast.AST):
        return tree
    twin = type(tree).__new__(type(tree))
    vars(twin).update({name: copied(value) for name, value in vars(tree).items()})
    return twin


def own_nodes(node: ast.AST) -> Iterator[ast.AST]:
    """The nodes below it, short of the insides of functions and classes."""
    waiting = list(ast.iter_child_nodes(node))
    for child in waiting:
        yield child
        if not isinstance(child, _SCOPES):
            waiting += ast.iter_child_nodes(child)


def bound_by(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def last_name(node: ast.AST | None) -> str:
    """`c` for `a.b.c`, `a.b.c(...)` and `a.b.c[...]`."""
    if isinstance(node, ast.Call):
        return last_name(node.func)
    if isinstance(node, ast.Subscript):
        return last_name(node.value)
    return node.id if isinstance(node, ast.Name) else getattr(node, "attr", "")


def decorators(node: Definition) -> set[str]:
    return {last_name(decorator) for decorator in node.decorator_list}
