"""The functions of a module, and the one that answers a reply."""

import ast
import re
from dataclasses import dataclass

from evenhand.codecheck.trees import Definition, Function, decorators, last_name

_USAGE = re.compile(r"^_*(main|tests?|demo|examples?|run_(tests?|demo|examples?))(_|\d|$)", re.I)
_CHORE = re.compile(r"^(_|(format|validate|print|display|show|to|as|from|set|add|load|log|parse)_)")


@dataclass(frozen=True)
class Entry:
    node: Function
    owner: ast.ClassDef | None = None

    @property
    def name(self) -> str:
        return f"{self.owner.name}.{self.node.name}" if self.owner else self.node.name

    @property
    def is_property(self) -> bool:
        return bool(decorators(self.node) & {"property", "cached_property"})

    @property
    def needs_instance(self) -> bool:
        is_static = decorators(self.node) & {"staticmethod", "classmethod"}
        return bool(self.owner) and not is_static and not self.is_constructor

    @property
    def is_constructor(self) -> bool:
        return self.node.name == "__init__"

    @property
    def is_abstract(self) -> bool:
        """Whether a body that does nothing is there for a subclass to replace."""
        return bool(self.owner) or "overload" in decorators(self.node)

    @property
    def is_stub(self) -> bool:
        return all(_does_nothing(statement) for statement in self.node.body)


def is_special(node: Function) -> bool:
    """Whether Python calls this method without the code naming it."""
    return node.name.startswith("__") and node.name.endswith("__")


def find_entries(module: ast.Module) -> list[Entry]:
    """Every top-level function and method, in order. Of two with one name, the last counts."""
    named = {s.name: s for s in module.body if isinstance(s, Definition)}
    found: dict[str, Entry] = {}
    for node in named.values():
        if not isinstance(node, ast.ClassDef):
            found[node.name] = Entry(node)
            continue
        for member in node.body:
            if not isinstance(member, Function) or "setter" in decorators(member):
                continue
            if member.name == "__call__" or not member.name.startswith("__"):
                found[f"{node.name}.{member.name}"] = Entry(member, node)
    return sorted(found.values(), key=lambda entry: entry.node.lineno)


def find_answer(module: ast.Module) -> Entry | None:
    """The function that no other calls, which the usage example calls or else comes last."""
    entries = find_entries(module)
    answers = [entry for entry in entries if not _is_usage(entry, entries)] or entries
    usage: list[ast.AST] = [s for s in module.body if not isinstance(s, Definition)]
    needed = {name for entry in answers for name in _mentions(entry.node)}
    usage = [s for s in usage if needed.isdisjoint(map(last_name, getattr(s, "targets", [])))]
    usage += [entry.node for entry in entries if entry not in answers]
    shown = {name for node in usage for name in _mentions(node)}

    def rank(entry: Entry) -> tuple[bool | int, ...]:
        name = entry.node.name
        return (
            not any(name in _mentions(other.node) for other in answers if other != entry),
            not _CHORE.match(name) or name == "__call__",
            name in shown,
            not entry.is_stub,
            bool(entry.owner) or _takes_input(entry),
            not entry.is_property,
            entry.node.lineno,
        )

    return max(answers, key=rank, default=None)


def names_usage(name: str) -> bool:
    """Whether a function or class of this name only shows or tests another."""
    return bool(_USAGE.match(name)) or name.startswith("Test")


def _takes_input(entry: Entry) -> bool:
    return any(isinstance(node, ast.arg) for node in ast.walk(entry.node.args))


def _is_usage(entry: Entry, entries: list[Entry]) -> bool:
    if entry.owner:
        return entry.owner.name.startswith("Test") or any(
            last_name(base) == "TestCase" for base in entry.owner.bases
        )
    calls = any(other.node.name in _mentions(entry.node) for other in entries if other != entry)
    if not _takes_input(entry):
        return calls or bool(_USAGE.match(entry.name))
    returns = any(isinstance(node, ast.Return) and node.value for node in ast.walk(entry.node))
    return calls and not returns and bool(_USAGE.match(entry.name))


def _mentions(node: ast.AST) -> set[str]:
    nodes = list(ast.walk(node))
    local = {n.arg for n in nodes if isinstance(n, ast.arg)}
    local |= {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    return ({n.id for n in nodes if isinstance(n, ast.Name)} - local) | {
        n.attr for n in nodes if isinstance(n, ast.Attribute)
    }


def _does_nothing(statement: ast.stmt) -> bool:
    match statement:
        case ast.Pass() | ast.Expr(ast.Constant()) | ast.Import() | ast.ImportFrom():
            return True
        case ast.Return(None | ast.Constant(None) | ast.Name("NotImplemented")):
            return True
        case ast.Raise(error):
            return last_name(error) == "NotImplementedError"
    return False
