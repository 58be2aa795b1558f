"""A row per input column: chosen or not, and why."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from featsift.diagnostics.likeness import Likeness
from featsift.evaluation.problem import Aside, Problem
from featsift.methods.association import NEAR_COPY
from featsift.methods.base import Selector
from featsift.runtime.arrays import Array, Floats, Ints
from featsift.table.usable import FLAW_NAMES

_OVERLAP = 0.7


def explain_columns(
    problem: Problem,
    ranking: Selector,
    chosen: Ints,
    cut: str,
    flaws: Array,
    likeness: Likeness,
    frequency: Floats,
    swaps: pd.DataFrame,
) -> pd.DataFrame:
    """Chosen columns first, then those that came nearest. `cut` says why k is no larger.

    The index has each candidate's position, and -1 for a column that was set aside.
    """
    table = problem.table
    ranked = pd.unique(np.concatenate([chosen, ranking.order_]))
    order = pd.unique(np.concatenate([ranked, np.lexsort((-ranking.scores_, flaws > 0))]))

    reasons = np.full(table.n_columns, f"not among the method's top {len(ranked)}", object)
    reasons[ranked] = [f"ranked {rank}: {cut}" for rank in range(1, len(ranked) + 1)]
    chosen_names = table.names(chosen)
    to_chosen = likeness.values[: len(chosen)]
    for j in np.flatnonzero(to_chosen.max(axis=0, initial=0) >= _OVERLAP):
        place = int(to_chosen[:, j].argmax())
        value, name = to_chosen[place, j], chosen_names[place]
        relation = "near-copy of" if value >= NEAR_COPY else "overlaps with"
        reasons[likeness.pool[j]] = f"{relation} the chosen {name} (association {value:.2f})"
    reasons[flaws > 0] = FLAW_NAMES[flaws[flaws > 0]]
    reasons[chosen] = "chosen"
    reasons[chosen[: len(problem.keep)]] = "kept on request"

    aside = [name for name in problem.sample.source.names if name in problem.set_aside]
    aside = [name for name in aside if problem.set_aside[name] not in (Aside.TARGET, Aside.EVENT)]
    n_rows = len(order) + len(aside)
    stand_ins = np.full(n_rows, "", object)
    others: dict[Hashable, list[str]] = {name: [] for name in chosen_names}
    keys = "feature", "candidate", "association", "stands_in"
    for name, other, value, stands_in in zip(*(swaps[key].tolist() for key in keys), strict=True):
        others[name] += [f"{other}{' (opposite)' * (value < 0)}"] * stands_in
    stand_ins[: len(chosen)] = [", ".join(own) for own in others.values()]
    gaps = np.full(len(aside), np.nan)
    return pd.DataFrame(
        {
            "feature": table.names(order) + aside,
            "chosen": np.arange(n_rows) < len(chosen),
            "rank": pd.Series(np.arange(1, len(ranked) + 1), dtype="Int64")
            .reindex(range(n_rows))
            .array,
            "score": np.append(ranking.scores_[order], gaps),
            "frequency": np.append(frequency[order], gaps),
            "stand_ins": stand_ins,
            "reason": [*reasons[order], *(problem.set_aside[name].value for name in aside)],
        },
        np.append(order, np.full(len(aside), -1)),
    )
