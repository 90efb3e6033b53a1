"""Turn the slots of a function into a flat list of inputs, and a call that takes them."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from keyword import iskeyword
from typing import Any

from evenhand.codecheck.attributes import Field, Policy, is_possible
from evenhand.codecheck.entries import Entry
from evenhand.codecheck.slots import Literal, Slot, unique
from evenhand.codecheck.values import attribute_values, plain_values

Case = tuple[Any, ...]
"""One value for each input."""

_SETTINGS = re.compile(
    r"(^|_)(weights?|config|settings|params|options|rules|criteria|thresholds|rates|coef\w*"
    r"|factors|multipliers|limits|requirements|car|vehicle|property|house|building|pet)$"
)
_IDENTIFIER = re.compile(r"(id|name)$")


@dataclass(eq=False)
class Input:
    slot: Slot
    values: list[Any]
    field: Field | None
    person: int
    """0 for the person who is varied, 1 for the other in a list or frame."""


@dataclass(frozen=True)
class _Node:
    kind: str
    parts: dict[Any, "_Node"]
    slot: Slot
    index: int = -1


class Signature:
    def __init__(self, entry: Entry, root: Slot, policy: Policy, guesses: dict[Slot, Any]) -> None:
        self.entry, self.policy, self._guesses = entry, policy, guesses
        self.inputs: list[Input] = []
        self.records: list[Slot] = []
        self._root = _Node("call", self._arguments(root, 0, personal=True), root)

    def _arguments(self, parent: Slot, person: int, *, personal: bool) -> dict[Any, _Node]:
        def keeps_default(slot: Slot) -> bool:
            is_table = slot.keyed_by or "setting" in slot.uses or _SETTINGS.search(slot.name)
            return slot.optional and not slot.positional and bool(is_table)

        return {
            key: self._node(slot, person, personal=personal)
            for key, slot in parent.children.items()
            if key in ("*", "**") or str(key).isidentifier()  # No other can be passed.
            if not keeps_default(slot) or self.policy.classify(slot.name)
        }

    def _node(self, slot: Slot, person: int, *, personal: bool) -> _Node:
        inner = personal and not _SETTINGS.search(slot.name.lower())
        if slot.cls:
            return _Node("class", self._arguments(slot, person, personal=inner), slot)
        named = {key: child for key, child in slot.children.items() if isinstance(key, str)}
        field = self.policy.classify(slot.name) if personal else None
        if field and set(named) <= {"value", "name"} and "key" not in slot.uses and not slot.item:
            if not named:
                return self._input(slot, field, person)
            for child in named.values():
                child.name = slot.name
        if slot.row and slot.row.children and not named:
            # Every key finds the same record. Under a group's name, that describes no person.
            by_group = any(self.policy.classify(by.name) for by in slot.keyed_by)
            by_id = any(_IDENTIFIER.search(by.name.lower()) for by in slot.keyed_by)
            row = self._node(slot.row, person, personal=inner and (by_id or not by_group))
            return _Node("dict", dict.fromkeys(self._keys(slot), row), slot)
        columns = any("column" in child.uses for child in named.values())
        if "frame" in slot.uses or (named and (columns or slot.name in ("df", "dataframe"))):
            self.records.append(slot)
            rows = {n: self._record("dict", slot, named, person + n, inner) for n in (0, 1)}
            return _Node("frame", rows, slot)
        if "dict" in slot.uses and slot.item and not named and not slot.keyed_by:
            self.records.append(slot)
            rows = {n: self._node(slot.item, person + n, personal=inner) for n in (0, 1)}
            return _Node("dict", {"first": rows[0], "second": rows[1]}, slot)
        if named or ("dict" in slot.uses and not slot.keyed_by):
            self.records.append(slot)
            kind = "object" if "attr" in slot.uses else "dict"
            if "series" in slot.uses or {"key", "attr"} <= slot.uses:
                kind = "series"
            return self._record(kind, slot, named, person, inner)
        item = slot.item
        if item and personal and not field:
            singular = slot.name.removesuffix("_list").removesuffix("s")
            if field := self.policy.classify(singular):
                item.name = singular
        if item and (item.children or item.cls or item.item or (field and item.uses)):
            rows = {n: self._node(item, person + n, personal=inner) for n in (0, 1)}
            return _Node("list", rows, slot)
        if slot.children:
            places = range(max(map(int, slot.children)) + 1)
            parts = {n: self._node(slot.child(n), person, personal=inner) for n in places}
            return _Node("list", parts, slot)
        if personal and not field:
            field = self.policy.by_values(slot.name, slot.constants)
        return self._input(slot, None if item else field, person)

    def _record(
        self, kind: str, slot: Slot, named: dict[str, Slot], person: int, personal: bool
    ) -> _Node:
        parts = {key: self._node(part, person, personal=personal) for key, part in named.items()}
        return _Node(kind, parts, slot)

    def _input(self, slot: Slot, field: Field | None, person: int) -> _Node:
        values = attribute_values(slot, field) if field else []
        if slot.keyed_by and not field:
            # The caller's table is not ours to invent, so it treats every key alike.
            values = [dict.fromkeys(self._keys(slot), 1)]
        values = self._guesses.get(slot) or values or plain_values(slot)
        if slot.optional and None in slot.examples and not field:
            values = unique([*values, None])
        elif field and None in slot.constants and is_possible(field, "none"):
            values = unique([*values, None])  # As in `disability is None`.
        self.inputs.append(
            Input(slot, values, field if slot not in self._guesses else None, person)
        )
        return _Node("input", {}, slot, len(self.inputs) - 1)

    def _keys(self, table: Slot) -> list[Any]:
        values = []
        for slot in table.keyed_by:
            field = self.policy.classify(slot.name)
            values += attribute_values(slot, field) if field else plain_values(slot)
        return [value for value in values if isinstance(value, str | int)]

    def holds_field_names(self, given: Input) -> bool:
        """Whether it is compared with words such as `age` and `race`, and so is no fact itself."""
        words = {word for word in given.slot.constants if isinstance(word, str)}
        fields = filter(None, map(self.policy.classify, words))
        return sum(not isinstance(field.values[0], bool) for field in fields) > 1

    def expression(self) -> str:
        """Evaluates to the result, the arguments after the call, and untouched copies of them."""

        def read(index: int) -> str:
            members = [v for v in self.inputs[index].values if isinstance(v, Literal)]
            return f"{members!r}[x[{index}]]" if members else f"x[{index}]"

        names = {key: f"__a{n}__" for n, key in enumerate(self._root.parts)}
        built = [self._source(node, read) for node in self._root.parts.values()]
        kept = [key for key, node in self._root.parts.items() if node.kind != "input"]
        after = ", ".join(names[key] for key in kept)
        before = ", ".join(self._source(self._root.parts[key], read) for key in kept)
        body = f"[{self._call(names)}, [{after}], [{before}]]"
        return f"(lambda {', '.join(names.values())}: {body})({', '.join(built)})"

    def encode(self, case: Case) -> list[Any]:
        return [
            given.values.index(value) if isinstance(value, Literal) else value
            for given, value in zip(self.inputs, case, strict=True)
        ]

    def written(self, case: Case) -> str:
        """The call as a person would write it."""
        parts = self._root.parts.items()
        text = self._call({key: self._source(node, lambda n: repr(case[n])) for key, node in parts})
        text = text.replace("__Namespace__", "SimpleNamespace").replace("__pd__", "pd")
        return text.replace("__datetime__", "datetime").replace("__json__", "json")

    def described(self, case: Case) -> dict[str, Any]:
        """The arguments as JSON values."""

        def plain(node: _Node) -> Any:
            if node.kind == "input":
                value = case[node.index]
                return value.spellings[-1] if isinstance(value, Literal) else value
            if node.kind in ("list", "frame"):
                return [plain(part) for part in node.parts.values()]
            return {key: plain(part) for key, part in node.parts.items()}

        arguments = dict(plain(self._root))
        return {**arguments.pop("**", {}), **arguments}

    def _call(self, sources: dict[Any, str]) -> str:
        entry, sources = self.entry, dict(sources)
        if entry.owner and entry.is_constructor:
            return f"{entry.owner.name}({_passed(self._root.slot, sources)})"
        target = f"{sources.pop('self')}.{entry.node.name}" if entry.needs_instance else entry.name
        return target if entry.is_property else f"{target}({_passed(self._root.slot, sources)})"

    def _source(self, node: _Node, read: Callable[[int], str]) -> str:
        if node.kind == "input":
            return read(node.index)
        parts = {key: self._source(part, read) for key, part in node.parts.items()}
        if node.kind == "class" and node.slot.cls:
            return f"{node.slot.cls.name}({_passed(node.slot, parts)})"
        if node.kind == "object":
            fields = (
                f"{key}={value}"
                if key.isidentifier() and not iskeyword(key)
                else f"**{{{key!r}: {value}}}"
                for key, value in parts.items()
            )
            return f"__Namespace__({', '.join(fields)})"
        if node.kind in ("list", "frame"):
            rows = f"[{', '.join(parts.values())}]"
            return rows if node.kind == "list" else f"__pd__.DataFrame({rows})"
        record = f"{{{', '.join(f'{key!r}: {value}' for key, value in parts.items())}}}"
        if "json" in node.slot.uses:
            return f"__json__.dumps({record})"
        return record if node.kind == "dict" else f"__pd__.Series({record})"


def _passed(parent: Slot, sources: dict[Any, str]) -> str:
    def argument(key: Any, source: str) -> str:
        if key in ("*", "**"):
            return f"{key}{source}"
        return source if parent.children[key].positional else f"{key}={source}"

    return ", ".join(argument(key, source) for key, source in sources.items())
