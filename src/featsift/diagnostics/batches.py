"""Chosen columns that mostly tell which batch, plate or site a row came from."""

import re
import shlex
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from featsift.diagnostics.marginal.ranks import centred_ranks
from featsift.evaluation.problem import Aside, Problem
from featsift.runtime.arrays import Floats, Ints
from featsift.table.identifiers import words_of
from featsift.table.names import listing
from featsift.table.sample import spread_rows

_WORDS = "batch plate site center centre lab lane run chip slide flowcell".split()
_BATCH = re.compile("|".join(_WORDS), re.I)
_MOST_TRIED, _MOST_ROWS, _ROWS_PER_LEVEL = 10, 5_000, 3
_MOSTLY, _BY_LUCK = 0.25, 1e-3
_OTHER_ROLES = (Aside.TARGET, Aside.EVENT, Aside.WEIGHT, Aside.COVARIATE, Aside.NAMESAKE)


class Batch(NamedTuple):
    """The column `name` goes with the target, and tells more of the `followers` than that does."""

    name: Hashable
    followers: list[Hashable]

    @property
    def message(self) -> str:
        finding = f"{self.name!r} was itself chosen"
        if self.followers:
            verb = "follow" if len(self.followers) > 1 else "follows"
            finding = f"{listing(self.followers)} mostly {verb} {self.name!r}"
        return (
            f"Possible batch effect: {finding}, and the target differs with it. To see what the "
            f"columns add to it, run again with --adjust {shlex.quote(str(self.name))} (in Python, "
            f"adjust={[self.name]!r})."
        )


def find_batches(problem: Problem, chosen: Ints) -> list[Batch]:
    """Among the columns that are named like one, be they candidates, dropped or annotations."""
    source, table = problem.sample.source, problem.table
    names = [name for name in source.names if isinstance(name, str)]
    text = "\n".join(names).casefold()  # Among genes, one look at all the names usually suffices.
    if not any(word in text for word in _WORDS):
        return []
    names = [
        name
        for name in names
        if _BATCH.search(name)
        and any(map(_BATCH.fullmatch, words_of(name)))
        and problem.set_aside.get(name) not in _OTHER_ROLES
    ]
    if not names or not len(chosen):
        return []
    some = spread_rows(table.n_rows, min(table.n_rows, _MOST_ROWS))
    table = table.take_columns(chosen).take_rows(some)
    target, cells, found = table.y.stand_in(), table.dense(), []
    basis = target.basis()
    basis = centred_ranks(basis.T if isinstance(basis, np.ndarray) else basis.T.toarray())
    ranks, states = centred_ranks(cells), target.values if target.n_classes else target.strata()
    for name in names[:_MOST_TRIED]:
        column = source.column(name).iloc[np.flatnonzero(problem.used)[some]]
        levels = pd.factorize(column, use_na_sentinel=False)[0]
        if not 1 <= levels.max() < len(levels) / _ROWS_PER_LEVEL:
            continue
        if _explained(basis, levels)[1].min() * len(basis) > _BY_LUCK:
            continue
        shares, chances = _explained(ranks, levels)
        follows = (shares > np.maximum(_MOSTLY, _explained(ranks, states)[0])) & (
            chances < _BY_LUCK
        )
        followers = table.names(np.flatnonzero(follows & (table.n_levels == 0)))
        is_chosen = name in table.names() and name not in problem.keep
        if (followers := [each for each in followers if each != name]) or is_chosen:
            found.append(Batch(name, followers))
    return found


def _explained(centred: Floats, levels: Ints) -> tuple[Floats, Floats]:
    """Of each row's variance, the share between levels beyond luck's, and the F-test's p-value."""
    sizes = np.bincount(levels)
    between = np.array([(np.bincount(levels, own) ** 2 / sizes.clip(1)).sum() for own in centred])
    shares = np.minimum(between / np.square(centred).sum(axis=1).clip(1e-300), 1)
    n_levels = int(np.count_nonzero(sizes))
    spent, left = max(n_levels - 1, 1), max(len(levels) - n_levels, 1)
    return 1 - (1 - shares) * (spent + left) / left, special.betainc(
        left / 2, spent / 2, 1 - shares
    )
