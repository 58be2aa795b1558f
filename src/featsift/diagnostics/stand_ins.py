"""Which other columns could take a chosen one's place, tested by swapping them in."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from featsift.diagnostics.likeness import RELATED, Likeness
from featsift.evaluation.folds import Fold, thinned
from featsift.evaluation.judge import Judge
from featsift.methods.association import NEAR_COPY
from featsift.models.adjusted import fit_adjusted
from featsift.runtime.arrays import Floats, Ints
from featsift.runtime.tasks import run_tasks
from featsift.table.sample import spread_rows
from featsift.table.scaling import standardize_columns
from featsift.table.table import Table

_TRIED_PER_COLUMN, _MANY_SWAPS = 3, 60
_LEAST_TEST_ROWS, _ENOUGH_TEST_ROWS, _MOST_CELLS = 100, 1_200, 2_000_000
_TOLERATED_SHARE = 0.01
_N_STRETCHES, _SIGNED_ROWS = 32, 5_000


def try_swaps(
    table: Table,
    chosen: Ints,
    likeness: Likeness,
    folds: Sequence[Fold],
    judge: Judge,
    gain: float,
) -> pd.DataFrame:
    """A row per swap: `feature`, `candidate`, `association`, the score's `change`, `stands_in`.

    The model is not fitted again: in the test rows, it gets the chosen column as the candidate
    predicts it. A candidate stands in if the loss is within its standard error plus 1% of `gain`,
    the selection's lead over chance. The association is negative if one falls as the other rises.
    """
    swaps = [
        (place, other, value)
        for place in range(len(chosen))
        for other, value in likeness.closest(place, _TRIED_PER_COLUMN, RELATED)
    ]
    places, others, values = np.array(swaps).reshape(-1, 3).T
    places, others = places.astype(np.int64), others.astype(np.int64)

    changes, errors = np.zeros((2, len(swaps)))
    if swaps:
        n_folds = max(2, -(-_ENOUGH_TEST_ROWS // len(folds[-1][1])) * (len(swaps) <= _MANY_SWAPS))
        tasks = [thinned(fold, table.y) for fold in folds[-n_folds:]]
        both = table.take_columns(np.append(chosen, others)).with_rows(target=table.y.tamed())
        shared = both.compact(dense=True), judge, places
        scores = np.array(run_tasks(_score_swaps, shared, tasks, "Trying stand-ins"))
        differences = scores[:, 1:] - scores[:, :1]
        changes = np.nanmean(differences, axis=0)
        errors = np.nanstd(differences, axis=0) / np.sqrt(max(1, len(tasks) - 1))
    # A near-copy differs by the luck of the fit alone, which one standard error often misses.
    tolerance = errors * np.where(values >= NEAR_COPY, 2, 1) + _TOLERATED_SHARE * gain
    return pd.DataFrame(
        {
            "feature": pd.Series(table.names(chosen[places]), dtype=object),
            "candidate": pd.Series(table.names(others), dtype=object),
            "association": values * _signs(table, chosen[places], others),
            "change": changes,
            "stands_in": changes >= -tolerance,
        }
    )


def _signs(table: Table, first: Ints, second: Ints) -> Floats:
    """Of the correlation of each pair. Text has none, and counts as positive."""
    if not len(first):
        return np.ones(0)
    pairs = table.take_columns(np.append(first, second))
    cells = pairs.take_rows(spread_rows(table.n_rows, min(table.n_rows, _SIGNED_ROWS))).dense()
    standardize_columns(cells, True)
    are_opposed = (cells[: len(first)] * cells[len(first) :]).sum(axis=1) < 0
    return np.where(are_opposed & (table.n_levels[first] + table.n_levels[second] == 0), -1.0, 1.0)


def _score_swaps(shared: tuple[Table, Judge, Ints], fold: Fold) -> list[float]:
    """The table has the chosen columns, then a candidate for each of `places`."""
    (table, judge, places), (train, test) = shared, fold
    n_chosen = table.n_columns - len(places)
    most = np.clip(_MOST_CELLS // (n_chosen * len(places)), _LEAST_TEST_ROWS, _ENOUGH_TEST_ROWS)
    test = test[:: -(-len(test) // most)]
    chosen, cells, is_text = np.arange(n_chosen), table.source.T, table.n_levels > 0
    fitted = fit_adjusted(judge.model, table.take_columns(chosen).take_rows(train), [chosen])
    # The test rows, once as they are and once for each swap, so that one prediction serves all.
    tested = table.take_columns(chosen).compact().take_rows(np.tile(test, len(places) + 1))
    known, new = cells[:, train], cells[:, test]
    guesses = _by_lines(known[places], known[n_chosen:], new[n_chosen:])
    for step in np.flatnonzero(is_text[places] | is_text[n_chosen:]).tolist():
        place, other = places[step], n_chosen + step
        kinds = is_text[place], is_text[other]
        guesses[step] = _by_stretch(known[place], known[other], new[other], *kinds)
    parts = np.arange(tested.n_rows).reshape(-1, len(test))
    tested.source[parts[1:], places[:, None]] = guesses
    (prediction,), truth = fitted.predict(tested), table.rows.take(test)
    return [judge.score(prediction.take(rows), truth.y, truth.weights).score for rows in parts]


def _by_lines(own: Floats, known: Floats, new: Floats) -> Floats:
    """Each row of `own` from the same row of `known`, at the values in `new`."""
    is_seen = ~(np.isnan(own) | np.isnan(known))
    x, y = np.where(is_seen, known, np.nan), np.where(is_seen, own, np.nan)
    (x_mean, x_scale), (y_mean, y_scale) = (
        standardize_columns(v, False)[..., None] for v in (x, y)
    )
    slopes = (x * y).sum(axis=1, keepdims=True) / np.maximum((x * x).sum(axis=1, keepdims=True), 1)
    return np.asarray(y_mean + slopes * (new - x_mean) * x_scale / np.where(y_scale, y_scale, 1))


def _by_stretch(own: Floats, known: Floats, new: Floats, is_text: bool, by_text: bool) -> Floats:
    """A column from another: by its mean or commonest level per level or stretch of that."""
    is_seen = ~(np.isnan(own) | np.isnan(known))
    own, known = own[is_seen], known[is_seen]
    if len(own) < 2:
        return np.full(len(new), np.nan)
    edges = np.unique(known if by_text else np.sort(known)[:: -(-len(known) // _N_STRETCHES)])
    before, after = (edges.searchsorted(each, "right").clip(1) - 1 for each in (known, new))
    if is_text:
        guesses = pd.crosstab(before, own).idxmax(axis=1).to_numpy()
    else:
        guesses = np.bincount(before, own) / np.bincount(before)
    return np.where(np.isnan(new), np.nan, guesses[after])
