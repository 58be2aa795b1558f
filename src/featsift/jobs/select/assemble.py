"""From the trials to the Selection: the final choice, its score, and what is known about it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from featsift.diagnostics.checks import Check, run_checks
from featsift.diagnostics.drift import Profile
from featsift.diagnostics.forward import score_forward
from featsift.diagnostics.likeness import Likeness
from featsift.diagnostics.reliance import count_leaders, measure_reliance
from featsift.diagnostics.stability import frequencies, nogueira_index, resampled_choices
from featsift.diagnostics.stand_ins import try_swaps
from featsift.evaluation.curve import Curve
from featsift.evaluation.evidence import weigh_evidence
from featsift.evaluation.folds import Fold
from featsift.evaluation.interval import estimate
from featsift.evaluation.judge import Judge, Outcome
from featsift.evaluation.per_target import target_scores
from featsift.evaluation.problem import Problem
from featsift.evaluation.procedure import Procedure, Trial
from featsift.jobs.notes import outline
from featsift.jobs.predict.predictor import Predictor
from featsift.jobs.select import prose
from featsift.jobs.select.held_out import HeldOut
from featsift.jobs.select.provenance import describe_settings, reduced_table
from featsift.jobs.select.reasons import explain_columns
from featsift.jobs.select.result import Selection
from featsift.jobs.select.survey import Survey
from featsift.models.scoring import ScoringModel
from featsift.runtime.tasks import beside
from featsift.table.table import Table


def assemble(
    problem: Problem,
    procedure: Procedure,
    folds: Sequence[Fold],
    trials: Sequence[Trial],
    curves: Sequence[Curve],
    survey: Survey,
    notes: list[str],
) -> Selection:
    table, flaws, by_relevance = problem.table, survey.flaws, survey.by_relevance
    (curve,), (pick,) = curves, procedure.pick(curves, survey.rankings)
    judge = replace(procedure.judge_for(pick, curves), n_shuffles=0)
    chosen, features = pick.columns, table.names(pick.columns)
    size = pick.k if problem.blocks else len(chosen)  # A block counts once.
    n_units = table.n_columns - sum(len(own) - 1 for own in problem.blocks.values())
    why_k, cut = prose.explain_k(procedure, curve, size, n_units)

    as_given = problem.unthinned or table  # New rows will come with all their reads.
    outcomes = [trial.outcomes[0] for trial in trials]
    baselines = [judge.baseline(table, fold) for fold in folds]
    found = estimate(judge.metric, table.rows, folds, outcomes, baselines, procedure.seed)
    evidence = weigh_evidence(table.rows, folds, outcomes, baselines)
    n_leaders = 0
    if len(chosen) and not problem.blocks and evidence.beats_chance:
        n_leaders = count_leaders(curve, len(chosen), found.chance, table.n_columns)

    def inspect() -> tuple[Likeness, pd.DataFrame, list[Check]]:
        likeness, gain = Likeness.of(table, chosen, by_relevance), abs(found.score - found.chance)
        forward = score_forward(problem, procedure, size)
        return likeness, *beside(
            lambda: try_swaps(table, chosen, likeness, folds, judge, gain),
            lambda: run_checks(
                problem, by_relevance, flaws, likeness, folds, chosen, forward, found
            ),
        )

    def refit() -> tuple[Predictor, pd.DataFrame]:
        model = Predictor.fit(_for_all_rows(judge, table, folds), as_given, chosen)
        return model, measure_reliance(table, chosen, n_leaders, folds, judge)

    (likeness, swaps, checks), (model, reliance) = beside(inspect, refit)
    subsets = resampled_choices(procedure, table, folds, trials, size)
    frequency = frequencies(subsets, table.n_columns)
    return Selection(
        **found._asdict(),
        features=features,
        metric=judge.metric.name,
        beats_chance=evidence.beats_chance,
        rank_score=None if table.y.n_classes else evidence.correlation,
        target_scores=target_scores(table.rows, folds, outcomes),
        task=table.y.task,
        id_columns=problem.identifiers,
        profiles=[Profile.of(as_given, j) for j in chosen.tolist()],
        settings=describe_settings(problem, procedure) | {"n_folds": len(folds)},
        data=survey.data,
        all_columns_score=_score_with_all(survey.with_all, outcomes, judge),
        stability=nogueira_index(np.delete(frequency, chosen[: len(problem.keep)]), len(subsets)),
        checks=checks,
        notes=[*notes, outline(problem), *prose.explain_sample(problem)],
        curve=curve.frame(),
        stand_ins=swaps,
        reliance=reliance,
        redundancy=pd.DataFrame(likeness.among_chosen, features, features),
        why_k=why_k,
        methods=prose.describe_methods(problem, procedure, len(folds), len(subsets), model),
        reduced=reduced_table(problem, features),
        _model=model,
        _scoring=judge.metric,
        _held_out=HeldOut.of(problem, folds, outcomes, baselines, model),
        _chosen=table.take_columns(chosen).compact(dense=True),
        _marginals=survey.marginals,
        _columns=explain_columns(
            problem, pick.ranking, chosen, cut, flaws, likeness, frequency, swaps
        ),
    )


def _for_all_rows(judge: Judge, table: Table, folds: Sequence[Fold]) -> Judge:
    """The folds' slope is signal over signal plus noise, and more rows bring less noise."""
    if not isinstance(judge.model, ScoringModel):
        return judge
    slope, growth = judge.model.slope, table.n_rows / max(len(train) for train, _ in folds)
    slope *= growth / (1 + (growth - 1) * max(slope, 0))
    return replace(judge, model=judge.model.with_slope(slope))


def _score_with_all(
    last_folds: Sequence[float], outcomes: Sequence[Outcome], judge: Judge
) -> float | None:
    """The chosen columns' score, plus the lead that all the columns have in the last folds."""
    if not last_folds:
        return None
    own = np.array([outcome.score for outcome in outcomes])
    score = np.mean(last_folds) + (own.mean() - own[-len(last_folds) :].mean())
    return float(min(score, judge.metric.formula.best) if judge.metric.formula else score)
