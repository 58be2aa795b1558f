"""How a selection was made, in words."""

from collections.abc import Iterable

from featsift.evaluation.curve import Curve
from featsift.evaluation.problem import Problem
from featsift.evaluation.procedure import Procedure
from featsift.jobs.predict.predictor import Predictor
from featsift.jobs.predict.wording import Scale
from featsift.jobs.select.method_words import method_words
from featsift.models.scoring import FittedScorers
from featsift.runtime.version import VERSION
from featsift.table.rows import Rows

_TESTS = {
    "classification": "the Kruskal-Wallis test",
    "regression": "Spearman's rank correlation",
    "count": "Spearman's rank correlation",
    "survival": "a log-rank test for trend over its ranks",
}


def explain_k(procedure: Procedure, curve: Curve, k: int, n_candidates: int) -> tuple[str, str]:
    """Why there are `k` columns, and the same as the reason for leaving the next ones out."""
    if not procedure.tunes_k:
        if procedure.selector.k is None:
            return f"The method itself settled on {k}.", "the method left it out"
        return f"k = {k} was asked for.", f"only {k} were asked for"
    best = int(curve.ks[curve.choose("tolerance", 0)])
    why = (
        f"{k} scored best in cross-validation"
        if best == k
        else f"{k} is the fewest that keep all but {100 * procedure.tolerance:g}% of the best "
        f"cross-validated lead over chance, which took {best}"
    )
    limit = " That is the most that was tried; raise max_k (--max-k) to try more."
    is_capped = k == int(procedure.sizes[-1]) < n_candidates
    return f"{why}.{limit * is_capped}", f"no clear gain beyond the top {k}"


def explain_sample(problem: Problem) -> list[str]:
    if problem.sample.whole is None:
        return []
    if problem.sample.rest is None:
        return [
            f"The score and the checks come from a sample of {problem.table.n_rows:,} rows, which "
            "was ranked on its own, since other rows may be akin to its test rows."
        ]
    return [
        f"The score comes from a sample of {problem.table.n_rows:,} rows, with a ranking made on "
        f"{problem.sample.rest.n_rows:,} other rows. The checks, frequencies and reduced table "
        "come from that sample too."
    ]


def describe_methods(
    problem: Problem, procedure: Procedure, n_folds: int, n_resamples: int, model: Predictor
) -> str:
    rows, judge = problem.table.rows, procedure.judge
    rules = ["kept each group together"] * (rows.groups is not None)
    rules += ["ran forward in time"] * (rows.times is not None)
    folds = f", which {' and '.join(rules)}" if rules else ""
    main = model.main
    final = main.scorers[0].description if isinstance(main, FittedScorers) else None
    sentences = [
        f"Feature selection used featsift {VERSION} (seed {procedure.seed}), on "
        f"{problem.whole.n_rows:,} rows and {problem.table.n_columns:,} candidate columns "
        f"({rows.y.describe()[0].lower()}{rows.y.describe()[1:]}).",
        problem.normalization and "Counts were transformed to log2(1 + counts per million).",
        problem.unthinned
        and "Except in the final model, reads were first dropped at random, so that depth was "
        "distributed alike at every value of the target.",
        rows.weights is not None and "Rows were weighted in fitting and in scoring.",
        rows.covariates and f"Every model was adjusted for {_in_full(rows.covariates.names)}.",
        problem.keep and f"The selection was required to include {_in_full(problem.keep)}.",
        problem.blocks and f"The columns of {_in_full(problem.blocks)} were chosen as blocks.",
        f"Columns were ranked by {method_words(procedure.selector)}.",
        procedure.tunes_k
        and f"Their number, at most {procedure.sizes[-1]}, was the smallest that kept all but "
        f"{100 * procedure.tolerance:g}% of the best cross-validated gain over chance.",
        f"Predictions came from {judge.model.description}.",
        f"Performance is the {Scale(judge.metric.name).title}, averaged over {n_folds} outer "
        f"folds of {'nested ' * procedure.tunes_k}cross-validation{folds}.",
        f"Ranking, {'the choice of the number of columns, ' * procedure.tunes_k}imputation and "
        "scaling were repeated within each fold's training rows, so the score describes the "
        "procedure rather than these very columns.",
        "Its 95% interval allows for the folds' shared training rows, and the comparison with "
        "chance tests the rank correlation of held-out predictions with the target.",
        final not in (None, judge.model.description)
        and f"The final model, fitted on {problem.table.n_rows:,} rows, is {final}.",
        _describe_tests(rows),
        "Selection frequencies and stability (Nogueira, Sechidis and Brown 2018) come from the "
        f"rankings of {n_resamples} overlapping training sets.",
        *explain_sample(problem),
    ]
    return " ".join(sentence for sentence in sentences if isinstance(sentence, str))


def _describe_tests(rows: Rows) -> str:
    test = "a score test on ranks"
    if rows.covariates is not None:
        test += ", adjusted for the covariates"
    if rows.groups is not None or rows.times is not None:
        test += f", with variances by {'stretch of time' if rows.groups is None else 'group'}"
    elif rows.covariates is None and rows.weights is None and rows.y.task in _TESTS:
        test = _TESTS[rows.y.task] if rows.y.n_classes != 2 else "the Mann-Whitney test"
        test += " (or its counterpart for categories)"
    return (
        f"Each candidate was also tested on its own by {test}, with a correction for skewness; "
        "q-values are Benjamini and Hochberg's over all the candidates."
    )


def _in_full(names: Iterable[object]) -> str:
    *others, last = map(str, names)
    return f"{', '.join(others)} and {last}" if others else last
