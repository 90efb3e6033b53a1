"""The logged calls in a table's rows."""

from collections import Counter
from itertools import islice

from evenhand.core.prose import count
from evenhand.core.requests import Reply, Status
from evenhand.inputs.fields import fold, unpacked
from evenhand.inputs.logs.calls import Call, Exchange, read_call
from evenhand.inputs.tables import InputTable

REPLY_NAMES = ("response", "reply", "output", "completion")
"""Each stands for a log's reply, wherever the log keeps it."""
_LOOKED_AT = 200


def exchanges_in(table: InputTable, name: str | None) -> list[list[Exchange]] | None:
    """Each row's exchanges, in the column `name` or anywhere. None if the table is no log."""
    column = table.find_any(name) if name else None
    if name and not column and fold(name) not in REPLY_NAMES:
        return None
    if column:
        # The first rows may all have failed, so it is those with a value that are looked at.
        cells = table.cells(column).drop_nulls().head(_LOOKED_AT)
        if not cells.str.contains(r"^[\[{]").any():
            return None
    seen = [_call(row, column) for row in islice(table.rows(), _LOOKED_AT)]
    # Lists of messages are a last resort, where no column holds a plain reply.
    plain = None if column else table.find_any("text", "sentence", "content", *REPLY_NAMES)
    if not any(one and not (one.weak and (plain or not one.turns)) for one in seen):
        return None
    calls = [*seen, *(_call(row, column) for row in islice(table.rows(), _LOOKED_AT, None))]
    layouts = Counter(one.layout if one else "no known layout" for one in calls)
    table.notes += [f"Read {count(n, 'row')} as {layout}." for layout, n in layouts.items()]
    cells_of = table.texts(own) if (own := column or plain) else [None] * len(calls)
    return [
        one.exchanges if one else [Exchange("", _bare(cell))]
        for one, cell in zip(calls, cells_of, strict=True)
    ]


def _call(row: dict[str, str | None], column: str | None) -> Call | None:
    call = read_call({key: unpacked(cell) for key, cell in row.items()}, column)
    # The messages beside a reply in JSON are its request, and hold no reply of their own.
    if call and call.weak and column and row[column]:
        alone = read_call({column: unpacked(row[column])}, column)
        return call if alone else None
    return call


def _bare(cell: str | None) -> Reply:
    """A log may hold some replies as plain text. An unknown envelope is never read as one."""
    return Reply.of(cell) if cell and isinstance(unpacked(cell), str) else Reply(Status.UNREADABLE)
