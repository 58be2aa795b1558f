"""A linear model as a sum that can be worked out by hand, in the columns' own units."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from featsift.jobs.predict.forecast import outcome_names
from featsift.jobs.predict.inputs import Input
from featsift.jobs.predict.predictor import Predictor
from featsift.models.adjusted import FittedAdjusted
from featsift.models.linear import LinearScorer
from featsift.models.scoring import FittedScorers
from featsift.runtime.arrays import Floats
from featsift.table.targets.several import Several

_SUMS = {
    "identity": "the prediction",
    "logit": "the log odds",
    "softmax": "each class's score, of which the softmax gives the probabilities",
    "log": "the logarithm of the prediction",
    "hazard": "the log relative hazard",
}


class Term(NamedTuple):
    """A `factor` per output. A number that is missing counts as `filling`."""

    name: str
    factors: Floats
    filling: float | None = None
    column: int | None = None  # Its position, if it is a number.


class LinearFormula(NamedTuple):
    """The intercept, which is the first term, plus each factor times its term is `meaning`."""

    meaning: str
    outputs: list[str]
    terms: list[Term]


def linear_formula(predictor: Predictor) -> LinearFormula | None:
    main, fitted, target = predictor.main, predictor.fitted, predictor.target
    if not (isinstance(main, FittedScorers) and isinstance(main.scorers[0], LinearScorer)):
        return None
    coef = main.slope * main.scorers[0].coef
    intercept = coef[:, 0].copy()
    terms = list(_terms(main, predictor.columns, iter(coef.T[1:]), intercept))
    if isinstance(fitted, FittedAdjusted) and fitted.covariates and fitted.loadings is not None:
        own = fitted.covariates.fitted
        assert isinstance(own.scorers[0], LinearScorer)
        coef = own.slope * own.scorers[0].coef
        intercept += own.start + coef[:, 0]
        # The model sees what the covariates leave of a column, and so does a gap's filling.
        for term in terms:
            if term.column is not None:
                coef[:, 1:] -= np.outer(term.factors, fitted.loadings[term.column])
        terms = [term._replace(filling=None) for term in terms]
        terms += _terms(own, predictor.covariates, iter(coef.T[1:]), intercept)
    else:
        intercept += main.start
    units = target.units if isinstance(target, Several) else 1.0
    terms = [t._replace(factors=t.factors * units) for t in (Term("Intercept", intercept), *terms)]
    names = [str(name) for name in outcome_names(target)]
    if target.n_classes == 2:
        return LinearFormula(f"the log odds of class {names[1]}", ["Factor"], terms)
    return LinearFormula(_SUMS[main.link], names or ["Factor"], terms)


def _terms(
    fit: FittedScorers, inputs: Sequence[Input], factors: Iterator[Floats], intercept: Floats
) -> Iterator[Term]:
    """Taking the centres out of the terms changes the `intercept`, in place."""
    encoder = fit.encoder
    assert encoder is not None
    for j in fit.scorers[0].columns.tolist():
        name, levels, _ = inputs[j]
        if levels is not None and j in encoder.text:
            for state in range(len(encoder.text[j].shares)):
                own = levels[np.flatnonzero(encoder.text[j].states == state)]
                yield Term(f"{name} is {' or '.join(map(str, own))}", next(factors))
        else:
            factor, centre = next(factors) * encoder.scales[j], float(encoder.centres[j])
            intercept -= factor * centre
            if levels is None:
                yield Term(str(name), factor, centre, j)
            else:
                yield Term(f"{name}, as its level's effect in model.json", factor)
        if encoder.marked[j]:
            yield Term(f"{name} is missing", next(factors))
