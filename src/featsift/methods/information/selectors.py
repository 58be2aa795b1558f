"""MRMR, JointInformation and Univariate."""

from dataclasses import KW_ONLY, dataclass
from functools import singledispatch
from typing import ClassVar

import numpy as np

from featsift.methods.abilities import Abilities
from featsift.methods.base import ClippingSelector
from featsift.methods.information.binning import MOST_BINS, Rule, code_table, code_target
from featsift.methods.information.correlated import CorrelatedTerms
from featsift.methods.information.counted import CountedTerms
from featsift.methods.information.criteria import CRITERIA, DISR, FCD, FCQ, JMI, MID, MIQ
from featsift.methods.information.greedy import Path, Terms, search
from featsift.methods.information.planes import PlaneTerms, suits_planes
from featsift.methods.information.screened import ScreenedTerms, suits_screen
from featsift.methods.information.sweeps import SweptTerms, suits_sweeps
from featsift.methods.ranking import Ranking, best_first
from featsift.runtime.arrays import Floats, Ints
from featsift.runtime.options import check_choice, check_count
from featsift.table.table import Table
from featsift.table.weights import sample_size, standing_rows


@dataclass(eq=False, repr=False)
class _InformationSelector(ClippingSelector):
    _criteria: ClassVar[dict[str, int]]
    _: KW_ONLY
    criterion: str
    bins: int | str = "auto"

    @property
    def abilities(self) -> Abilities:
        criterion = self._criteria.get(self.criterion)
        return Abilities(
            uses_basis=criterion in (FCD, FCQ),
            weights="read",
            avoids_repeats=not isinstance(self, Univariate),
            sees_interactions=criterion not in (MID, MIQ, FCD, FCQ),
            sees_spread=criterion not in (FCD, FCQ),
            sees_gaps=criterion not in (FCD, FCQ),
            stays_sparse=True,
            on_dask=True,
        )

    def _check_options(self) -> None:
        check_choice("criterion", self.criterion, self._criteria)
        check_count("bins", self.bins, least=2, most=MOST_BINS, also=["auto", "sd"])

    def _terms(self, table: Table, k: int) -> Terms:
        criterion = self._criteria[self.criterion]
        rule = Rule.of(self.bins, sample_size(table), table.y.n_classes, bool(self.clip))
        return terms_of(table, rule, criterion, k)

    def _rank(self, table: Table, k: int | None, keep: Ints) -> Ranking:
        assert k is not None
        terms = self._terms(table, k)
        units = self._roles.leaders[self._usable] if self._roles.blocks else None
        path = search(terms, self._criteria[self.criterion], k, keep, units)
        details = {"relevance": terms.relevance}
        for name, per_step in self._describe(path, terms).items():
            details[name] = np.full(table.n_columns, np.nan)
            details[name][path.picks] = per_step
        return Ranking(path.picks, terms.relevance, details)

    def _describe(self, path: Path, _terms: Terms) -> dict[str, Floats]:
        return {"criterion": path.criterion}


@singledispatch
def terms_of(table: Table, rule: Rule, criterion: int, k: int) -> Terms:
    """A table that is not in memory registers terms of its own."""
    if criterion in (FCD, FCQ):
        return (ScreenedTerms if suits_screen(table, k) else CorrelatedTerms)(table, rule.clip, k)
    weights = table.rows.weights
    if weights is not None:
        rule = rule.learned_from(standing_rows(table, weights))
    coded, (classes, n_classes) = code_table(table, rule), code_target(table.y, rule)
    if criterion in (MID, MIQ) and weights is None and suits_planes(coded, n_classes):
        return PlaneTerms(coded, classes, n_classes, k)
    if criterion in (JMI, DISR) and weights is None and suits_sweeps(coded, n_classes):
        return SweptTerms(coded, classes, n_classes, k)
    return CountedTerms(coded, classes, n_classes, criterion, k, weights)


@dataclass(eq=False, repr=False)
class MRMR(_InformationSelector):
    """Minimum redundancy, maximum relevance (Peng, Long and Ding 2005).

    Parameters
    ----------
    criterion : "mid" and "miq" take the difference and the quotient of mutual informations.
        "fcd" and "fcq" do the same with the F statistic and the absolute correlation.
    bins : "auto", a number of equal-frequency bins, or "sd" for cuts at mean +/- sd / 2.
    clip : whether to tame wild values before taking an sd or a correlation.
    k, keep, task, n_jobs : as for every selector. Kept columns count as redundancy.

    Attributes
    ----------
    relevance_ : the mean relevance of the chosen columns.
    redundancy_ : their mean redundancy over all pairs, each column with itself included.
    """

    _criteria = {name: CRITERIA[name] for name in ("mid", "miq", "fcd", "fcq")}

    _: KW_ONLY
    criterion: str = "mid"

    def _describe(self, path: Path, terms: Terms) -> dict[str, Floats]:
        k = len(path.picks)
        self.relevance_ = float(terms.relevance[path.picks].mean())
        all_pairs = terms.self_redundancy[path.picks].sum() + 2 * path.folded.sum()
        self.redundancy_ = float(all_pairs / k**2)
        redundancy = path.folded / np.maximum(np.arange(k), 1)
        return {"redundancy": redundancy, "criterion": path.criterion}


@dataclass(eq=False, repr=False)
class JointInformation(_InformationSelector):
    """Greedy selection by what a column says about the target together with each chosen one.

    Parameters
    ----------
    criterion : "jmi" sums I(f, s; y) over the chosen s, "jmim" takes the least of them, "cmim" the
        least I(f; y | s), and "disr" sums I(f, s; y) / H(f, s, y).
    bins, clip : as for `MRMR`.
    k, keep, task, n_jobs : as for every selector. Kept columns count as chosen.
    """

    _criteria = {name: CRITERIA[name] for name in ("jmi", "jmim", "cmim", "disr")}

    _: KW_ONLY
    criterion: str = "jmi"


@dataclass(eq=False, repr=False)
class Univariate(_InformationSelector):
    """Each column on its own.

    Parameters
    ----------
    criterion : "info_gain" is I(f; y) in bits; "f" is the ANOVA or regression F statistic.
    bins, clip : as for `MRMR`.
    k, keep, task, n_jobs : as for every selector.
    """

    _criteria = {"info_gain": MID, "f": FCD}

    _: KW_ONLY
    criterion: str = "info_gain"

    def _rank(self, table: Table, k: int | None, keep: Ints) -> Ranking:
        relevance = self._terms(table, 1).relevance
        return Ranking(best_first(relevance, k), relevance)
