"""How a selection was made, in words."""

from featsift.evaluation.curve import Curve
from featsift.evaluation.metrics import metric_title
from featsift.evaluation.problem import Problem
from featsift.evaluation.procedure import Procedure
from featsift.jobs.notes import outline
from featsift.methods.factory import method_title
from featsift.runtime.version import VERSION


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


def describe_methods(problem: Problem, procedure: Procedure, n_folds: int, n_resamples: int) -> str:
    rows, judge = problem.table.rows, procedure.judge
    rules = ["keep each group together"] * (rows.groups is not None)
    rules += ["run forward in time"] * (rows.times is not None)
    folds = f"folds that {' and '.join(rules)}" if rules else "folds"
    choice = (
        f"Their number, at most {procedure.sizes[-1]}, was the smallest that kept all but "
        f"{100 * procedure.tolerance:g}% of the best lead over chance, "
        "over folds that were each ranked anew. "
    )
    return (
        f"{outline(problem)} Columns were ranked by {method_title(procedure.selector)} in "
        f"featsift {VERSION} (seed {procedure.seed}). {choice * procedure.tunes_k}"
        f"The score is the mean {metric_title(judge.metric.name)} of {judge.model.description} "
        f"over {n_folds} outer {folds}. Ranking, {'choosing k, ' * procedure.tunes_k}filling and "
        "scaling were redone on each fold's training rows, so the score describes the procedure, "
        "not these very columns. The interval allows for the folds' shared training rows. "
        "The verdict tests the rank correlation of held-out predictions with the target. "
        f"Frequencies and stability (Nogueira, Sechidis and Brown 2018) come from the rankings of "
        f"{n_resamples} overlapping training sets."
        + "".join(f" {sentence}" for sentence in explain_sample(problem))
    )
