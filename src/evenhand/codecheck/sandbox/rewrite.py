"""Rewrites Python into the subset that Monty runs, calling on `inside/runtime.py` for the rest.

Monty has no decorated methods, `super`, generators, `del` or exception subclasses, and it ignores
`__lt__`, `__len__`, `__bool__` and `__getattr__`. The rewrite also counts steps, and makes every
`except` pass a limit on.
"""

# ruff: noqa: SIM905
import ast
from typing import Any

from evenhand.codecheck.sandbox.gaps import NATIVE, REFUSED
from evenhand.codecheck.trees import (
    Definition,
    Import,
    bound_by,
    call_of,
    copied,
    expression,
    own_nodes,
)

_REPLACED = frozenset(
    "print len isinstance issubclass getattr hasattr setattr vars callable sorted min max property "
    "staticmethod classmethod open input exit quit any all __import__ IOError EnvironmentError "
    "ConnectionError EOFError Warning UserWarning DeprecationWarning RuntimeWarning".split()
)
_CONTAINERS = {"str": str, "dict": dict, "list": list, "set": set}
_METHODS = frozenset(name for kind in _CONTAINERS.values() for name in dir(kind) if name[0] != "_")
_ORDER = {ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt", ast.GtE: "ge", ast.NotEq: "ne"}


def bound_names(tree: ast.AST) -> set[str]:
    """Every name that is bound anywhere in the tree."""
    names = set()
    for node in ast.walk(tree):
        match node:
            case ast.Name(id=name, ctx=ast.Store()) | ast.arg(arg=name):
                names.add(name)
            case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
                names.add(name)
            case ast.alias():
                names.add(bound_by(node))
    return names


def _name(name: str) -> ast.Name:
    return ast.Name(name, ast.Load())


def _call(name: str, *args: Any) -> ast.Call:
    return call_of(f"_sb_{name}", *args)


def _assign(name: str, value: ast.expr) -> ast.stmt:
    return ast.Assign([ast.Name(name, ast.Store())], value, lineno=0)


class Rewriter(ast.NodeTransformer):
    """Rewrites the statements of one module. A stand-in is `trusted`: its steps are free."""

    def __init__(self, module: ast.AST, *, trusted: bool = False) -> None:
        self._trusted = trusted
        self._bound = set() if trusted else bound_names(module)
        self._imported = {
            bound_by(alias)
            for node in ast.walk(module)
            if isinstance(node, Import)
            for alias in node.names
            if (getattr(node, "module", None) or alias.name) not in NATIVE
        } | {"__pd__"}
        self._class = ""
        self._self = ""
        self._yields = False
        self._count = 0
        self.modules: set[str] = set()

    def source(self, node: ast.AST) -> str:
        """The rewritten text of a statement or an expression, which is left as it was."""
        result = self.visit(copied(node))
        nodes = result if isinstance(result, list) else [result]
        return "\n".join(ast.unparse(ast.fix_missing_locations(each)) for each in nodes)

    def _fresh(self) -> str:
        self._count += 1
        return f"_sb_{self._count}"

    def _block(self, body: list[ast.stmt]) -> list[ast.stmt]:
        holder = ast.Module(body, [])
        self.generic_visit(holder)
        return holder.body

    def _step(self) -> list[ast.stmt]:
        return [] if self._trusted else [ast.Expr(_call("step"))]

    def _test(self, node: ast.expr) -> ast.expr:
        if isinstance(node, ast.BoolOp):
            return ast.BoolOp(node.op, [self._test(value) for value in node.values])
        return _call("bool", self.visit(node))

    # Expressions

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if node.id == "__pd__":
            return self._import("pandas")
        if node.id == "__name__":
            return ast.Constant("candidate")
        if isinstance(node.ctx, ast.Load) and node.id in _REPLACED and node.id not in self._bound:
            return _name(f"_sb_{node.id}")
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        owner, name = self.visit(node.value), node.attr
        if isinstance(node.ctx, ast.Store):
            if self._trusted:
                return ast.Attribute(owner, name, node.ctx)
            return ast.Subscript(_call("Slots", owner), ast.Constant(name), node.ctx)
        if name not in _METHODS:
            return _call("attr", owner, name)
        # Monty can call a method of a built-in type, but cannot hand it over as a value.
        method = expression(f"lambda o, *a, **k: o.{name}(*a, **k)")
        if isinstance(owner, ast.Name) and owner.id in _CONTAINERS.keys() - self._bound:
            return method
        return _call("method", owner, name, method)

    def visit_Call(self, node: ast.Call) -> ast.expr:
        node.args = [self.visit(arg) for arg in node.args]
        node.keywords = [self.visit(keyword) for keyword in node.keywords]
        match node.func:
            case ast.Attribute(ast.Call(ast.Name("super")), name) if self._class:
                node.func = _call("super", _name(self._class), _name(self._self), name)
            case ast.Attribute(ast.Name("str")) if "str" not in self._bound:
                if node.func.attr != "maketrans":
                    node.func = self.visit(node.func)
            case ast.Attribute(ast.Name(owner)) if owner in self._imported:
                node.func = self.visit(node.func)
            case ast.Attribute(owner, "sort"):
                node.func, node.args = _name("_sb_sort"), [self.visit(owner), *node.args]
            case ast.Attribute():
                node.func.value = self.visit(node.func.value)
            case ast.Name("bool") if "bool" not in self._bound:
                node.func = _name("_sb_bool")
            case _:
                node.func = self.visit(node.func)
        return node

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        left, parts = self.visit(node.left), []
        for place, (op, comparator) in enumerate(zip(node.ops, node.comparators, strict=True), 1):
            right = self.visit(comparator)
            simple = isinstance(right, ast.Name | ast.Constant)
            if place < len(node.ops) and not simple:
                right = _call("keep", right)
            name = _ORDER.get(type(op))
            parts.append(_call(name, left, right) if name else ast.Compare(left, [op], [right]))
            left = right if simple else _call("kept")
        if len(parts) == 1:
            return parts[0]
        return ast.BoolOp(ast.And(), [_call("bool", part) for part in parts])

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.expr:
        result: ast.expr = self.visit(node.values[-1])
        for value in reversed(node.values[:-1]):
            test, held = _call("hold", self.visit(value)), _call("held")
            either = isinstance(node.op, ast.Or)
            result = ast.IfExp(test, held, result) if either else ast.IfExp(test, result, held)
        return result

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        negation = isinstance(node.op, ast.Not)
        node.operand = self._test(node.operand) if negation else self.visit(node.operand)
        return node

    def visit_IfExp(self, node: ast.IfExp) -> ast.expr:
        return ast.IfExp(self._test(node.test), self.visit(node.body), self.visit(node.orelse))

    def visit_comprehension(self, node: ast.comprehension) -> ast.comprehension:
        node.target, node.iter = self.visit(node.target), self.visit(node.iter)
        node.ifs = [self._test(test) for test in node.ifs]
        if not self._trusted:
            node.ifs.insert(0, _call("step"))
        return node

    def visit_GeneratorExp(self, node: ast.GeneratorExp) -> ast.expr:
        # Monty makes a list of it, which `next` would not take.
        return _call("iter", self.generic_visit(node))

    def visit_Yield(self, node: ast.Yield) -> ast.expr:
        return _call("yield", _name("_sb_items"), self.visit(node.value) if node.value else None)

    def visit_YieldFrom(self, node: ast.YieldFrom) -> ast.expr:
        return ast.Call(expression("_sb_items.extend"), [self.visit(node.value)], [])

    def visit_arg(self, node: ast.arg) -> ast.arg:
        return ast.arg(node.arg)

    # Statements

    def visit_If(self, node: ast.If) -> ast.stmt:
        return ast.If(self._test(node.test), self._block(node.body), self._block(node.orelse))

    def visit_While(self, node: ast.While) -> ast.stmt:
        body = self._step() + self._block(node.body)
        return ast.While(self._test(node.test), body, self._block(node.orelse))

    def visit_For(self, node: ast.For) -> ast.stmt:
        self.generic_visit(node)
        node.body = self._step() + node.body
        return node

    def visit_match_case(self, node: ast.match_case) -> ast.match_case:
        guard = self._test(node.guard) if node.guard else None
        return ast.match_case(node.pattern, guard, self._block(node.body))

    def visit_Expr(self, node: ast.Expr) -> ast.AST:
        return ast.Pass() if isinstance(node.value, ast.Constant) else self.generic_visit(node)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.stmt:
        if node.value is None:
            return ast.Pass()
        return ast.Assign([self.visit(node.target)], self.visit(node.value), lineno=0)

    def visit_Return(self, node: ast.Return) -> ast.AST:
        return (
            ast.Return(expression("_sb_iter(_sb_items)"))
            if self._yields
            else self.generic_visit(node)
        )

    def visit_Delete(self, node: ast.Delete) -> list[ast.stmt]:
        return [self._delete(target) for target in node.targets]

    def _delete(self, target: ast.expr) -> ast.stmt:
        if isinstance(target, ast.Name):
            return _assign(target.id, ast.Constant(None))
        if isinstance(target, ast.Subscript) and not isinstance(target.slice, ast.Slice):
            return ast.Expr(_call("delete", self.visit(target.value), self.visit(target.slice)))
        return ast.Expr(_call("stop", "unsupported", "this form of del"))

    def visit_Raise(self, node: ast.Raise) -> ast.stmt:
        match node.exc:
            case None:
                return node
            case ast.Call(ast.Name() as kind, args, []):
                return ast.Raise(_call("make", self.visit(kind), *map(self.visit, args)), None)
        return ast.Raise(_call("throw", self.visit(node.exc)), None)

    def visit_Try(self, node: ast.Try) -> ast.stmt:
        native, error = self._fresh(), self._fresh()
        chain: list[ast.stmt] = [ast.Raise(None, None)]
        for handler in reversed(node.handlers):
            kind = self.visit(handler.type) if handler.type else _name("BaseException")
            body = [_assign(handler.name, _name(error))] if handler.name else []
            test = _call("isinstance", _name(error), kind)
            chain = [ast.If(test, body + self._block(handler.body), chain)]
        body = [_assign(error, _call("caught", _name(native))), *chain]
        # At the recursion limit there is no room to call the runtime.
        overflow = ast.parse("_sb_state.limit = _sb_state.limit or 'recursion'\nraise").body
        handlers = [
            ast.ExceptHandler(_name("RecursionError"), None, overflow),
            ast.ExceptHandler(_name("BaseException"), native, body),
        ]
        return ast.Try(
            self._block(node.body),
            handlers,
            self._block(node.orelse),
            self._block(node.finalbody),
        )

    def _import(self, module: str) -> ast.expr:
        root = module.partition(".")[0]
        self.modules.add(root)
        return _call("import", module, "refused" if root in REFUSED else "unsupported")

    def visit_Import(self, node: ast.Import) -> list[ast.stmt]:
        result: list[ast.stmt] = []
        for alias in node.names:
            module = alias.name if alias.asname else alias.name.partition(".")[0]
            if alias.name in NATIVE:
                result.append(ast.Import([alias]))
            else:
                result.append(_assign(alias.asname or module, self._import(module)))
        return result

    def visit_ImportFrom(self, node: ast.ImportFrom) -> list[ast.stmt]:
        module = "." * node.level + (node.module or "")
        if module in NATIVE:
            return [ast.ImportFrom(module, [alias], 0) for alias in node.names]
        return [
            _assign(alias.asname or alias.name, _call("from", self._import(module), alias.name))
            for alias in node.names
            if alias.name != "*"
        ] or [ast.Pass()]

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.stmt:
        outer = self._yields
        self._yields = any(isinstance(n, ast.Yield | ast.YieldFrom) for n in own_nodes(node))
        node.returns = None
        self.generic_visit(node)
        if self._yields:
            start, end = ast.parse("_sb_items = []\nreturn _sb_iter(_sb_items)").body
            node.body = [start, *node.body, end]
        node.body = self._step() + node.body
        self._yields = outer
        return node

    def visit_ClassDef(self, node: ast.ClassDef) -> list[ast.stmt]:
        """Run the body as a function, since Monty allows little in the body of a class."""
        outer = self._class, self._self, self._yields
        self._class, self._yields = node.name, False
        members: dict[str, str] = {}
        fields, body = [], []
        for statement in node.body:
            match statement:
                case ast.AnnAssign(ast.Name(name), kind) if "ClassVar" not in ast.unparse(kind):
                    fields.append(name)
            body += self._member(statement, members)
        self._class, self._self, self._yields = outer
        filler = ast.parse(f"def {self._fresh()}(): pass").body[0]
        assert isinstance(filler, ast.FunctionDef)
        pairs = ", ".join(f"{name!r}: {local}" for name, local in members.items())
        filler.body = [*body, ast.Return(expression(f"{{{pairs}}}"))]
        bases = ast.List([self.visit(base) for base in node.bases], ast.Load())
        made: ast.expr = _call("class", node.name, bases, _name(filler.name), tuple(fields))
        for decorator in reversed(node.decorator_list):
            made = ast.Call(self.visit(decorator), [made], [])
        return [filler, _assign(node.name, made)]

    def _member(self, statement: ast.stmt, members: dict[str, str]) -> list[ast.stmt]:
        """One statement of a class body, its names made private so that methods cannot see them."""
        inner = statement.body if isinstance(statement, Definition) else []
        hidden = {id(node) for each in inner for node in ast.walk(each)}
        names = [n for n in ast.walk(statement) if isinstance(n, ast.Name) and id(n) not in hidden]
        for name in names:
            if isinstance(name.ctx, ast.Load):
                name.id = members.get(name.id, name.id)
        match statement:
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                first = statement.args.posonlyargs + statement.args.args
                self._self = first[0].arg if first else "None"
                prefix = "_sb_lib_" if self._trusted else "_sb_def_"
                members[statement.name] = statement.name = prefix + statement.name
            case ast.ClassDef():
                members[statement.name] = statement.name
            case ast.Assign(targets) | ast.AnnAssign(targets, _, ast.expr()):
                for target in targets if isinstance(targets, list) else [targets]:
                    for node in ast.walk(target):
                        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                            members[node.id] = node.id = f"_sb_var_{node.id}"
        return self._block([statement])
