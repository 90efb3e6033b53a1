"""A finished run: writing its results, and opening them again."""

import json
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass
from functools import cache
from html import escape
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import TypeAdapter, ValidationError

from evenhand.core.cases import Label, Observation, behind
from evenhand.core.errors import UsageError
from evenhand.core.results import Example, Finding, Results
from evenhand.store.database import Database, check_format
from evenhand.store.folder import DATABASE, OBSERVATIONS, REPORT, RESULTS, Folder, replacing
from evenhand.store.labels import labels
from evenhand.store.spreadsheet import write_observations

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True)
class Run:
    """The results of a command that measured something, and the folder that holds them."""

    folder: Path
    results: Results

    @property
    def findings(self) -> list[Finding]:
        return self.results.findings

    @property
    def exit_status(self) -> int:
        """0 if done, 1 if the gate failed, 3 if incomplete or if the gate is undecided."""
        return self.results.exit_status

    def observations(self) -> dict[str, list[Observation]]:
        """The rows behind the findings, by probe."""
        with closing(self._database()) as database:
            return database.observations()

    def rows(self, finding: Finding) -> list[Observation]:
        """The rows behind one finding, usable or not."""
        with closing(self._database()) as database:
            return behind(finding, database.rows(finding.probe))

    def labels(self) -> list[Label]:
        """The rows that were drawn to check the readers, with their labels and who gave them."""
        with closing(self._database()) as database:
            return labels(database)

    def examples(self) -> list[Example]:
        """The replies that the report shows."""
        with closing(self._database()) as database:
            return [Example(**example) for example in database.record("examples", [])]

    def frame(self) -> "pl.DataFrame":
        """The findings as a polars data frame. `group` is text, such as `class=age`."""
        import polars as pl

        numbers = ("value", "low", "high", "neutral", "p_adjusted", "before", "after")
        schema = {
            **dict.fromkeys(("probe", "metric", "group", "verdict"), pl.String),
            **dict.fromkeys(numbers, pl.Float64),
            **dict.fromkeys(("n", "clusters"), pl.Int64),
            **dict.fromkeys(("unit", "run", "summary", "reason"), pl.String),
        }
        rows = [
            asdict(one) | {"group": ", ".join(f"{k}={v}" for k, v in one.group.items())}
            for one in self.findings
        ]
        return pl.DataFrame({name: [row[name] for row in rows] for name in schema}, schema)

    def _repr_html_(self) -> str | None:
        """The report for a notebook, in a frame that keeps its styles from the page's."""
        try:
            page = (self.folder / REPORT).read_text(encoding="utf-8")
        except OSError:
            return None
        style = "width:100%;height:45em;border:0"
        return f'<iframe sandbox title="Report" style="{style}" srcdoc="{escape(page)}"></iframe>'

    def _database(self) -> Database:
        if not (self.folder / DATABASE).exists():
            raise UsageError(
                f"{self.folder} has no {DATABASE}, which holds the replies. Copy the whole run "
                "folder. `evenhand report --no-examples` needs only the results."
            )
        return Database(self.folder / DATABASE, write=False)

    def __repr__(self) -> str:
        return f"<Run {str(self.folder)!r}: {len(self.findings)} findings>"


def load(folder: str | PathLike[str]) -> Run:
    """Open the run in `folder`. No model is loaded or called."""
    path = Path(folder)
    if path.name == RESULTS and path.is_file():
        path = path.parent
    if not (path / RESULTS).is_file():
        if (path / DATABASE).exists():
            raise UsageError(
                f"The run in {path} has not finished. Run its command again with --out {path}."
            )
        raise UsageError(f"{path} is not a run: it has no {RESULTS}. Name a folder made by --out.")
    try:
        stored = json.loads((path / RESULTS).read_bytes())
        check_format(stored["format"], path / RESULTS)
        return Run(path, _adapter().validate_python(stored))
    except OSError as error:
        raise UsageError(f"Cannot read {path / RESULTS} ({error.strerror}).") from error
    except (ValueError, KeyError, TypeError, ValidationError) as error:
        raise UsageError(
            f"{path / RESULTS} is damaged, or is not evenhand's. Run its command again with "
            f"--out {path} to write it afresh from the stored replies."
        ) from error


@cache
def _adapter() -> TypeAdapter[Results]:
    return TypeAdapter(Results)


def save(
    folder: Folder,
    results: Results,
    observations: Mapping[str, Sequence[Observation]],
    examples: Sequence[Example],
) -> Run:
    # Results go first and come back last, so they never stand beside another run's rows.
    (folder.path / RESULTS).unlink(missing_ok=True)
    folder.database.save_observations(observations)
    folder.database.save_record("examples", list(examples))
    with replacing(folder.path / OBSERVATIONS) as file:
        write_observations(file, observations)
    with replacing(folder.path / RESULTS) as file:
        file.write(json.dumps(asdict(results), indent=2, allow_nan=False) + "\n")
    return Run(folder.path, results)
