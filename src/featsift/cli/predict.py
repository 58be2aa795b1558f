"""featsift predict"""

from typing import Any

import featsift
from featsift.cli import failing, options, terminal
from featsift.cli.apply import Folder, OutFile, check_out, show_written


@options.with_options()
def predict(
    selection: Folder,
    data: options.Data,
    out: OutFile,
    as_json: options.Json = False,
    fail_on: failing.FailOn = None,
    *,
    files: dict[str, Any],
) -> None:
    """Predict the rows of a new file with a saved selection's model."""
    with terminal.session():
        from featsift.jobs.select.new_files import predict_file

        fatal, saved = failing.kinds(fail_on), featsift.load(selection)
        check_out(saved, selection, data, files, out)
        written = predict_file(saved, data, files, out)
        if not saved.beats_chance:
            terminal.note("Warning: this model did not beat chance, so do not rely on it.")
        show_written(written, out, as_json)
        failing.end(fatal, written.checks, saved.beats_chance)
