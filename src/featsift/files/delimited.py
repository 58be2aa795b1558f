"""Separated text becomes a typed frame. Spreadsheets come through here too."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import chain, compress, islice

import numpy as np
import pandas as pd

from featsift.files.cells import Column, Style, is_free_text
from featsift.files.formulas import unescape
from featsift.files.grid import Grid, as_list, grid_of, make_grid
from featsift.files.layout import find_layout, find_separator, head_of
from featsift.files.numbers import GAPS, decimal_mark, is_number, is_plain
from featsift.files.options import option
from featsift.files.request import Request, assemble
from featsift.files.source import stoppably
from featsift.table.names import fold, match_names, tidy

_SAMPLE_CELLS = 20_000
_NAMING = ("geneid", "name")  # The columns of names in featureCounts and GCT.


def read_delimited(
    data: bytes,
    request: Request,
    sep: str | None = None,
    mark: str | None = None,
    described: Collection[int] | None = None,
) -> pd.DataFrame:
    """`sep` and `mark` are the separator and the decimal mark, where the caller knows them.

    A format for genes gives `described`: the columns that it knows to be no samples.
    """
    options = request.options
    sep = sep or options.sep or find_separator(data, options)
    layout = find_layout(head_of(data, sep, options), options, request.notes)
    seeks_totals = described is not None or not options.features_in_rows
    grid = make_grid(data, sep, layout.header, layout.above, options, request.notes, seeks_totals)
    header = [unescape(tidy(name)) for name in layout.header]
    mark = options.decimal or mark or decimal_mark(chain.from_iterable(layout.sample))
    style = Style(options, request.notes, mark, sep, lambda i: f"row {grid.lines[i]}")
    if options.features_in_rows:
        return _turned(grid, header, style, request, described or ())
    frame = _typed(grid, header, style, request, has_row_names=layout.has_header)
    if layout.is_header_short and isinstance(frame.index, pd.RangeIndex):
        raise ValueError(
            f"The header in row {layout.above} is one name short, and the first column does not "
            f"hold row names. Add the name, or set {option('header_row')}."
        )
    if layout.is_header_short:
        request.notes.add("The header is one name short, so the first column holds row names.")
    return frame


def read_cells(
    columns: Mapping[str, Sequence[str]], ids: pd.Index, request: Request
) -> pd.DataFrame:
    """What a file says of each sample outside its table. Doubtful columns become text."""
    groups = request.plan(list(columns), "line", range(len(columns)))
    if not groups:
        return pd.DataFrame(index=ids)
    grid = grid_of(enumerate(zip(*columns.values(), strict=True)), len(columns))
    options = request.options
    style = Style(options, request.notes, options.decimal, "\t", lambda i: f"sample {ids[i]!r}")
    typed = _columns(grid, groups, style, replace(request, lenient=list(columns)))
    return assemble(typed, groups).set_axis(ids)


def _typed(
    grid: Grid, header: list[str], style: Style, request: Request, has_row_names: bool
) -> pd.DataFrame:
    """Unnamed columns are dropped if empty. The first may hold row names; others are x0, x1, ..."""
    kept, index = list(range(grid.width)), None
    if has_row_names and "" in header:
        unnamed = [j for j in kept if not header[j]]
        cells = grid.parse(unnamed, set(unnamed), None)[1]
        kept = [j for j in kept if header[j] or any(map(str.strip, cells[j].distinct))]
        if kept and not header[kept[0]]:
            index = _row_names(Column("", cells[kept[0]], style))
            kept = kept if index is None else kept[1:]
    names = [header[j] or f"x{position}" for position, j in enumerate(kept)]
    if has_row_names and (unnamed := [j + 1 for j in kept if not header[j]]):
        request.notes.add(
            "Columns without a name are called x0, x1, ... by position: {}.", *unnamed
        )
    plan = request.plan(names, "column", [j + 1 for j in kept])
    groups = {name: [kept[position] for position in group] for name, group in plan.items()}
    frame = assemble(_columns(grid, groups, style, request), groups)
    return frame if index is None else frame.set_axis(index)


def _row_names(column: Column) -> pd.Index | None:
    """The cells as an index, unless they repeat or are measurements."""
    names = column.text(frozenset([""]))
    if len(set(column.cells)) < len(names) or "" in column.cells:
        return None
    if all(cell.isascii() and cell.isdigit() and len(cell) < 19 for cell in column.cells):
        numbers = np.array(column.cells, np.int64)
        if list(map(str, numbers.tolist())) == column.cells:
            return pd.Index(numbers[column.codes])
    return None if _is_measure(column.cells) else pd.Index(names)


def _is_measure(cells: list[str]) -> bool:
    """Numbers with fractions, which are rarely names."""
    return all(map(is_number, cells)) and any(not cell.isdigit() for cell in cells)


def _columns(
    grid: Grid, groups: dict[str, list[int]], style: Style, request: Request
) -> pd.DataFrame:
    """The typed columns, labelled by their positions in the grid."""
    name_of = {j: name for name, group in groups.items() for j in group}
    if not name_of:
        return pd.DataFrame(index=pd.RangeIndex(len(grid.lines)))
    as_text = set(match_names(request.options.text, list(groups)).values())
    lenient = {*match_names(request.lenient, list(groups)).values(), *request.maybe_ids}
    positions, gaps = sorted(name_of), request.options.missing_numbers
    as_cells = grid.coded | _wordy(grid, style) | {j for name in as_text for j in groups[name]}
    numbers, cells = grid.parse(positions, as_cells, style.mark, gaps, request.wanted is not None)
    numbers = stoppably(numbers.copy)  # Joins pandas' block per column into one per type.
    floats = numbers.select_dtypes("float")
    if inexact := floats.columns[(abs(floats.to_numpy()) >= 2**53).any(axis=0)].tolist():
        cells |= grid.parse(inexact, set(inexact), None)[1]
        numbers = numbers.drop(columns=inexact)
    typed = {j: cells.pop(j).array for j in list(cells) if is_free_text(cells[j], request.options)}
    if style.mark is None:
        texts = (found.distinct for j, found in cells.items() if name_of[j] not in as_text)
        texts = (each for each in texts if "." in (joined := "".join(each)) or "," in joined)
        style = replace(style, mark=decimal_mark(map(str.strip, chain.from_iterable(texts))))

    columns = {j: Column(name_of[j], cells[j], style) for j in sorted(cells)}
    for j, column in columns.items():
        try:
            typed[j] = column.text() if column.name in as_text else column.typed()
        except ValueError as doubt:
            if column.name not in lenient:
                raise
            request.doubts[column.name] = doubt
            typed[j] = column.text()
    if request.wanted is not None:
        plain = numbers.columns.tolist()
        for j, found in (grid.parse(plain, set(plain), None)[1] if plain else {}).items():
            columns[j] = Column(name_of[j], found, style)
            columns[j].mark = style.mark
        request.verbatim.update(
            {name: columns[j].verbatim() for name, (j, *others) in groups.items() if not others}
        )
    return (
        pd.concat([numbers, pd.DataFrame(dict(sorted(typed.items())), copy=False)], axis=1)
        if typed
        else numbers
    )


def _wordy(grid: Grid, style: Style) -> set[int]:
    """The columns whose first rows already show that they are not plain numbers."""
    found: set[int] = set()
    for row in islice(grid.rows(), min(50, _SAMPLE_CELLS // grid.width + 1)):
        for j, cell in enumerate(row.cells):
            if j in found or cell in GAPS or cell.isdigit():
                continue
            if not (style.mark and is_plain(cell.strip(), style.mark)):
                found.add(j)
    return found


def _turned(
    grid: Grid, header: list[str], style: Style, request: Request, described: Collection[int]
) -> pd.DataFrame:
    """An expression matrix: a row per feature, named in the first column; a column per sample."""
    everything = [j for j in range(grid.width) if j not in described]
    gaps = request.options.missing_numbers
    numbers, cells = grid.parse(
        everything, {0} | grid.coded | _wordy(grid, style), style.mark, gaps
    )
    columns = {j: Column(header[j], found, style) for j, found in cells.items()}

    def is_empty(j: int) -> bool:
        return not (columns[j].filled if j in columns else numbers[j].notna().any())

    used = [j for j in everything if header[j] or not is_empty(j)] or [0]
    wordy = [j for j in used if j in columns and _is_annotation(columns[j])]
    if len(wordy) == len(used):  # Then the features themselves are text.
        wordy = []
    first = next((j for j in used if described and fold(header[j]) in _NAMING), used[0])
    if (
        not described
        and first not in wordy
        and _is_measure(columns[first].filled if first in columns else [])
    ):
        if wordy:
            first = wordy[0]
        else:
            request.notes.add("Took the numbers in the first column for the features' names.")
    if left_out := [header[j] for j in sorted({*described, *wordy} - {first})]:
        request.notes.add("Left out columns that describe features: {}.", *left_out)
    samples = [j for j in used if j != first and j not in wordy]
    index = _sample_ids(header, samples)
    found = cells[first] if first in cells else grid.parse([first], {first}, None)[1][first]
    names = [unescape(tidy(cell)) or f"x{i}" for i, cell in enumerate(as_list(found.array))]
    groups = request.plan(names, "row", list(map(int, grid.lines)))
    as_text = match_names(request.options.text, names)
    if request.wanted is None and not as_text and not any(j in cells for j in samples):
        frame = pd.DataFrame(numbers[samples].to_numpy().T, copy=False)
        return assemble(frame, groups).set_axis(index)

    # Rows may differ in type, so the cells are turned first and typed then.
    is_used = np.zeros(len(names), bool)
    is_used[list(chain.from_iterable(groups.values()))] = True
    rows = [row.cells for row in compress(grid.rows(), is_used)]
    if not rows:
        return pd.DataFrame(index=index)
    by_sample = list(zip(*rows, strict=True))
    turned = grid_of(((j, by_sample[j]) for j in samples), len(rows))
    new_position = (np.cumsum(is_used) - 1).tolist()
    groups = {name: [new_position[i] for i in group] for name, group in groups.items()}
    style = replace(style, place=lambda i: f"sample {index[i]!r}")
    return assemble(_columns(turned, groups, style, request), groups).set_axis(index)


def _is_annotation(column: Column) -> bool:
    """Such as gene symbols beside probe ids: words in all rows, or hundreds of them."""
    probe = column.filled[:200]
    return bool(probe) and 20 * sum(map(is_number, probe)) < len(probe) and len(column.codes) > 2


def _sample_ids(header: list[str], samples: list[int]) -> pd.Index:
    if not samples:
        raise ValueError(f"With {option('features_in_rows')}, it has no column of numbers.")
    if not any(header):
        return pd.RangeIndex(len(samples))
    index = pd.Index([header[j] for j in samples])
    if index.has_duplicates:
        raise ValueError(
            f"Sample {index[index.duplicated()][0]!r} heads more than one column. Give each column "
            "its own sample id."
        )
    return index
