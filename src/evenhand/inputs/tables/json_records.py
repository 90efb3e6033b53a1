"""JSON records as columns."""

from collections.abc import Iterable
from typing import Any

from evenhand.core.errors import UsageError
from evenhand.inputs import limits
from evenhand.inputs.cells import text_column, whole_characters
from evenhand.inputs.json_values import not_a_record
from evenhand.inputs.record import Batch
from evenhand.inputs.tables.part import Part


def json_part(batches: Iterable[Batch], source: str, unit: str, notes: list[str]) -> Part:
    records: list[Any] = []
    numbers: list[int] = []
    for values, places in batches:
        records += values
        numbers += places
    if all(record is None or isinstance(record, str) for record in records):
        records = [{"text": record} for record in records]
    keys: dict[str, Any] = {}
    for number, record in zip(numbers, records, strict=True):
        if not isinstance(record, dict):
            raise not_a_record(f"{source}, {unit} {number}")
        keys.update(record)
    if not keys and records:
        raise UsageError(f"{source} holds only empty objects. Check how it was exported.")
    limits.check_shape(source, len(records), len(keys))
    keys = keys or {"text": None}
    names = [whole_characters(key) for key in keys]
    columns = [
        text_column(name, [record.get(key) for record in records], notes)
        for name, key in zip(names, keys, strict=True)
    ]
    return Part.of(source, names, columns, unit, numbers)
