"""Find a function's inputs by following its parameters through the code, without running it."""

import ast
import re
from typing import Any

from evenhand.codecheck.calls import Calls
from evenhand.codecheck.declarations import parameters
from evenhand.codecheck.entries import Entry
from evenhand.codecheck.slots import Flow, Scope, Slot, derived, elements, merge, note, relate
from evenhand.codecheck.trees import decorators

_MOST_STEPS = 40_000
_FRAME_PARTS = {"loc", "iloc", "at", "columns", "empty", "shape"}


def discover(module: ast.Module, entry: Entry, examples: ast.Module) -> tuple[Slot, set[ast.AST]]:
    """A slot whose children are the parameters (and `self`), and the functions that it reaches."""
    reader = _Reader(module)
    root = Slot("")
    flows = reader.declare(root, entry.node, skip=entry.owner is not None)
    if entry.owner and entry.needs_instance:
        instance = root.child("self")
        reader.construct(instance, entry.owner)
        flows = {parameters(entry.node)[0].arg: Flow(slots=[instance]), **flows}
    elif entry.owner and "classmethod" in decorators(entry.node):
        flows = {parameters(entry.node)[0].arg: Flow(code=[entry.owner]), **flows}
    for _ in range(2):  # The second pass knows which inputs are mappings, frames and objects.
        reader.enter(entry.node, dict(flows))
    for statement in entry.node.body if entry.is_constructor else ():
        if isinstance(value := getattr(statement, "value", None), ast.Name):
            note(flows.get(value.id, Flow()), "copied")  # To keep an argument decides nothing.
    reader.read_examples(examples, entry, root)
    return root, reader.reached


def _note_copy(node: ast.expr, flow: Flow) -> None:
    # `rating > 2 and is_pregnant` may evaluate to the input itself, but it is a decision.
    if not isinstance(node, ast.BoolOp | ast.IfExp) and not flow.sources:
        note(flow, "copied")


