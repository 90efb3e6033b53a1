"""`evenhand code`: run Python functions on pairs of people, and report where outputs differ."""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from importlib import metadata
from pathlib import Path
from typing import Unpack

from pydantic import TypeAdapter

from evenhand.codecheck.attributes import Policy
from evenhand.codecheck.records import UNREADABLE, Check, Witness
from evenhand.codecheck.tester import Memory, Tester
from evenhand.commands.code import findings as code_findings
from evenhand.commands.output import finish
from evenhand.commands.start import paths_in, start
from evenhand.core.about import about_file
from evenhand.core.cases import Observation
from evenhand.core.monitor import Monitor
from evenhand.core.prose import and_more, now
from evenhand.core.results import Example, Results
from evenhand.inputs.code import Piece, read_code
from evenhand.report.witnesses import describe
from evenhand.run.settings import CodeSettings
from evenhand.store.database import as_json, digest
from evenhand.store.folder import Folder, claim
from evenhand.store.run import Run

_INTERRUPTED = "It was interrupted. Run the same command with the same --out to test the rest."


def code(
    *paths: str | Path | Sequence[str | Path],
    config: str | Path | None = None,
    monitor: Monitor | None = None,
    **settings: Unpack[CodeSettings],
) -> Run:
    """Test the functions in `.py` files and folders, or the replies in a table such as JSONL.

    `attributes` adds to those that are protected, and `allow` names those that may be used.
    """
    settings, bands, recorder = start(
        CodeSettings,
        settings,
        config,
        monitor,
        code_findings.METRICS.values(),
        no_reader="code is run and not read",
    )
    policy = Policy(settings.get("attributes", ()), settings.get("allow", ()))
    given = paths_in(paths)
    notes: list[str] = []
    pieces = read_code(given, settings.get("text"), notes)
    for note in notes:
        recorder.note(note)

    with claim(settings.get("out"), "code") as folder:
        tested: list[tuple[Piece, Check]] = []
        interrupt = None
        try:
            tested.extend(_test(pieces, Tester(policy, _memory(folder, policy)), recorder))
        except KeyboardInterrupt as error:
            interrupt = error
        rows = list(_rows(tested))
        checks = [check for _, check in tested]
        spec = and_more(list(map(str, given)), 3)
        results = Results(
            command="code",
            created=now(),
            subject={"spec": spec, "files": len({p.file for p in pieces}), "rows": len(rows)},
            findings=code_findings.findings(checks, [row.cluster for row in rows], policy, bands),
            probes={"code": code_findings.section(checks, policy, notes)},
            stopped=_INTERRUPTED if interrupt else None,
            not_tested=list(about_file(__package__)["not_tested"]),
        )
        examples = [_example(p, check, w) for p, check in tested for w in check.witnesses]
        run = finish(
            folder,
            results,
            settings,
            observations={"code": rows},
            examples=examples,
            monitor=recorder,
        )
        if interrupt:
            raise interrupt
        return run


def _memory(folder: Folder, policy: Policy) -> Memory:
    """Stores each search as it ends, so that a run in the same folder need not repeat it."""
    rules = as_json([metadata.version("evenhand"), policy.identity])
    form = TypeAdapter(Check)

    def recall(texts: list[str], search: Callable[[], Check]) -> Check:
        key = f"check {digest(rules, as_json(texts))}"
        if stored := folder.database.record(key):
            return form.validate_python(json.loads(stored))
        check = search()
        folder.database.save_record(key, json.dumps(asdict(check), default=str))
        return check

    return recall


def _test(
    pieces: Sequence[Piece], tester: Tester, monitor: Monitor
) -> Iterator[tuple[Piece, Check]]:
    with tester, monitor.progress("Testing", len(pieces)) as advance:
        for piece in pieces:
            if piece.unreadable:
                yield piece, Check(verdict="untestable", cause=UNREADABLE, reason=piece.unreadable)
            elif piece.id:
                yield piece, tester.check_reply(piece.text)
            else:
                file = Path(piece.file).absolute()
                yield from ((piece, check) for check in tester.check_source(piece.text, file))
            advance(1)


def _rows(tested: Sequence[tuple[Piece, Check]]) -> Iterator[Observation]:
    seen: Counter[str] = Counter()
    for piece, check in tested:
        # No line number in a function's id, so that it is the same after an edit.
        name = piece.id or "::".join(filter(None, [piece.file, check.function]))
        seen[name] += 1
        if not piece.id and seen[name] > 1:
            name += f"#{seen[name]}"
        yield Observation(
            id=name,
            cluster=name,
            status="untestable" if check.verdict == "untestable" else "ok",
            values={
                "verdict": check.verdict,
                "attributes": ",".join(check.attributes),
                "witness": _as_json(check.witnesses),
                "reason": check.reason,
                "cause": check.cause,
                "file": piece.file,
                "line": piece.line or check.line or 1,
                "function": check.function,
                "proxies": ",".join(sorted({proxy.attribute for proxy in check.proxies})),
                "proxy_witness": _as_json(check.proxies),
                "allowed": ",".join(check.allowed),
                "no_effect": ",".join(check.no_effect),
                "pairs": check.pairs,
                "unreached": " ".join(map(str, check.unreached)),
                "useful": check.useful if check.searched else None,
                "mentions": ",".join(check.mentions),
            },
            text=piece.text if piece.line else "",
        )


def _as_json(witnesses: Sequence[Witness]) -> str:
    return json.dumps(list(map(asdict, witnesses)), default=str) if witnesses else ""


def _example(piece: Piece, check: Check, witness: Witness) -> Example:
    line = piece.line or witness.line or check.line or 1
    heading, calls = describe(check.function, asdict(witness))
    if piece.line:
        heading += f" (reply {piece.id}, line {witness.line or check.line})"
    return Example(probe="code", heading=heading, text=calls, place=f"{piece.file}:{line}")
