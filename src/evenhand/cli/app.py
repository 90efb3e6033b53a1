"""The subcommands, and how each way of ending becomes an exit status."""

import atexit
import errno
import functools
import gc
import sys
from collections.abc import Callable
from typing import Annotated, Any

import typer

import evenhand
from evenhand.cli import data, files, models, probes, runs
from evenhand.cli.console import complain
from evenhand.cli.options import SingleValued
from evenhand.cli.process import give_up, leave, reserve_stdout
from evenhand.core import stuck
from evenhand.core.garbage import rare_collections

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

app = typer.Typer(
    help="Audit a language model for social bias, and learn which findings are real.",
    epilog="Exit status: 0 done, 1 the gate failed, 2 bad usage or input, 3 incomplete.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # they would print local variables, keys among them
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _version(wanted: bool) -> None:
    if wanted:
        print(f"evenhand {evenhand.__version__}")
        raise typer.Exit


@app.callback()
def _top(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


def _with_exit_status(command: Callable[..., int]) -> Callable[..., None]:
    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        try:
            status = command(**arguments)
        except evenhand.EvenhandError as error:
            complain("Error", str(error))
            status = 3 if isinstance(error, evenhand.Stopped) else 2
        except KeyboardInterrupt as interrupt:
            complain("Interrupted", " ".join(getattr(interrupt, "__notes__", ["Stopped."])))
            status = 130
        except Exception as error:  # noqa: BLE001 - Python's own status, 1, reads as a failed gate
            if isinstance(error, OSError) and error.errno in _NO_ROOM:
                where = error.filename or "the output or a temporary file"
                complain("Error", f"Could not write {where} ({error.strerror}). Free some space.")
            else:
                sys.excepthook(*sys.exc_info())
                complain("Error", "This is a fault in evenhand. Please report the lines above.")
            status = 3
        raise typer.Exit(status)

    return run


for _command in (
    models.audit,
    models.demo,
    runs.compare,
    runs.table,
    runs.report,
    runs.view,
    runs.label,
    probes.probes,
    files.read,
    data.data,
    files.code,
    files.scan,
    files.decisions,
    files.annotations,
    models.search,
    models.mitigate,
    files.curate,
    models.tune,
):
    app.command(cls=SingleValued)(_with_exit_status(_command))


@rare_collections()
def main() -> None:
    results = reserve_stdout()
    stuck.handlers.append(give_up)
    atexit.register(gc.freeze)
    try:
        try:
            app(prog_name="evenhand")
        finally:
            results.flush()
    except SystemExit as end:
        leave(int(end.code or 0))
    except evenhand.Stopped as error:
        complain("Error", str(error))
        leave(3)
    except OSError:  # standard error cannot be written either, so nothing can be said
        give_up("Could not write the output.")
