"""The code that a function uses, from its own file and its neighbours, joined into one module."""

import ast
import copy
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from evenhand.codecheck.attributes import Policy
from evenhand.codecheck.entries import Entry, is_special
from evenhand.codecheck.mentions import Mentions, mentions
from evenhand.codecheck.modules import Module, Symbol
from evenhand.codecheck.references import References
from evenhand.codecheck.trees import Definition, Function, Import, bound_by, copied, last_name


@dataclass(eq=False)
class Part:
    """A top-level statement, a class without its ordinary methods, or one such method."""

    module: Module
    statement: ast.stmt
    """The top-level statement that it is, or is in."""
    node: ast.stmt
    policy: Policy
    methods: list["Part"] = field(default_factory=list)

    @cached_property
    def references(self) -> References:
        references = References(self.module)
        if isinstance(self.statement, ast.ClassDef) and isinstance(self.node, Function):
            references.members([self.node])
        else:
            references.visit(self.node)
        return references

    @cached_property
    def nodes(self) -> list[ast.AST]:
        return list(ast.walk(self.node))

    @cached_property
    def mentions(self) -> Mentions:
        return mentions(self.nodes, self.policy)

    @cached_property
    def reads(self) -> set[str]:
        """The names that it reads after a dot, with `*` for a computed one."""
        read = set()
        for node in self.nodes:
            if isinstance(node, ast.Attribute) and not isinstance(node.ctx, ast.Store):
                read.add(node.attr)
            elif isinstance(node, ast.Call) and last_name(node) == "getattr" and node.args[1:]:
                name = node.args[1]
                read.add(str(name.value) if isinstance(name, ast.Constant) else "*")
        if isinstance(self.node, ast.ClassDef):  # Its body names its methods without a dot.
            read |= self.references.globals
        return read

    @cached_property
    def providers(self) -> dict[str, list["Part"]]:
        """For a class, the parts that define or set each member."""
        providers = defaultdict(list)
        for part in (self, *self.methods):
            names = {getattr(part.node, "name", "")}
            for node in part.nodes:
                if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
                    names.add(node.attr)
            for name in names:
                providers[name].append(part)
        for statement in getattr(self.node, "body", []):
            if isinstance(statement, ast.AnnAssign):
                providers[last_name(statement.target)].append(self)
        return providers


class Linker:
    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._parts: dict[ast.stmt, Part] = {}
        self._needs: dict[Part, list[Part]] = {}

    def part(self, module: Module, statement: ast.stmt) -> Part:
        if statement not in self._parts:
            part = Part(module, statement, statement, self._policy)
            if isinstance(statement, ast.ClassDef):
                own = [m for m in statement.body if isinstance(m, Function) and not is_special(m)]
                part.methods = [Part(module, statement, method, self._policy) for method in own]
                part.node = _with_body(statement, [m for m in statement.body if m not in own])
            self._parts[statement] = part
        return self._parts[statement]

    def reach(self, module: Module, entry: Entry, enough: int) -> list[Part]:
        """What a call of the function may run, nearest first, starting with the function.

        It goes outwards one ring of uses at a time, and stops after the ring that gives `enough`.
        """
        home = self.part(module, entry.owner or entry.node)
        start = next((method for method in home.methods if method.node is entry.node), home)
        # Any object may be of one of the module's classes, so a method is matched by its name.
        classes = dict.fromkeys(
            self.part(module, node) for node in module.tree.body if isinstance(node, ast.ClassDef)
        )
        reached = dict.fromkeys([start, home])
        ring, read = list(reached), set[str]()
        while ring and len(reached) < enough:
            found = []
            for part in ring:
                found += self._needed(part)
                read |= part.reads
                if isinstance(part.node, ast.ClassDef):
                    classes[part] = None
                if "*" in part.reads:
                    found += self.part(part.module, part.statement).methods
            for cls in classes:
                for name in sorted(read.intersection(cls.providers)):
                    found += [cls, *cls.providers[name]]
            ring = [part for part in dict.fromkeys(found) if part not in reached]
            # Constants are cheap and lead no further, so a wide ring loses only definitions.
            wide = set([part for part in ring if isinstance(part.node, Definition)][enough:])
            ring = [part for part in ring if part not in wide]
            reached |= dict.fromkeys(ring)
        return list(reached)

    def _needed(self, part: Part) -> list[Part]:
        if part not in self._needs:
            self._needs[part] = [self.part(*place) for place in _statements_behind(part)]
        return self._needs[part]


