"""Mark a module's statements and conditions, so that a run tells which way it went."""

import ast
from typing import Any

from evenhand.codecheck.trees import Function, call_of, copied, last_name

_PRELUDE = """
import datetime as __datetime__
import json as __json__
def __truth__(n, value):
    if value is True:
        __hit__(n)
    elif value is False:
        __hit__(n + 1)
    return value
def __equal__(n, a, b):
    if isinstance(a, (int, float)) and isinstance(b, (int, float)) and a < b:
        __hit__(n)
    return a == b
"""
_GUESS_ERRORS = {"", "Exception", "BaseException", "TypeError", "AttributeError", "ImportError"}


class _Synchronous(ast.NodeTransformer):
    """Nothing in the sandbox is worth waiting for, so a coroutine runs as a plain function."""

    def visit_AsyncFunctionDef(self, node: ast.AsyncFunctionDef) -> ast.AST:
        return self.generic_visit(ast.FunctionDef(**vars(node)))

    def visit_Await(self, node: ast.Await) -> Any:
        return self.visit(node.value)


class Marked(ast.NodeTransformer):
    def __init__(self, module: ast.Module) -> None:
        self._count = 0
        self.statements: dict[int, ast.stmt] = {}
        self.branches: set[int] = set()
        """The statements that start a branch."""
        self.raises: set[int] = set()
        self.rescues: set[int] = set()
        """Handlers wide enough to hide a wrong guess at an input."""
        self.truths: set[int] = set()
        marked = _Synchronous().visit(copied(module))
        for node in marked.body:
            for member in node.body if isinstance(node, ast.ClassDef) else [node]:
                if isinstance(member, Function):
                    self.visit(member)
        marked.body[:0] = ast.parse(_PRELUDE).body
        self.module = ast.fix_missing_locations(marked)

    def _mark(self, width: int = 1) -> int:
        self._count += width
        return self._count - width

    def generic_visit(self, node: ast.AST) -> ast.AST:
        super().generic_visit(node)
        if isinstance(node, ast.expr | ast.ClassDef):
            return node
        for name in ("body", "orelse"):
            if block := getattr(node, name, None):
                setattr(node, name, self._block(node, block))
        return node

    def _block(self, parent: ast.AST, block: list[ast.stmt]) -> list[ast.stmt]:
        marked: list[ast.stmt] = []
        for before, statement in zip([None, *block], block, strict=False):
            mark = self._mark()
            self.statements[mark] = statement
            if isinstance(before, ast.If) or (not before and not isinstance(parent, Function)):
                self.branches.add(mark)
            if isinstance(statement, ast.Raise):
                self.raises.add(mark)
            if isinstance(parent, ast.ExceptHandler):
                caught = getattr(parent.type, "elts", [parent.type])
                if _GUESS_ERRORS.intersection(map(last_name, caught)):
                    self.rescues.add(mark)
            hit = ast.Expr(call_of("__hit__", mark))
            marked += [ast.copy_location(hit, statement), statement]
        return marked

    def _truth(self, node: ast.expr) -> ast.expr:
        mark = self._mark(2)
        self.truths.add(mark)
        return ast.copy_location(call_of("__truth__", mark, node), node)

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        self.generic_visit(node)
        sides = [node.left, *node.comparators]
        if len(sides) > 2 and not any(isinstance(n, ast.Call) for n in ast.walk(sides[1])):
            rest = ast.Compare(sides[1], node.ops[1:], sides[2:])
            first = ast.Compare(sides[0], node.ops[:1], [copied(sides[1])])
            return ast.BoolOp(ast.And(), [self._truth(first), self._truth(rest)])
        if len(sides) == 2 and isinstance(node.ops[0], ast.Eq):
            return self._truth(call_of("__equal__", self._mark(), *sides))
        return self._truth(node)

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.expr:
        self.generic_visit(node)
        node.values = [v if isinstance(v, ast.Call) else self._truth(v) for v in node.values]
        return node
