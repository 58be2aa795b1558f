"""What was decided about a table of expression, as sentences."""

from featsift.evaluation.problem import Aside, Problem
from featsift.table.names import listing


def assay_notes(problem: Problem) -> list[str]:
    notes = []
    if annotations := problem.aside_as(Aside.ANNOTATION):
        notes.append(
            f"Set aside the columns that describe the samples: {listing(annotations)}. To use one, "
            "name it in keep (--keep)."
        )
    if problem.normalization is not None:
        notes.append(
            f"Turned the raw counts of {len(problem.normalization.shares):,} columns into log "
            "counts per million, log2(1 + CPM); normalize=None (--normalize none) keeps them."
        )
    if problem.unthinned is not None:
        notes.append(
            "Depth goes with the target, and would pass for a signal. So columns were chosen and "
            f"scored at even depth, on a random {problem.reads_kept:.0%} of the reads."
        )
    return notes
