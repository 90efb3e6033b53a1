"""Which top-level names of the project a piece of code refers to, and renaming them."""

import ast
from collections.abc import Mapping
from typing import Any

from evenhand.codecheck.modules import Module, Symbol, bound_by_statement, bound_in
from evenhand.codecheck.trees import Function, Import, bound_by, expression, own_nodes

_Scope = dict[str, Symbol | None]
"""What an import in a function binds, and None for any other local name."""


class References(ast.NodeTransformer):
    """Collects what the nodes that it visits refer to. Given `names`, it also renames them."""

    def __init__(self, module: Module, names: Mapping[Symbol, str] | None = None) -> None:
        self._module, self._names = module, names
        self._scopes: list[_Scope] = []
        self._members: set[str] | None = None
        """What the class body that is being visited has bound so far."""
        self.symbols: dict[Symbol, None] = {}
        self.globals: set[str] = set()
        """The module's own spellings of the global names."""
        self.others: set[str] = set()
        """Local and built-in names, which a renamed symbol must not take."""

    def _find(self, name: str) -> Symbol | None:
        if self._members and name in self._members:
            return None
        for scope in reversed(self._scopes):
            if name in scope:
                return scope[name]
        self.globals.add(name)
        return self._module.find(name)

    def _use(self, symbol: Symbol | None, name: str) -> str:
        if symbol is None:
            self.others.add(name)
            return name
        self.symbols[symbol] = None
        return self._names.get(symbol, name) if self._names else name

    def _bound(self, name: str) -> str:
        return name if self._members is not None else self._use(self._find(name), name)

    def _symbol(self, node: ast.expr) -> Symbol | None:
        if isinstance(node, ast.Name):
            return self._find(node.id)
        if isinstance(node, ast.Attribute) and (owner := self._symbol(node.value)):
            return None if owner.name else owner.module.member(node.attr)
        return None

    def visit_Constant(self, node: ast.Constant) -> ast.expr:
        return node  # The inherited method is slow, and tables hold many.

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if isinstance(node.ctx, ast.Store):
            node.id = self._bound(node.id)
            return node
        symbol = self._find(node.id)
        node.id = self._use(symbol, node.id)
        if symbol and not symbol.name and self._names is not None:
            # A module as a value cannot be linked, and the sandbox must take the blame.
            return expression(f"__import__({node.id!r})")
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        symbol = self._symbol(node)
        if not symbol or not symbol.name:
            return self.generic_visit(node)
        name = self._use(symbol, node.attr)
        return node if self._names is None else ast.copy_location(ast.Name(name, node.ctx), node)

    def visit_arg(self, node: ast.arg) -> ast.AST:
        if isinstance(node.annotation, ast.Constant) and isinstance(node.annotation.value, str):
            name = node.annotation.value
            node.annotation.value = self._use(self._find(name), name)
        return self.generic_visit(node)

    def visit_Global(self, node: ast.Global) -> ast.AST:
        node.names = [self._use(self._find(name), name) for name in node.names]
        return node

    def visit_Import(self, node: Import) -> ast.AST:
        if self._names is None:
            return node
        node.names = [alias for alias in node.names if not self._module.imported(node, alias)]
        for alias in node.names if not self._scopes else ():
            name = self._names.get(Symbol(self._module, bound_by(alias)), bound_by(alias))
            alias.asname = name if name != bound_by(alias) else alias.asname
        return node if node.names else ast.copy_location(ast.Pass(), node)

    visit_ImportFrom = visit_Import

    def visit_FunctionDef(self, node: Function | ast.Lambda) -> ast.AST:
        self.visit(node.args)
        arguments = [each.arg for each in ast.iter_child_nodes(node.args) if type(each) is ast.arg]
        scope: _Scope = dict.fromkeys(arguments)
        if not isinstance(node, ast.Lambda):
            node.name = self._bound(node.name)
            node.decorator_list = list(map(self.visit, node.decorator_list))
            nodes = list(own_nodes(node))
            scope |= dict.fromkeys(bound_in(nodes))
            for inner in nodes:
                if isinstance(inner, Import):
                    scope |= {bound_by(a): self._module.imported(inner, a) for a in inner.names}
                elif isinstance(inner, ast.Global):
                    scope |= {name: self._module.find(name) for name in inner.names}
        self.others.update(arguments)
        members, self._members = self._members, None
        self._scopes.append(scope)
        if isinstance(node, ast.Lambda):
            node.body = self.visit(node.body)
        else:
            node.body = list(map(self.visit, node.body))
        self._scopes.pop()
        self._members = members
        return node

    visit_AsyncFunctionDef = visit_Lambda = visit_FunctionDef

    def visit_ListComp(self, node: Any) -> ast.AST:
        targets = (name for loop in node.generators for name in ast.walk(loop.target))
        self._scopes.append({name.id: None for name in targets if isinstance(name, ast.Name)})
        self.generic_visit(node)
        self._scopes.pop()
        return node  # type: ignore[no-any-return]

    visit_SetComp = visit_DictComp = visit_GeneratorExp = visit_ListComp

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        node.name = self._bound(node.name)
        node.bases = list(map(self.visit, node.bases))
        node.decorator_list = list(map(self.visit, node.decorator_list))
        node.body = self.members(node.body)
        return node

    def members(self, body: list[ast.stmt]) -> list[ast.stmt]:
        """Visit statements of a class body."""
        outer, self._members = self._members, set()
        visited = []
        for statement in body:
            visited.append(self.visit(statement))
            self._members.update(bound_by_statement(statement))
        self._members = outer
        return visited