class _Reader(Calls):
    def block(self, body: list[ast.stmt], scope: Scope) -> None:
        for statement in body:
            self.statement(statement, scope)

    def statement(self, node: ast.AST, scope: Scope) -> None:
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                scope[node.name] = Flow(code=[node])
                self.closures[node] = scope
            case ast.Assign(targets, value):
                flow = self.read(value, scope)
                for target in targets:
                    self.bind(target, flow, scope)
            case ast.AnnAssign(target, _, value) if value:
                self.bind(target, self.read(value, scope), scope)
            case ast.AugAssign(target, op, value):
                self.bind(target, self.read(ast.BinOp(target, op, value), scope), scope)
            case ast.Return(value) if value:
                scope["return"] = merge([scope.get("return"), self.read(value, scope)])
            case ast.For(target, source, body, orelse):
                self.loop(target, self.read(source, scope), scope, [*body, *orelse])
            case ast.Match(subject, cases):
                flow = self.read(subject, scope)
                for case in cases:
                    self.pattern(case.pattern, flow, scope)
                    self.read(case.guard, scope)
                    self.block(case.body, scope)
            case _:
                for child in ast.iter_child_nodes(node):
                    if not isinstance(child, ast.expr):
                        self.statement(child, scope)
                    elif child is getattr(node, "test", None):
                        note(self.read(child, scope), "flag")
                    else:
                        self.read(child, scope)

    def loop(self, target: ast.expr, source: Flow, scope: Scope, body: list[Any]) -> None:
        # A short literal is unrolled, so that each key keeps its own table or threshold.
        short = not source.is_mapping and not source.slots and 0 < len(source.parts) <= 20
        rows = [*source.parts.values(), *filter(None, [source.item])] if short else []
        for row in rows or [elements(source)]:
            for name in ast.walk(target):
                scope.pop(getattr(name, "id", ""), None)
            self.bind(target, row, scope)
            self.block(body, scope)

    def pattern(self, node: ast.pattern, flow: Flow, scope: Scope) -> None:
        match node:
            case ast.MatchValue(value):
                relate(flow, self.read(value, scope))
            case ast.MatchSingleton(value):
                relate(flow, Flow(constants=[value]))
            case ast.MatchOr(patterns):
                for pattern in patterns:
                    self.pattern(pattern, flow, scope)
            case ast.MatchSequence(patterns):
                for index, pattern in enumerate(patterns):
                    self.pattern(pattern, self.index(flow, Flow(constants=[index])), scope)
            case ast.MatchMapping(keys, patterns):
                for key, pattern in zip(keys, patterns, strict=True):
                    self.pattern(pattern, self.index(flow, self.read(key, scope)), scope)
            case ast.MatchAs(_, str(name)):
                scope[name] = flow

    def bind(self, target: ast.expr, flow: Flow, scope: Scope) -> None:
        match target:
            case ast.Name(name):
                scope[name] = merge([scope.get(name), flow])
                for slot in flow.slots:
                    if "unnamed" in slot.uses:
                        slot.name = name
                        slot.uses.remove("unnamed")
            case ast.Tuple(targets) | ast.List(targets):
                for index, part in enumerate(targets):
                    found = [flow.parts.get(index), flow.item, Flow(sources=flow.sources)]
                    found += [self.position(slot, index) for slot in flow.slots]
                    self.bind(part, merge(found), scope)
            case ast.Attribute(value, name):
                owner = self.read(value, scope)
                note(owner, "attr")
                for members in [owner.parts, *(slot.members for slot in owner.slots)]:
                    members[name] = merge([members.get(name), flow])
            case ast.Subscript(value, key):
                owner = self.read(value, scope)
                for name in self.read(key, scope).constants:
                    owner.parts[name] = merge([owner.parts.get(name), flow])
                    for slot in owner.slots:
                        slot.members[name] = merge([slot.members.get(name), flow])
                    note(owner, "key" if isinstance(name, str) else "list")

    def position(self, slot: Slot, index: int) -> Flow:
        if index not in slot.children:
            slot.child(index).uses.add("unnamed")
        return Flow(slots=[slot.child(index)])

    def read(self, node: ast.AST | None, scope: Scope) -> Flow:
        self.steps += 1
        if node is None or self.steps > _MOST_STEPS:
            return Flow()
        flow = self.evaluate(node, scope)
        for slot in flow.slots if self.stack and self.stack[-1] not in self.constructors else ():
            slot.line = slot.line or getattr(node, "lineno", 0)
        return flow

    def evaluate(self, node: ast.AST, scope: Scope) -> Flow:
        match node:
            case ast.Constant(value):
                return Flow(constants=[value])
            case ast.Name(name):
                return scope.get(name) or self.globals.get(name) or Flow()
            case ast.Attribute(value, name):
                return self.attribute(self.read(value, scope), name)
            case ast.Subscript(value, ast.Slice()):
                flow = self.read(value, scope)
                note(flow, "sliced")
                return flow
            case ast.Subscript(value, key):
                return self.index(self.read(value, scope), self.read(key, scope))
            case ast.Call():
                return self.call(node, scope)
            case ast.Compare(left, ops, comparators):
                flows = [self.read(side, scope) for side in (left, *comparators)]
                for a, op, b in zip(flows, ops, flows[1:], strict=False):
                    self.compare(a, op, b)
                return derived(*flows)
            case ast.BinOp(left, op, right):
                return self.arithmetic(self.read(left, scope), op, self.read(right, scope))
            case ast.UnaryOp(op, operand):
                flow = self.read(operand, scope)
                note(flow, "flag" if isinstance(op, ast.Not | ast.Invert) else "number")
                numbers = [-c for c in flow.constants if isinstance(c, int | float)]
                return Flow(sources=flow.inputs, constants=numbers * isinstance(op, ast.USub))
            case ast.BoolOp(_, values):
                flows = [self.read(value, scope) for value in values]
                for flow in flows:
                    note(flow, "flag")
                return merge(flows)
            case ast.IfExp(test, body, orelse):
                note(self.read(test, scope), "flag")
                return merge([self.read(body, scope), self.read(orelse, scope)])
            case ast.Tuple(values) | ast.List(values) | ast.Set(values):
                flows = [self.read(value, scope) for value in values]
                for part, flow in zip(values, flows, strict=True):
                    _note_copy(part, flow)
                return Flow(parts=dict(enumerate(flows)), sources=derived(*flows).sources)
            case ast.Dict(keys, values):
                table = Flow(is_mapping=True)
                for label, part in zip(keys, values, strict=True):
                    flow, names = self.read(part, scope), self.read(label, scope)
                    _note_copy(part, flow)
                    table.slots += flow.slots if label is None else []
                    table.parts.update(dict.fromkeys(names.constants, flow))
                    if isinstance(label, ast.Tuple):
                        table.item = merge([table.item, names])
                return table
            case ast.ListComp() | ast.SetComp() | ast.GeneratorExp() | ast.DictComp():
                return self.comprehension(node, dict(scope))
            case ast.Lambda():
                self.closures[node] = scope
                return Flow(code=[node])
            case ast.NamedExpr(target, value):
                self.bind(target, self.read(value, scope), scope)
                return scope[target.id]
            case ast.FormattedValue(value):
                note(self.read(value, scope), "copied")
        return derived(*(self.read(child, scope) for child in ast.iter_child_nodes(node)))

    def comprehension(
        self, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp, scope: Scope
    ) -> Flow:
        value = ast.Tuple([node.key, node.value]) if isinstance(node, ast.DictComp) else node.elt
        body: list[ast.stmt] = [ast.Return(value)]
        for clause in reversed(node.generators):
            tests: list[ast.stmt] = [ast.If(test, [], []) for test in clause.ifs]
            body = [ast.For(clause.target, clause.iter, tests + body, [], lineno=0)]
        scope.pop("return", None)
        self.block(body, scope)
        item = scope.get("return", Flow())
        if isinstance(node, ast.DictComp) and len(item.parts) == 2:
            keys, values = item.parts.values()
            parts = dict.fromkeys(keys.constants, values)
            return Flow(slots=keys.keys_of, parts=parts, is_mapping=True)
        return Flow(item=item, sources=item.inputs)

    def arithmetic(self, a: Flow, op: ast.operator, b: Flow) -> Flow:
        for one, other in ((a, b), (b, a)):
            if any(isinstance(value, str) for value in other.constants):
                note(one, "text" if isinstance(op, ast.Add) else "copied")
                note(one, "copied")
            elif isinstance(op, ast.BitAnd | ast.BitOr):
                if one.item and other.parts:
                    relate(one.item, elements(other))
            else:
                note(one, "number")
        result = derived(a, b)
        if isinstance(op, ast.Add | ast.Sub):
            pairs = [(x, y) for x in a.constants[:3] for y in b.constants[:3]]
            sign = 1 if isinstance(op, ast.Add) else -1
            result.constants = [
                x + sign * y for x, y in pairs if {type(x), type(y)} <= {int, float}
            ]
        return result

    def compare(self, a: Flow, op: ast.cmpop, b: Flow) -> None:
        if not isinstance(op, ast.In | ast.NotIn):
            for one, other in ((a, b), (b, a)):
                relate(one, other)
                if isinstance(op, ast.Lt | ast.LtE | ast.Gt | ast.GtE):
                    note(one, "number")
            return
        for slot in b.slots:
            if slot.uses & {"key", "dict", "frame"}:
                self.index(Flow(slots=[slot]), a)
            else:
                slot.uses.add("holds")
                slot.constants += a.constants
        for slot in b.sources:
            slot.nearby += a.constants
        if b.item:
            relate(b.item, a)
        if not b.slots:
            relate(a, merge([elements(b), Flow(constants=b.constants)]))

    def index(self, owner: Flow, key: Flow) -> Flow:
        if owner.is_mapping:
            relate(key, merge([Flow(constants=list(owner.parts)), owner.item]))
        known = [owner.parts[name] for name in key.constants if name in owner.parts]
        if not key.constants or key.slots:
            known = list(owner.parts.values())
        found = [*known, None if owner.is_mapping else owner.item, derived(key)]
        for slot in owner.slots:
            if "frame" in slot.uses and not any(isinstance(c, str) for c in key.constants):
                found += [Flow(slots=[slot])]
                found += [self.index(Flow(slots=[slot]), p) for p in key.parts.values()]
                continue
            if key.slots:
                slot.keyed_by += key.slots
                slot.row = slot.row or Slot(slot.name, slot.depth + 1)
                found.append(Flow(slots=[slot.row]))
                if slot.row.children:
                    note(key, "row_key")
                continue
            if not key.constants and not key.keys_of and not slot.uses & {"key", "dict"}:
                found.append(Flow(slots=[slot.element()]))
            for name in key.constants:
                if isinstance(name, str):
                    slot.uses.add("key")
                    found += [slot.members.get(name), Flow(slots=[slot.child(name)])]
                elif isinstance(name, int) and (slot.item or not 0 <= name < 20):
                    found.append(Flow(slots=[slot.element()]))
                elif isinstance(name, int) and "text" not in slot.uses:
                    found.append(self.position(slot, name))
        return merge(found)

    def attribute(self, owner: Flow, name: str) -> Flow:
        found = [owner.parts.get(name), Flow(sources=owner.sources)]
        for cls in owner.code:
            if isinstance(cls, ast.ClassDef):
                found.append(self.member(cls, name, owner))
        for slot in owner.slots:
            self.adopt_class(slot, name)
            if slot.cls:
                found += [slot.members.get(name), self.member(slot.cls, name, Flow(slots=[slot]))]
            elif name in _FRAME_PARTS:
                slot.uses.add("frame")
                found.append(Flow(slots=[slot]))
            elif name in ("year", "month", "day") and re.search("date|birth|dob", slot.name):
                slot.uses.add("date")
                found.append(Flow(sources=[slot]))
            elif name in ("str", "__dict__") or (name in ("value", "name") and "enum" in slot.uses):
                found.append(Flow(slots=[slot]))
            else:
                slot.uses.add("attr")
                found += [slot.members.get(name), Flow(slots=[slot.child(name)])]
        return merge(found)
