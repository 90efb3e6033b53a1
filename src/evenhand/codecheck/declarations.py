"""What signatures, classes, annotations and usage examples say about a function's inputs."""

import ast
import contextlib
from abc import ABC, abstractmethod
from typing import Any

from evenhand.codecheck.entries import Entry
from evenhand.codecheck.slots import Flow, Literal, Slot, derived, merge, note, relate
from evenhand.codecheck.trees import Function, decorators, last_name

_TYPES = {
    **dict.fromkeys(["list", "sequence", "iterable", "set"], "list"),
    **dict.fromkeys(["dict", "mapping"], "dict"),
    **{"int": "int", "float": "float", "str": "str", "bool": "bool"},
    **{"date": "date", "datetime": "date", "dataframe": "frame", "series": "series"},
}


def parameters(node: Function | ast.Lambda) -> list[ast.arg]:
    return [*node.args.posonlyargs, *node.args.args, *node.args.kwonlyargs]


def _defaults(node: Function | ast.Lambda) -> dict[str, ast.expr | None]:
    ordered = [*node.args.posonlyargs, *node.args.args]
    pairs = [
        *zip(reversed(ordered), reversed(node.args.defaults), strict=False),
        *zip(node.args.kwonlyargs, node.args.kw_defaults, strict=True),
    ]
    return {arg.arg: default for arg, default in pairs}