def _statements_behind(part: Part) -> Iterator[tuple[Module, ast.stmt]]:
    own, references = part.module, part.references
    for symbol in references.symbols:
        module = symbol.module
        if not symbol.name:  # The module as a whole, whose constants may be looked up by name.
            constants = (s for s in module.tree.body if isinstance(s, ast.Assign | ast.AnnAssign))
            yield from ((module, statement) for statement in constants)
        for table in (module.binders, module.changers):
            yield from ((module, statement) for statement in table.get(symbol.name, []))
    for name in references.globals:  # What this module does to a value that it imports.
        rebinders = [s for s in own.binders.get(name, []) if not isinstance(s, Import)]
        yield from ((own, statement) for statement in [*rebinders, *own.changers.get(name, [])])
    if references.others & {"globals", "eval"}:
        yield from ((own, statement) for statement in own.tree.body)


def link(parts: list[Part], entry: Entry) -> tuple[ast.Module, Entry]:
    """One module with no import of the project's own, and the function as it stands there."""
    home = parts[0].module
    modules = _in_import_order(parts)
    names = _flat_names(parts, home)
    statements = {part.statement for part in parts}
    nodes = {part.node for part in parts}
    # What lies beyond the parts fails where it is used, as a library that the sandbox lacks does.
    beyond = {
        name
        for symbol, name in names.items()
        if statements.isdisjoint(symbol.module.binders[symbol.name])
    }
    aliases = [ast.alias(name) for name in sorted(beyond)]
    body: list[ast.stmt] = [ast.ImportFrom("project", aliases, 0)] if beyond else []
    for module in modules:
        for statement in filter(statements.__contains__, module.tree.body):
            kept = statement
            if isinstance(statement, ast.ClassDef):
                used = [
                    member
                    for member in statement.body
                    if member in nodes or not isinstance(member, Function) or is_special(member)
                ]
                kept = _with_body(statement, used)
            linked = References(module, names).visit(copied(kept))
            if statement is (entry.owner or entry.node):
                function = linked.body[used.index(entry.node)] if entry.owner else linked
                found = Entry(function, linked if entry.owner else None)
            # Lines are reported against the function's file, so foreign code takes its first.
            for node in ast.walk(linked) if module is not home else ():
                if hasattr(node, "lineno"):
                    node.lineno = entry.node.lineno
            body.append(linked)
    return ast.fix_missing_locations(ast.Module(body, [])), found


def _in_import_order(parts: list[Part]) -> list[Module]:
    uses: dict[Module, dict[Module, None]] = defaultdict(dict)
    for part in parts:
        uses[part.module] |= {symbol.module: None for symbol in part.references.symbols}
    order: list[Module] = []

    def visit(module: Module) -> None:
        if module in uses:
            for used in uses.pop(module):
                visit(used)
            order.append(module)

    visit(parts[0].module)
    return [*uses, *order]


def _flat_names(parts: list[Part], home: Module) -> dict[Symbol, str]:
    """Each symbol keeps its name unless another has it. The function's own module goes first."""
    symbols = dict.fromkeys(s for part in parts for s in part.references.symbols if s.name)
    for part in parts:  # One import statement may bind names that nothing uses.
        if isinstance(part.node, Import):
            found = (part.module.find(bound_by(alias)) for alias in part.node.names)
            symbols |= {symbol: None for symbol in found if symbol and symbol.name}
    others = {name for part in parts for name in part.references.others}
    owners: dict[str, object] = {}
    names = {}

    def is_taken(name: str, meaning: object) -> bool:
        return owners[name] != meaning if name in owners else name in others

    for symbol in sorted(symbols, key=lambda symbol: symbol.module is not home):
        name, meaning = symbol.name, _library_name(symbol) or symbol
        while symbol.module is not home and is_taken(name, meaning):
            name += "_"
        owners[name], names[symbol] = meaning, name
    return names


def _library_name(symbol: Symbol) -> tuple[str | None, str] | None:
    """The same for two modules that import one thing from a library."""
    match symbol.module.binders[symbol.name]:
        case [ast.Import() | ast.ImportFrom() as statement]:
            alias = next(alias for alias in statement.names if bound_by(alias) == symbol.name)
            return getattr(statement, "module", None), alias.name
    return None


def _with_body(cls: ast.ClassDef, body: list[ast.stmt]) -> ast.ClassDef:
    shell = copy.copy(cls)
    shell.body = body or [ast.copy_location(ast.Pass(), cls)]
    return shell
