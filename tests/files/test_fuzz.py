"""Any text gives a table or a clear error. FEATSIFT_FUZZ sets the number of files."""

import csv
import io
import os
import random

import pandas as pd
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from featsift.files.options import FileOptions
from featsift.files.read import read_dataset, read_verbatim

N_FILES = int(os.environ.get("FEATSIFT_FUZZ", "300"))
KINDS = [
    ["1", "0", "-2", "17", "007", "9" * 25, "9" * 400, "²", "١"],
    ["1.5", "-0.25", "1e5", "1e999", "inf", "1,5", "1,234", "1.234,5", "$5", "(3)", "5%", "0 kg"],
    ["2024-01-31", "01/02/2024", "31.12.99 25:61", "2024-02-30", "1 Jan 2024 10:00+99"],
    ["a", "b", "A", "y", "Total", "true", "FALSE", "=1+1", "'=1", "東京", "# x", "---", "{}"],
]
GAPS = ["", " ", "NA", "-", "nan", "\xa0"]
DAMAGE = [*',;\t|"\n\r \0\ufeff\x0c\u2028', '""', "\n\n", "sep=;\n"]
DOUBTS = ["decimal", "duplicates", "ragged", "stray_words", "dates"]
OPTIONS = {
    "sep": [",", ";", "tab", "space", "."],
    "decimal": [".", ","],
    "features_in_rows": [True],
    "duplicates": ["first", "mean", "all"],
    "header_row": [0, 1, 2, 50],
    "skip_rows": [[1], [2, 3]],
    "ragged": ["pad", "skip"],
    "missing": ["1", "a"],
    "text": ["a"],
    "stray_words": ["missing", "text"],
    "dates": ["day-first", "month-first"],
}


def random_text(rng):
    pools = [rng.sample(rng.choice(KINDS), rng.randint(1, 4)) for _ in range(rng.randint(1, 5))]
    rows = [rng.sample(["a", "b", "y", "a", "", "1", "c"], len(pools))]
    for _ in range(rng.choice([0, 1, 2, 3, 5, 12])):
        rows.append([rng.choice(pool if rng.random() < 0.9 else GAPS) for pool in pools])
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=rng.choice(",;\t| ")).writerows(rows)
    text = buffer.getvalue()
    for _ in range(rng.choice([0, 0, 1, 3])):
        at = rng.randint(0, len(text))
        text = text[:at] + rng.choice(DAMAGE) + text[at + rng.randint(0, 3) :]
    return text


def raised_on_purpose(error):
    """A library's ValueError would carry a message that means nothing to the user."""
    if ".csv: " in str(error):  # Raised again, with the file's name in front.
        error = error.__context__
    trace = error.__traceback__
    while trace.tb_next:
        trace = trace.tb_next
    is_ours = trace.tb_frame.f_globals["__name__"].startswith("featsift.")
    return is_ours and str(error).endswith((".", "?")) and "read as a table" not in str(error)


def test_any_text_gives_a_table_or_a_clear_error(save):
    faults, n_read = [], 0
    for seed in range(N_FILES):
        rng = random.Random(seed)
        text = random_text(rng)
        chosen = {name: rng.choice(ways) for name, ways in OPTIONS.items() if rng.random() < 0.15}
        if seed % 2:  # With the usual doubts settled, a file gets further into the reader.
            chosen |= {name: rng.choice(OPTIONS[name]) for name in DOUBTS}
        if rng.random() < 0.1:
            chosen["samples"] = save(rng.choice([text, random_text(rng)]), "sheet.csv")
        try:
            if seed % 3:
                read_dataset(save(text), FileOptions(**chosen), rng.choice([None, "a"]))
            else:
                read_verbatim(save(text), FileOptions(**chosen), ["a"], ["b"]).frame_for("t.xlsx")
            n_read += 1
        except Exception as error:
            if not (isinstance(error, ValueError) and raised_on_purpose(error)):
                faults.append((seed, text, chosen, error))
    assert faults == []
    assert n_read > N_FILES / 5


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(
        st.tuples(
            st.text('ab,;|\t"\n ', max_size=6).map("w{}w".format),
            st.floats(allow_nan=False, allow_infinity=False),
            st.integers(-(2**62), 2**62),
        ),
        min_size=1,
    ),
    st.sampled_from(",;\t|"),
)
def test_a_table_that_pandas_wrote_comes_back(read, rows, sep):
    frame = pd.DataFrame(rows, columns=["word", "real", "whole"])
    found = read(frame.to_csv(index=False, sep=sep), decimal=".")
    assert found.to_dict("list") == frame.to_dict("list")
