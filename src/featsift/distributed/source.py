"""A Dask frame or array as a Source: the workers rank, and a sample of its rows is scored."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from featsift.distributed.correlations import PartitionedCorrelations
from featsift.distributed.counts import PartitionedCounts
from featsift.distributed.holdout import hold_out, row_hashes
from featsift.distributed.parts import Part
from featsift.distributed.table import PartitionedTable, as_partitioned
from featsift.methods.information.binning import Rule
from featsift.methods.information.criteria import FCD, FCQ
from featsift.methods.information.greedy import Terms
from featsift.methods.information.selectors import terms_of
from featsift.table.convert import is_lazy
from featsift.table.source import Sample, Source
from featsift.table.table import Table

_OPENING_ROWS = 1000


class DaskSource(Source):
    def table(self, y: Any, task: str) -> Table:
        return as_partitioned(self.given, y, task)

    def sample(self, roles: dict[str, Any], task: str, skips_unlabelled: bool) -> Sample:
        """The group and the time must be columns, or series of the same frame."""
        X, y, places, added = self.given, roles["target"], {}, {}
        for role, given in roles.items():
            if given is None or role == "target":
                continue
            if np.isscalar(given):
                places[role] = self.names.index(self.find([given], role)[0])
            elif is_lazy(given) and hasattr(given, "index") and self.frame is not None:
                places[role], added[role] = X.shape[1], given.name
                X = X.assign(**{f"featsift {role}": given})
            else:
                raise ValueError(
                    f"On a Dask table, {role} must be the name of one of its columns, or a series "
                    "from the same frame."
                )
        if np.isscalar(y):
            (name,) = self.find([y], "target")
            y = X[:, self.names.index(name)] if self.frame is None else X[name]
        whole = as_partitioned(X, y, task, skips_unlabelled)
        whole.y.check_varies()
        name = getattr(y, "name", None) if hasattr(y, "index") else None
        return _Drawer(whole, roles, name, added).draw(**places)


@dataclass(frozen=True)
class _Drawer:
    """The last columns of `whole` hold the roles in `added`, which maps each to its name."""

    whole: PartitionedTable
    roles: dict[str, Any]
    target_name: Any
    added: dict[str, Any]

    def draw(self, **ties: Any) -> Sample:
        part, rest = hold_out(self.whole, **ties)
        sample = replace(self._sample(part), n_unlabelled=self.whole.n_unlabelled)
        if "alike" in ties:
            sample.roles["group"] = row_hashes(ties["alike"], part)
        if rest is None:
            return replace(sample, was_collected=True)
        opening = self._sample(self.whole.first_rows(_OPENING_ROWS))
        redraw = partial(self.apart_by, ties)
        return replace(sample, whole=self.whole, rest=rest, opening=opening, redraw=redraw)

    def apart_by(self, ties: dict[str, Any], names: list[Any]) -> Sample:
        return self.draw(**ties, alike=self.whole.locate(names, "X").tolist())

    def _sample(self, part: Part) -> Sample:
        roles, X = dict(self.roles), part.X
        if not np.isscalar(roles["target"]):
            roles["target"] = part.y.rename(self.target_name)
        for role, name in self.added.items():
            roles[role] = X[f"featsift {role}"].rename(name)
        X = X.iloc[:, : -len(self.added)] if self.added else X
        return Sample(Source(X), roles, self.whole.y.task)


@terms_of.register
def _partitioned_terms(table: PartitionedTable, rule: Rule, criterion: int, _k: int) -> Terms:
    if criterion in (FCD, FCQ):
        return PartitionedCorrelations(table, rule.clip)
    return PartitionedCounts(table, rule, criterion)
