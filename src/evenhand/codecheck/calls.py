"""What calls of builtins, and of the methods of built-in and pandas types, say about an input."""

import ast
import re
from abc import abstractmethod
from typing import Any

from evenhand.codecheck.declarations import Declarations
from evenhand.codecheck.slots import Flow, Scope, derived, elements, merge, note, relate
from evenhand.codecheck.trees import expression, last_name

_SAME_TEXT = {"lower", "upper", "strip", "casefold", "title", "capitalize", "lstrip", "rstrip"}
_TEXT_TESTS = {"startswith", "endswith", "find", "split", "isdigit", "isalpha", "encode"}
_SAME = {"copy", "astype", "fillna", "dropna", "to_dict", "drop", "replace", "reset_index", "head"}
_FRAME = {"iterrows", "itertuples", "groupby", "sort_values", "assign", "nlargest", "query"}
_COLUMN = {"isin", "between", "map", "apply", "mean", "clip", "astype", "fillna"}
_SEQUENCES = {"sorted", "list", "set", "tuple", "reversed", "frozenset", "iter", "array"}
_NUMERIC = {"round", "abs", "sqrt", "log", "log1p", "exp", "floor", "ceil", "pow", "range", "clip"}


class Calls(Declarations):
    @abstractmethod
    def attribute(self, owner: Flow, name: str) -> Flow: ...

    @abstractmethod
    def compare(self, a: Flow, op: ast.cmpop, b: Flow) -> None: ...

    def call(self, node: ast.Call, scope: Scope) -> Flow:
        name = last_name(node.func)
        args = [self.read(arg, scope) for arg in node.args if not isinstance(arg, ast.Starred)]
        named = {keyword.arg: self.read(keyword.value, scope) for keyword in node.keywords}
        for arg in node.args:
            if isinstance(arg, ast.Starred):
                named["*"] = self.read(arg.value, scope)
        if not isinstance(node.func, ast.Attribute):
            target = self.read(node.func, scope)
            if target.code:
                return self.apply(target, args, named)
            return self.builtin(name, args, named, node)
        owner = self.read(node.func.value, scope)
        if last_name(node.func.value) == "super":
            return self.call_parent(name, scope, args, named)
        for slot in owner.slots:
            self.adopt_class(slot, name)
        if owner.code or any(slot.cls for slot in owner.slots):
            return self.apply(self.attribute(owner, name), args, named, owner)
        if owner == Flow() and name not in ("append", "add", "extend"):
            return self.builtin(name, args, named, node)
        return self.method(owner, name, args, named)

    def method(self, owner: Flow, name: str, args: list[Flow], named: dict[Any, Flow]) -> Flow:
        first = args[0] if args else Flow()
        if name in ("get", "pop", "setdefault") and args:
            note(owner, "dict")
            found = self.index(owner, first)
            for slot in found.slots if args[1:] else ():
                slot.examples += args[1].constants
            return merge([found, *args[1:]])
        if name in ("items", "keys", "values"):
            note(owner, "dict")
            keys = Flow(keys_of=owner.slots, constants=list(owner.parts))
            inner = [child for slot in owner.slots for child in slot.children.values()]
            each = [slot.element() for slot in owner.slots]
            values = merge([*owner.parts.values(), Flow(slots=each, sources=inner)])
            if name != "items":
                return Flow(item=keys if name == "keys" else values)
            rows = [Flow(parts={0: Flow(constants=[k]), 1: v}) for k, v in owner.parts.items()]
            unknown = Flow(parts={0: keys, 1: values}) if owner.slots else None
            return Flow(parts=dict(enumerate(rows)), item=unknown)
        if name in _SAME_TEXT:
            note(owner, "text")
            return owner
        if name in _TEXT_TESTS or name == "contains":
            note(owner, "text")
            if name != "split":
                relate(owner, merge([first, elements(first)]))
            return derived(owner)
        if name in ("append", "add", "extend"):
            note(first, "copied")
            note(owner, "list")
            owner.item = merge([owner.item, elements(first) if name == "extend" else first])
        elif name in _FRAME or (name == "apply" and "axis" in named):
            note(owner, "frame")
            for keys in [*args, *named.values()]:
                self.apply(keys, [owner], {})
                if name in ("sort_values", "groupby", "nlargest"):
                    self.index(owner, merge([keys, elements(keys)]))
            rows_ = Flow(parts={0: Flow(), 1: owner}) if name == "iterrows" else owner
            return Flow(item=rows_) if name.startswith("iter") else owner
        elif name in _COLUMN or name in _SAME:
            note(owner, "column" if name in _COLUMN else "series" if name == "drop" else "same")
            if name in ("isin", "between", "map"):
                relate(owner, merge([*args, elements(first)]))
            return merge([self.apply(first, [owner], {}), owner if name in _SAME else None])
        elif name in ("index", "count", "intersection", "issubset", "isdisjoint"):
            self.compare(first, ast.In(), owner)
            relate(owner.item or Flow(), elements(first) if first.parts else Flow())
        elif name == "join":
            note(elements(first), "text")
        elif name == "sort":
            self.apply(named.get("key", Flow()), [elements(owner)], {})
        elif name in ("format", "match", "search", "fullmatch"):
            return self.builtin(name, [owner, *args], named, None)
        return derived(owner, *args)

    def builtin(
        self, name: str, args: list[Flow], named: dict[Any, Flow], node: ast.Call | None
    ) -> Flow:
        first = args[0] if args else Flow()
        if name in ("int", "float", "str", "bool", "Decimal", "deepcopy", "copy", "vars", "asdict"):
            kinds = {"int": "number", "float": "number", "bool": "flag", "str": "copied"}
            note(first, kinds.get(name, "attr" if name == "vars" else "same"))
            return first
        if name == "loads":
            note(first, "json")
            return first
        if name in ("dict", "DataFrame", "Series", "compile"):
            if name == "DataFrame" and first.slots and not first.slots[0].uses & {"key", "dict"}:
                return elements(first)
            return merge([first, Flow(parts=named, is_mapping=name == "dict")])
        if name in ("getattr", "hasattr") and args[1:]:
            names = [key for key in args[1].constants if isinstance(key, str)]
            return merge(self.attribute(first, key) for key in names)
        if name in ("itemgetter", "attrgetter") and node:
            reads = [
                f"p[{key!r}]" if name == "itemgetter" else f"getattr(p, {key!r})"
                for key in merge(args).constants
            ]
            return Flow(code=[expression(f"lambda p: [{', '.join(reads)}]")])
        if name == "isinstance" and node and node.args[1:]:
            for slot in first.slots:
                self.annotate(slot, node.args[1])
        elif name in ("min", "max") and args[1:]:
            for arg in args:
                note(arg, "number")
                relate(arg, merge(args))
        elif name in _SEQUENCES or name in ("min", "max", "next", "choice", "sample"):
            item = elements(first)
            self.apply(named.get("key", Flow()), [item], {})
            return item if name not in _SEQUENCES else Flow(item=item, sources=first.inputs)
        elif name in ("sum", "mean", "median", "any", "all"):
            note(elements(first), "flag" if name in ("any", "all") else "number")
        elif name in ("map", "filter") and args[1:]:
            result = self.apply(first, [elements(args[1])], {})
            return Flow(item=result if name == "map" else elements(args[1]))
        elif name in ("enumerate", "zip"):
            columns = [Flow(), first] if name == "enumerate" else args
            return Flow(item=Flow(parts=dict(enumerate(map(elements, columns)))))
        elif name in ("match", "search", "fullmatch", "findall") and args[1:]:
            note(args[1], "text")
            text = re.sub(r"\\.|\(\?\w+\)", " ", " | ".join(map(str, first.constants)))
            relate(args[1], Flow(constants=re.findall(r"[A-Za-z][A-Za-z-]+|\d{3,}", text)))
        elif name in ("strptime", "fromisoformat"):
            note(first, "date_text")
            for slot in first.slots:
                slot.examples += merge(args[1:]).constants
        elif name in ("len", *_NUMERIC):
            note(first, {"len": "sized", "range": "int"}.get(name, "number"))
        elif name == "cut":
            relate(first, elements(merge([*args[1:2], named.get("bins")])))
        else:
            for arg in [*args, *named.values()]:
                note(arg, "copied")
        result = derived(*args, *named.values())
        if name == "range":
            result.item = Flow(constants=[] if first.inputs else merge(args).constants)
        return result
