"""featsift demo"""

from pathlib import Path
from typing import Annotated

from typer import Option

import featsift
from featsift.cli import options, terminal
from featsift.cli.select import show_selection


def demo(
    method: options.Method = "auto",
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Save the selection, its tables and a report.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Select on the breast cancer data that ships with scikit-learn."""
    with terminal.session():
        from sklearn.datasets import load_breast_cancer

        terminal.note("Which measurements of a biopsy tell malignant from benign?")
        data = load_breast_cancer(as_frame=True)
        frame = data.data.assign(diagnosis=data.target_names[data.target])
        result = featsift.select(frame, "diagnosis", method)
        show_selection(result, as_json)
        if out is not None:
            result.save(out)
            terminal.note(f"Saved in {out}. The report is {out / 'report.html'}.")
