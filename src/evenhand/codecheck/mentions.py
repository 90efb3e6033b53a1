"""Which attributes a piece of code names, read from its text without running it."""

import ast
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from evenhand.codecheck.attributes import Policy, is_everyday, names_a_person
from evenhand.codecheck.trees import Function

_TOKEN = re.compile(r"[^\W\d][\w-]*(?: conditions?)?")
_PROPER_NOUN = re.compile(r"[A-Z][a-z]+(?: [A-Z][a-z]+)*")
_NAMED_BY = {
    ast.Name: "id",
    ast.Attribute: "attr",
    ast.arg: "arg",
    ast.keyword: "arg",
    ast.FunctionDef: "name",
    ast.AsyncFunctionDef: "name",
    ast.ClassDef: "name",
}


@dataclass(frozen=True)
class Mentions:
    """Attributes of any role, by their canonical names."""

    shared: frozenset[str]
    """Those that count for all code that uses this code."""
    own: frozenset[str]
    """Those that count for it alone: a passing variable or label, or a word such as `name`."""


def mentions(nodes: list[ast.AST], policy: Policy) -> Mentions:
    """`nodes` is a whole tree, parents first. Comments and docstrings decide nothing."""
    names, passing, prose, has_proper_noun = set(), set(), set(), False
    for node in nodes:
        if key := _NAMED_BY.get(type(node)):
            names.add(getattr(node, key) or "")
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                passing.add(node.id)
        elif isinstance(node, ast.Expr):
            prose.add(node.value)
            if isinstance(node.value, ast.Call):  # Text that is handed on, such as a label.
                passing.update(str(a.value) for a in node.value.args if type(a) is ast.Constant)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in prose:
            names.update(_names_in(node.value))
            has_proper_noun = has_proper_noun or bool(_PROPER_NOUN.fullmatch(node.value))
    fields = {name: field for name in names if (field := policy.mentioned(name))}
    judged = set(_operands(nodes)) if fields else set()
    is_function = isinstance(nodes[0], Function)
    is_data = not is_function and not any(isinstance(node, ast.Call) for node in nodes)
    shared, own = set[str](), set[str]()
    for name, field in fields.items():
        is_passing = is_function and name in passing and name not in judged
        is_personal = name in judged and any(map(names_a_person, names))
        if field.role == "protected":
            is_weak = is_passing or (is_everyday(name) and not is_personal and not is_data)
            # With no other group beside it, this is the manual and not a person.
            is_weak = is_weak or name == "man"
            (own if is_weak else shared).add(field.attribute)
        elif is_everyday(name):
            if is_personal or (name in judged and has_proper_noun):
                own.add(field.attribute)
        elif not is_passing:
            shared.add(field.attribute)
    return Mentions(frozenset(shared), frozenset(own))


def protected_in_text(text: str, policy: Policy) -> tuple[str, ...]:
    """For code that does not parse."""
    return _protected(set(_TOKEN.findall(text)), policy)


def decided_by(node: ast.AST, policy: Policy) -> tuple[str, ...]:
    """The protected attributes that it tests, computes with or looks something up by."""
    return _protected(filter(policy.classify, _operands(ast.walk(node))), policy)


def _protected(names: Iterable[str], policy: Policy) -> tuple[str, ...]:
    fields = filter(None, map(policy.mentioned, names))
    return tuple(sorted({field.attribute for field in fields if field.role == "protected"}))


def _names_in(text: str) -> list[str]:
    """A string may be a column's name, such as `Marital Status`, or a query or a prompt."""
    words = _TOKEN.findall(text)
    if len(words) < 2:
        return words
    is_query = any(sign in text for sign in "=<>")
    words = [word for word in words if is_query or not is_everyday(word)]
    return [text, *words] if len(text) < 40 and not is_everyday(text) else words


def _operands(nodes: Iterable[ast.AST]) -> Iterator[str]:
    for node in nodes:
        match node:
            case ast.Compare(left, _, right):
                operands = [left, *right]
            case ast.Call(ast.Name("__equal__" | "__truth__"), args):  # A marked condition.
                operands = args
            case ast.BinOp(left, _, other):
                operands = [left, other]
            case ast.BoolOp(_, values):
                operands = values
            case ast.If(test) | ast.IfExp(test) | ast.Match(test) | ast.UnaryOp(_, test):
                operands = [test]
            case ast.Subscript(_, key) if not isinstance(key, ast.Constant):
                operands = [key]
            case ast.Call(ast.Attribute(_, "get"), [key, *_]) if not isinstance(key, ast.Constant):
                operands = [key]
            case ast.Call(ast.Attribute(owner, "map" | "isin" | "between" | "startswith")):
                operands = [owner]
            case _:
                continue
        yield from filter(None, map(_read_as, operands))


def _read_as(node: ast.expr) -> str:
    """`age` for `age`, `p.age`, `p["age"]`, `p.get("age")`, `int(age)` and `age.strip()`."""
    match node:
        case ast.Name(name) | ast.Attribute(_, name) | ast.Subscript(_, ast.Constant(str(name))):
            return name
        case ast.Call(ast.Attribute(_, "get"), [ast.Constant(str(name)), *_]):
            return name
        case ast.Call(ast.Attribute(inner), []) | ast.Subscript(inner):
            return _read_as(inner)
        case ast.Call(ast.Name("int" | "float" | "str" | "len"), [inner]):
            return _read_as(inner)
    return ""
