"""The `elengine` command."""

import os
import sys
from typing import Annotated

import typer

from elengine import __version__
from service.commands import analyses, backup, operations
from service.commands.console import CommandError, print_error

app = typer.Typer(
    help="Empirical-likelihood inference for censored and longitudinal data.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command("run")(analyses.run_analysis)
app.command("batch")(analyses.run_batch)
app.command("serve")(operations.run_gateway)
app.command("worker")(operations.run_workers)
app.command("ping")(operations.check_health)
app.add_typer(operations.keys_app, name="keys")
app.command("audit")(operations.print_audit_log)
app.command("backup")(backup.run_backup)
app.command("restore")(backup.run_restore)
app.command("openapi")(operations.print_openapi)


@app.callback(invoke_without_command=True)
def _handle_global_options(
    version: Annotated[bool, typer.Option("--version", help="Show it.")] = False,
) -> None:
    if version:
        print(f"elengine {__version__}")
        raise typer.Exit


def main() -> None:
    # Set before numpy is imported: workers share the cores, so BLAS threads would only contend.
    for variable_name in ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
        os.environ[variable_name] = "1"
    os.umask(0o077)  # any output file may contain patient data
    try:
        app()
    except CommandError as error:
        print_error(str(error))
        sys.exit(1)
