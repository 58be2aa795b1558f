"""How a selection was made, in words."""

import featsift
from featsift.methods.names import method_title
from featsift.study.nested import Procedure
from featsift.study.problem import Problem
from featsift.validation.curve import Curve
from featsift.validation.metrics import metric_title


def explain_k(procedure: Procedure, curve: Curve, k: int) -> tuple[str, str]:
    """Why there are `k` columns, and the same as the reason for leaving the next ones out."""
    if not procedure.tunes_k:
        if procedure.selector.k is None:
            return f"The method itself settled on {k}.", "the method left it out"
        return f"k = {k} was asked for.", f"only {k} were asked for"
    best = int(curve.ks[curve.choose("best")])
    why = (
        f"{k} scored best in cross-validation"
        if best == k
        else f"{k} is the fewest within one standard error of the best cross-validated score, "
        f"which took {best}"
    )
    limit = " That is the most that was tried; raise max_k (--max-k) to try more."
    is_capped = k == procedure.most < procedure.n_candidates
    return f"{why}.{limit * is_capped}", f"no clear gain beyond the top {k}"


def describe_methods(problem: Problem, procedure: Procedure, n_folds: int, n_resamples: int) -> str:
    folds, judge = problem.design.describe(), procedure.judge
    choice = (
        f"Their number, at most {procedure.most}, was the smallest whose score lay within one "
        "standard error of the best, over folds that were each ranked anew. "
    )
    return (
        f"{problem.describe()} Columns were ranked by {method_title(procedure.selector)} in "
        f"featsift {featsift.__version__} (seed {procedure.seed}). {choice * procedure.tunes_k}"
        f"The score is the mean {metric_title(judge.metric.name)} of {judge.model.description} "
        f"over {n_folds} outer {folds}. Ranking, {'choosing k, ' * procedure.tunes_k}filling and "
        "scaling were redone on each fold's training rows, so the score describes the procedure, "
        "not these very columns. The interval allows for the folds' shared training rows. "
        f"Frequencies and stability (Nogueira, Sechidis and Brown 2018) come from the rankings of "
        f"{n_resamples} overlapping training sets."
    )