class Declarations(ABC):
    """The part of the reader that knows definitions. Its subclasses know expressions."""

    def __init__(self, module: ast.Module) -> None:
        self.classes = {s.name: s for s in module.body if isinstance(s, ast.ClassDef)}
        self.globals: dict[str, Flow] = {}
        self.closures: dict[ast.AST, dict[str, Flow]] = {}
        self.stack: list[ast.AST] = []
        self.reached: set[ast.AST] = set()
        self.constructors: set[ast.AST] = set()
        self.steps = 0
        for statement in module.body:
            if isinstance(statement, Function | ast.ClassDef | ast.Assign | ast.AnnAssign):
                self.block([statement], self.globals)
        self.reached.clear()
        self.steps = 0

    @abstractmethod
    def block(self, body: list[ast.stmt], scope: dict[str, Flow]) -> None: ...

    @abstractmethod
    def read(self, node: ast.AST | None, scope: dict[str, Flow]) -> Flow: ...

    @abstractmethod
    def index(self, owner: Flow, key: Flow) -> Flow: ...

    def declare(self, parent: Slot, node: Function, *, skip: bool) -> dict[str, Flow]:
        """Give `parent` a child for each parameter; `skip` leaves out `self` or `cls`."""
        flows = {}
        for arg in parameters(node)[skip and "staticmethod" not in decorators(node) :]:
            slot = self.parameter(parent, arg.arg, arg.annotation, _defaults(node).get(arg.arg))
            slot.positional = arg in node.args.posonlyargs or bool(
                node.args.vararg and arg in node.args.args
            )
            flows[arg.arg] = Flow(slots=[slot])
            if "setting" in slot.uses:
                flows[arg.arg] = self.read(_defaults(node)[arg.arg], {})
        for stars, extra in (("*", node.args.vararg), ("**", node.args.kwarg)):
            if extra:
                slot = parent.child(stars)
                slot.uses.add("dict" if stars == "**" else "list")
                flows[extra.arg] = Flow(slots=[slot])
        return flows

    def parameter(
        self, parent: Slot, name: str, annotation: ast.expr | None, default: ast.expr | None
    ) -> Slot:
        slot = parent.child(name)
        self.annotate(slot, annotation)
        if default:
            flow = self.read(default, {})
            slot.optional = True
            slot.examples += flow.constants
            if flow.parts or flow.code:
                slot.uses.add("setting")
        return slot

    def annotate(self, slot: Slot, node: ast.expr | None) -> None:
        name = node.value if isinstance(node, ast.Constant) else last_name(node)
        if isinstance(node, ast.BinOp | ast.Tuple):
            for part in node.elts if isinstance(node, ast.Tuple) else (node.left, node.right):
                self.annotate(slot, part)
        elif name in self.classes:
            self.construct(slot, self.classes[str(name)])
        elif kind := _TYPES.get(str(name).lower()):
            slot.uses.add(kind)
            if kind == "list" and isinstance(node, ast.Subscript):
                self.annotate(slot.element(), node.slice)
        elif isinstance(node, ast.Subscript) and name in ("Optional", "Union"):
            self.annotate(slot, node.slice)
        elif isinstance(node, ast.Subscript) and name == "Literal":
            slot.uses.add("closed")
            slot.constants += [n.value for n in ast.walk(node) if isinstance(n, ast.Constant)]

    def lineage(self, cls: ast.ClassDef) -> list[ast.ClassDef]:
        found = [cls]
        for known in found:
            bases = [self.classes.get(last_name(base)) for base in known.bases]
            found += [base for base in bases if base and base not in found]
        return found

    def definition(self, cls: ast.ClassDef, name: str) -> ast.stmt | None:
        for statement in (s for known in self.lineage(cls) for s in reversed(known.body)):
            if isinstance(statement, Function) and "setter" in decorators(statement):
                continue
            if name == _defined(statement):
                return statement
        return None

    def fields(self, cls: ast.ClassDef) -> list[ast.AnnAssign]:
        return [
            statement
            for known in reversed(self.lineage(cls))
            for statement in known.body
            if isinstance(statement, ast.AnnAssign)
            and last_name(statement.annotation) != "ClassVar"
            and "init=False" not in ast.unparse(statement)
        ]

    def enum_members(self, cls: ast.ClassDef) -> dict[str, Literal]:
        if not any(last_name(base).endswith("Enum") for base in cls.bases):
            return {}
        return {
            name: Literal(f"{cls.name}.{name}", (name.lower(), *self.read(s.value, {}).constants))
            for s in cls.body
            if isinstance(s, ast.Assign) and (name := _defined(s))
        }

    def construct(self, slot: Slot, cls: ast.ClassDef) -> None:
        """Make `slot` an instance, whose children are the constructor's arguments."""
        if members := self.enum_members(cls):
            slot.uses |= {"enum", "closed"}
            slot.constants += members.values()
            return
        if slot.cls or slot.depth > 3:
            return
        init = self.definition(cls, "__init__")
        if any(last_name(base) == "TypedDict" for base in cls.bases):
            slot.uses.add("key")
        else:
            slot.cls = cls
        if isinstance(init, Function) and parameters(init):
            self.constructors.add(init)
            flows = self.declare(slot, init, skip=True)
            self.enter(init, {parameters(init)[0].arg: Flow(slots=[slot]), **flows})
        elif cls.decorator_list or cls.bases:
            for field in self.fields(cls):
                child = self.parameter(slot, _defined(field), field.annotation, field.value)
                slot.members[child.name] = Flow(slots=[child])
            self.apply(self.member(cls, "__post_init__", Flow()), [], {}, Flow(slots=[slot]))

    def adopt_class(self, slot: Slot, name: str) -> None:
        """An undeclared object is taken to be of the module's class that has this member."""
        if slot.cls or slot.children or slot.uses & {"enum", "dict", "key"}:
            return
        for cls in self.classes.values():
            if self.enum_members(cls) or any(node in cls.body for node in self.stack):
                continue
            init = self.definition(cls, "__init__")
            if isinstance(init, Function) and len(parameters(init)) < 2 and len(cls.body) == 1:
                continue  # Its fields are filled in afterwards, so any object will do.
            stored = (n for n in ast.walk(cls) if isinstance(n, ast.Attribute))
            if self.definition(cls, name) or any(
                n.attr == name and isinstance(n.ctx, ast.Store) for n in stored
            ):
                self.construct(slot, cls)
                return

    def member(self, cls: ast.ClassDef, name: str, owner: Flow) -> Flow:
        if name in (members := self.enum_members(cls)):
            return Flow(constants=[members[name], *members.values()])
        found = self.definition(cls, name)
        if not isinstance(found, Function):
            return self.read(getattr(found, "value", None), {})
        if Entry(found, cls).is_property:
            return self.apply(Flow(code=[found]), [], {}, owner)
        return Flow(code=[found])

    def call_parent(
        self, name: str, scope: dict[str, Flow], args: list[Flow], named: dict[Any, Flow]
    ) -> Flow:
        owners = [cls for cls in self.classes.values() if set(self.stack[-1:]) & set(cls.body)]
        parents = [parent for cls in owners for parent in self.lineage(cls)[1:2]]
        target = merge(self.member(parent, name, Flow()) for parent in parents)
        return self.apply(target, args, named, scope.get("self", Flow()))

    def apply(
        self, target: Flow, args: list[Flow], named: dict[Any, Flow], owner: Flow | None = None
    ) -> Flow:
        results = []
        for node in target.code:
            if isinstance(node, ast.ClassDef):
                results.append(self.instantiate(node, args, named))
            elif isinstance(node, Function | ast.Lambda):
                static = isinstance(node, Function) and "staticmethod" in decorators(node)
                given = [owner, *args] if owner and not static else args
                scope = self.match([arg.arg for arg in parameters(node)], given, named)
                for name, default in _defaults(node).items():
                    scope.setdefault(name, self.read(default, {}))
                if node.args.kwarg:
                    rest = {k: v for k, v in named.items() if k and k not in scope}
                    extra = Flow(parts=rest, is_mapping=True)
                    scope[node.args.kwarg.arg] = merge([extra, named.get(None)])
                results.append(self.enter(node, scope))
        return merge(results) if results else derived(*args)

    def match(self, names: list[str], args: list[Flow], named: dict[Any, Flow]) -> dict[str, Flow]:
        scope = dict(zip(names, args, strict=False))
        for place, name in enumerate(names[len(args) :]):
            if name in named:
                scope[name] = named[name]
            elif None in named:
                scope[name] = self.index(named[None], Flow(constants=[name]))
            elif "*" in named:
                scope[name] = self.index(named["*"], Flow(constants=[place]))
                for slot in scope[name].slots:
                    slot.name = name if "unnamed" in slot.uses else slot.name
        return scope

    def instantiate(self, cls: ast.ClassDef, args: list[Flow], named: dict[Any, Flow]) -> Flow:
        if members := self.enum_members(cls):
            note(merge(args), "closed")
            relate(merge(args), Flow(constants=[m.spellings[-1] for m in members.values()]))
            return derived(*args)
        instance = Flow(code=[cls])
        if self.definition(cls, "__init__"):
            self.apply(self.member(cls, "__init__", instance), args, named, instance)
        else:
            instance.parts.update(self.match([_defined(f) for f in self.fields(cls)], args, named))
        for part in instance.parts.values():
            note(part, "copied")
        return instance

    def enter(self, node: Function | ast.Lambda, scope: dict[str, Flow]) -> Flow:
        if node in self.stack or len(self.stack) > 8:
            return derived(*scope.values())
        self.reached.add(node)
        outer = self.closures.get(node, {})
        scope = {**({} if outer is self.globals else outer), "return": Flow(), **scope}
        self.stack.append(node)
        if isinstance(node, ast.Lambda):
            scope["return"] = self.read(node.body, scope)
        else:
            for arg in parameters(node):
                for slot in scope.get(arg.arg, Flow()).slots:
                    self.annotate(slot, arg.annotation)
            self.block(node.body, scope)
        self.stack.pop()
        return scope["return"]

    def read_examples(self, module: ast.Module, entry: Entry, root: Slot) -> None:
        """Take keys and values from the calls that the module itself makes."""
        nodes = list(ast.walk(module))
        named = {_defined(n): n.value for n in nodes if isinstance(n, ast.Assign)}
        inside = range(entry.node.lineno, (entry.node.end_lineno or 0) + 1)
        for call in nodes:
            if not isinstance(call, ast.Call) or call.lineno in inside:
                continue
            if last_name(call) == entry.node.name:
                parent = root
            elif entry.owner and last_name(call) == entry.owner.name:
                parent = root.children.get("self", Slot(""))
            else:
                continue
            slots = {k: v for k, v in parent.children.items() if k not in ("self", "*", "**")}
            given = [*zip(slots, call.args, strict=False)]
            given += [(k.arg, k.value) for k in call.keywords if k.arg in slots]
            for name, value in given:
                with contextlib.suppress(ValueError, TypeError):
                    source = named.get(value.id, value) if isinstance(value, ast.Name) else value
                    _learn(slots[name], ast.literal_eval(source))


def _learn(slot: Slot, example: Any) -> None:
    if isinstance(example, dict) and not slot.cls and "attr" not in slot.uses:
        for key, value in example.items():
            if isinstance(key, str):
                slot.uses.add("key")
                _learn(slot.child(key), value)
    elif isinstance(example, list) and example and isinstance(example[0], dict):
        for record in example:
            _learn(slot.element(), record)
    else:
        slot.examples.append(example)
        slot.uses.add("shown")


def _defined(statement: ast.AST) -> str:
    match statement:
        case ast.FunctionDef(name) | ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
            return name
    return ""
