"""--fail-on: findings as an exit status, for scheduled jobs."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from featsift.cli import options, terminal

if TYPE_CHECKING:
    from featsift.diagnostics.checks import Check

_KINDS = ("leak", "chance", "drift")
FailOn = Annotated[
    list[str] | None,
    typer.Option(metavar="A,B", help="Exit with status 3 on any of: leak, chance, drift."),
]


def kinds(given: list[str] | None) -> list[str]:
    from featsift.runtime.options import check_choice

    for kind in (found := options.split(given)):
        check_choice("--fail-on", kind, _KINDS)
    return found


def end(fatal: Sequence[str], checks: Sequence[Check], beats_chance: bool = True) -> None:
    """Training rows in a test are a leak too."""
    found = {"leak" if check.kind == "overlap" else check.kind for check in checks}
    found |= set() if beats_chance else {"chance"}
    if failed := [kind for kind in fatal if kind in found]:
        terminal.note(f"Failed, as --fail-on asks, on: {', '.join(failed)}.")
        raise typer.Exit(3)
