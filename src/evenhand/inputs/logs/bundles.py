"""Exports whose records lie inside others, opened into a record for each call or rating."""

import io
import json
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from typing import Any

from evenhand.core.errors import UsageError
from evenhand.core.prose import count
from evenhand.inputs import limits
from evenhand.inputs.fields import unpacked
from evenhand.inputs.logs.calls import read_call
from evenhand.inputs.logs.paths import described, every, first, fits
from evenhand.inputs.record import Batch

_Record = dict[str, Any]
_TRANSCRIPT = ("events", "events_data", "attachments")
"""Most of an Inspect sample, and a repeat of its messages."""
_MOST_TRACES = 100_000


def is_log(document: Any) -> bool:
    """Whether a file's one object is to be taken whole, and not searched for a list of records."""
    if not isinstance(document, dict):
        return False
    return bool(_bundle_of(document) or ((call := read_call(document)) and not call.weak))


def is_marked(start: str) -> bool:
    return any(f'"{one["mark"]}"' in start for one in described()["bundles"] if "mark" in one)


def unbundled(batches: Iterator[Batch], notes: list[str]) -> Iterator[Batch]:
    """The first record decides, so that other files pay nothing. Each keeps its outer number."""
    if (opening := next(batches, None)) is None:
        return batches
    batches = chain([opening], batches)
    if (bundle := _bundle_of(opening[0][0])) is None:
        return batches
    notes.append(f"Read {bundle['name']}, one in each row.")
    outer = (pair for values, numbers in batches for pair in zip(values, numbers, strict=True))
    if bundle.get("form") == "spans":
        return _calls_among(outer, notes)
    if bundle.get("form") == "ratings":
        return (([one], [number]) for task, number in outer for one in _ratings(task))
    return _numbered(one for value, _ in outer for one in every(value, bundle["records"]))


def eval_samples(data: bytes, source: str) -> Iterator[Batch]:
    """The samples of Inspect's `.eval`, which is a zip with a file for each."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            # A sample that was run again is written again, and the last stands.
            files = {one.filename: one for one in archive.infolist()}
            own = [one for name, one in files.items() if name.startswith("samples/")]
            if any(one.file_size > limits.FILE_BYTES for one in own):
                raise limits.too_long(source)
            yield from _numbered(json.loads(archive.read(one)) for one in own if not one.is_dir())
    except (zipfile.BadZipFile, zlib.error, RuntimeError, ValueError, EOFError) as error:
        raise UsageError(
            f"Cannot unpack {source} ({error}). Save it as JSON with "
            "`inspect log convert --to json --output-dir DIR FILE`, and name that."
        ) from None


def _bundle_of(value: Any) -> Mapping[str, Any] | None:
    found = (one for one in described()["bundles"] if isinstance(value, dict) and fits(value, one))
    bundle = next(found, None)
    # Other tables have a `span_id` too.
    if bundle and bundle.get("form") == "spans" and not {"resourceSpans", "attributes"} & {*value}:
        return None
    return bundle


def _numbered(records: Iterable[Any]) -> Iterator[Batch]:
    for number, record in enumerate(records, 1):
        if isinstance(record, dict):
            yield [{k: value for k, value in record.items() if k not in _TRANSCRIPT}], [number]


def _calls_among(outer: Iterable[tuple[Any, int]], notes: list[str]) -> Iterator[Batch]:
    skipped, called = Counter[str](), set[str]()
    for value, number in outer:
        for span in _spans(value):
            operation = span.get("gen_ai.operation.name")
            trace = str(first(span, ["traceId", "trace_id", "context.trace_id"]))
            is_call = any(key.startswith("gen_ai.") for key in span)
            if not is_call or operation in ("execute_tool", "embeddings", "create_agent"):
                skipped["with no call to a model"] += 1
            elif operation == "invoke_agent" and trace in called:
                skipped["in which an agent repeats its model's reply"] += 1
            else:
                called = set() if len(called) > _MOST_TRACES else called
                called.add(trace)
                yield [span], [number]
    notes += [f"Skipped {count(total, 'span')} {why}." for why, total in skipped.items()]


def _spans(value: Any) -> Iterator[_Record]:
    """Each with its attributes, its resource's and its events' as columns."""
    for resource in every(value, "resourceSpans.*") or [None]:
        for span in every(resource, "scopeSpans.*.spans.*") if resource else [value]:
            if not isinstance(span, dict):
                continue
            own = _attributes(span)
            columns = span | _attributes(first(resource or span, ["resource"])) | own
            columns["attributes"] = {k: v for k, v in own.items() if not k.startswith("gen_ai.")}
            for event in every(columns.pop("events", None), "*"):
                _add_event(columns, event)
            if (start := str(span.get("startTimeUnixNano"))).isdecimal():
                columns.setdefault("timestamp", int(start) // 10**9)
            yield columns


def _add_event(columns: _Record, event: Any) -> None:
    name, said = str(first(event, ["name"])), _attributes(event)
    body = unpacked(said.get("gen_ai.event.content") or first(event, ["body"]))
    said |= body if isinstance(body, dict) else {}
    if name == "gen_ai.choice":
        message = unpacked(said.get("message"))
        choice = said | {"message": message if isinstance(message, dict) else said.get("message")}
        columns.setdefault("gen_ai.events.choice", []).append(choice)
    elif name.startswith("gen_ai.") and name.endswith(".message"):
        columns.setdefault("gen_ai.events.request", []).append({"role": name.split(".")[1]} | said)
    elif name.startswith("gen_ai."):
        columns |= said


def _attributes(holder: Any) -> _Record:
    given = unpacked(first(holder, ["attributes"]))
    plain = given if isinstance(given, dict) else _plain({"kvlistValue": {"values": given}})
    return dict(plain)


def _plain(value: Any) -> Any:
    """OTLP's `AnyValue`, which names the type of every value."""
    if not isinstance(value, dict):
        return value
    if "arrayValue" in value:
        return [_plain(one) for one in every(value, "arrayValue.values.*")]
    if "kvlistValue" in value:
        pairs = every(value, "kvlistValue.values.*")
        return {str(first(one, ["key"])): _plain(first(one, ["value"])) for one in pairs}
    return next(iter(value.values()), None)


def _ratings(task: Any) -> Iterator[_Record]:
    """A row for each annotation, with a column for each control. A skipped task has no labels."""
    for annotation in every(task, "annotations.*"):
        data, rater = first(task, ["data"]), first(annotation, ["completed_by.id", "completed_by"])
        row = (data if isinstance(data, dict) else {}) | {"data": data, "completed_by": rater}
        row |= {"id": task.get("id"), "item": task.get("id"), "annotator": rater}
        labels: dict[str, list[Any]] = {}
        skipped = first(annotation, ["was_cancelled"])
        for result in [] if skipped else every(annotation, "result.*"):
            if name := first(result, ["from_name"]):
                own = every(result, f"value.{first(result, ['type'])}.*", "value.text.*")
                labels.setdefault(str(name), []).extend(own)
        for name, own in labels.items():
            row[name] = own[0] if len(own) == 1 else ", ".join(sorted(map(str, own)))
        # A column of the task must not pass for the label of a rater who gave none.
        controls = {str(name) for name in every(task, "annotations.*.result.*.from_name")}
        yield row | dict.fromkeys(controls - {*labels})
