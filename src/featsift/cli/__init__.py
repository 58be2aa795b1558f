"""The command line. Nothing heavy is imported until a command runs."""

import atexit
import gc
import os
from typing import Annotated

import typer

import featsift
from featsift.cli import apply, compare, demo, discover, predict, rank, select, validate

_INTERRUPTED = 130

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for _command in (
    demo.demo,
    rank.rank,
    select.select,
    discover.discover,
    apply.apply,
    predict.predict,
    validate.validate,
    compare.compare,
):
    app.command()(_command)


def _show_version(is_asked: bool) -> None:
    if is_asked:
        print(f"featsift {featsift.__version__}")
        raise typer.Exit


@app.callback()
def _common(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Find the few columns of a table that matter, and how far to trust them."""


def main() -> None:
    # Imports and compiling make many objects that last, and searching those for cycles is in vain.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    try:
        app(prog_name="featsift")
    except SystemExit as end:
        if end.code == _INTERRUPTED:  # All is tidied up, and Python would wait for busy threads.
            os._exit(_INTERRUPTED)
        raise
