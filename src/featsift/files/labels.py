"""The target's labels, as one spelling per class."""

import pandas as pd

from featsift.files.cells import LOOKALIKES, TEXT
from featsift.files.notes import Notes
from featsift.files.numbers import GAPS
from featsift.files.options import option
from featsift.table.names import fold


def tidy_labels(y: pd.Series, notes: Notes) -> pd.Series:
    """Labels that differ only in letter case or spaces take the commonest of their spellings."""
    if y.dtype.kind != "O" or pd.api.types.infer_dtype(y) not in ("string", "categorical"):
        return y
    counts = {label: n for label, n in y.value_counts().items() if isinstance(label, str)}
    commonest: dict[str, str] = {}
    for label in sorted(counts, key=lambda label: (-counts[label], label)):
        commonest.setdefault(fold(label).rstrip("."), label)
    merged = {label: commonest[fold(label).rstrip(".")] for label in counts}
    if doubtful := sorted(GAPS.intersection(commonest.values()) - {"-", "none", "None"}):
        notes.add(
            f"The label {{}} counts as a class. If it means unlabelled, name it in "
            f"{option('missing')}.",
            *doubtful,
        )
    if len(commonest) == len(counts):
        return y
    notes.withdraw(LOOKALIKES, y.name)
    notes.add(
        f"Merged the labels {{}} with their usual spellings. To keep them apart, name "
        f"{y.name!r} in {option('text')}.",
        *sorted(label for label in merged if merged[label] != label),
    )
    return y.astype(TEXT).map(merged)
