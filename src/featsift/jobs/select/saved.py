"""A selection as `selection.json` stores it, and its use on new data."""

import json
import warnings
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any

import pandas as pd

from featsift.diagnostics.checks import Check
from featsift.diagnostics.drift import Profile
from featsift.evaluation.cohort import score_cohort
from featsift.evaluation.metrics import Metric, as_metric
from featsift.files.options import StrPath
from featsift.jobs.names import as_ends
from featsift.jobs.names import as_name as as_name
from featsift.jobs.predict.cohort import cohort_rows
from featsift.jobs.predict.forecast import Forecast, outcome_names
from featsift.jobs.predict.predictor import Predictor
from featsift.jobs.predict.tested import Tested
from featsift.jobs.predict.validation import Validation
from featsift.jobs.select.record import FORMAT, FORMAT_VERSION, read_record
from featsift.runtime.arrays import Array, Floats
from featsift.runtime.options import nearest
from featsift.runtime.version import VERSION
from featsift.table.convert import as_frame, as_matrix, as_table, is_lazy, take_columns
from featsift.table.counts import as_chosen
from featsift.table.names import listing, match_names
from featsift.table.source import Source, as_source
from featsift.table.targets.base import Target


class DriftWarning(UserWarning):
    """New data differs clearly from the data that the columns were chosen on."""


@dataclass(frozen=True, repr=False, eq=False)
class SavedSelection:
    """The chosen `features`, best first, with their held-out `score` and how they were chosen.

    `id_columns` name the rows, and are carried along by `transform`. `settings` holds the options
    and the seed, and `data` the input's size and checksum.
    """

    features: list[Any]
    score: float
    metric: str
    interval: tuple[float, float]
    chance: float
    beats_chance: bool
    task: str
    id_columns: list[Any]
    profiles: list[Profile]
    settings: dict[str, Any]
    data: dict[str, Any]
    _model: Predictor | str  # Or why there is none.

    @property
    def k(self) -> int:
        return len(self.features)

    @property
    def gain(self) -> float:
        return self.score - self.chance

    def __repr__(self) -> str:
        return f"<Selection of {listing(self.features)}: {self.metric} {self.score:.3f}>"

    def transform(self, X: Any) -> Any:
        """Any id columns that `X` has, then the chosen columns, best first, with their own values.

        A frame needs only the chosen columns, in any order. Clear changes raise a `DriftWarning`.
        """
        reduced = self.cut(X)
        width = reduced.shape[1]
        _warn(self.changes(take_columns(reduced, range(width - self.k, width))))
        return reduced

    def cut(self, X: Any) -> Any:
        """`transform` without the warnings."""
        return self._take(X, self.features, self.id_columns)

    def changes(self, chosen: Any) -> list[str]:
        """A sentence for each clear change in a table of the chosen columns, best first."""
        return [check.message for check in self.drift(chosen)]

    def drift(self, chosen: Any) -> list[Check]:
        """The `changes` as findings."""
        if is_lazy(chosen) or not all(chosen.shape):
            return []
        try:
            table = as_table(chosen)
        except ValueError as flaw:  # Cutting needs no values, so even infinity is carried along.
            return [Check("drift", [], str(flaw))]
        found = (profile.change(table, j) for j, profile in enumerate(self.profiles))
        pairs = zip(self.features, found, strict=True)
        return [Check("drift", [name], f"Column {name!r} {text}.") for name, text in pairs if text]

    @property
    def has_model(self) -> bool:
        return isinstance(self._model, Predictor)

    @property
    def predictor(self) -> Predictor:
        if isinstance(self._model, str):
            raise ValueError(f"This selection has no model: {self._model}")
        return self._model

    @property
    def classes(self) -> list[Any]:
        """What the columns of `predict_proba` stand for."""
        return outcome_names(self.predictor.target)

    def predict(self, X: Any) -> Array:
        """A class, a number or a log relative hazard per row; for several targets, a column each.

        A frame needs only the chosen columns and any covariates, in any order. Clear changes raise
        a `DriftWarning`.
        """
        forecast, changes = self._forecast(X)
        _warn(changes)
        return forecast.labels

    def predict_proba(self, X: Any) -> Floats:
        """A row per row of `X`, and a probability for each of the `classes`."""
        forecast, changes = self._forecast(X)
        if forecast.chances is None:
            subject = "This model" if forecast.target.n_classes else f"A model for {self.task}"
            raise ValueError(f"{subject} gives no probabilities. Use predict.")
        _warn(changes)
        return forecast.chances

    def validate(
        self, X: Any, y: Any = None, *, event: Any = None, group: Any = None, weight: Any = None
    ) -> Validation:
        """Score the kept model, as it is, on rows from elsewhere.

        Each of the others is a column's name or a value per row, and by default the column that had
        this role in `select`, if `X` has it. Rows without a label are left out.
        """
        X = X.compute() if is_lazy(X) else X
        roles = {"target": y, "event": event, "group": group, "weight": weight}
        roles = {name: each.compute() if is_lazy(each) else each for name, each in roles.items()}
        return self.validate_inputs(self._inputs(X), as_source(X), roles)

    def validate_inputs(
        self, frame: pd.DataFrame, whole: Source, roles: dict[str, Any]
    ) -> Validation:
        """`frame` ends in the model's columns, as it takes them, and `whole` has the roles."""
        model, n_ids = self.predictor, frame.shape[1] - len(self.predictor.names)
        rows, places = cohort_rows(whole, len(frame), model.target, self._roles(whole, roles))
        notes = [f"Left out {len(frame) - len(places):,} row(s) without a label or a weight."]
        notes, frame = notes * (len(places) < len(frame)), frame.iloc[places]
        table = model.table(frame.iloc[:, n_ids:])
        table = table.with_rows(target=rows.y, groups=rows.groups, weights=rows.weights)
        prediction, metric = model.prediction(table), self._metric(rows.y)
        baseline = model.baseline(table)
        tested = Tested(table.rows, model.read(prediction, table.n_rows))
        checks = self.drift(self.chosen_in(frame))
        if share := model.seen.share_of(table):
            message = (
                f"{share:.1%} of these rows were among the training rows, so the score is too "
                "good. Leave them out."
            )
            checks.insert(0, Check("overlap", [], message))
        return Validation(
            **score_cohort(metric, table, prediction, baseline)._asdict(),
            metric=metric.name,
            expected=self.score if metric.name == self.metric else None,
            features=self.features,
            covariates=[each.name for each in model.covariates],
            _is_adjusted=baseline is not None,
            checks=checks,
            notes=notes,
            _ids=frame.iloc[:, :n_ids],
            _tested=tested,
        )

    def chosen_in(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The chosen columns, best first, of a frame that ends in the model's columns."""
        names = [str(as_name(name)) for name in self.predictor.names]
        return frame.iloc[:, [names.index(str(as_name(n))) - len(names) for n in self.features]]

    def _metric(self, target: Target) -> Metric:
        try:
            return as_metric(self.metric, target)
        except ValueError:  # The user's own scorer was not saved.
            return as_metric(None, target)

    def _roles(self, source: Source, given: dict[str, Any]) -> dict[str, Any]:
        known = {str(as_name(name)): name for name in source.names}
        roles = dict(given)
        for role in (role for role, value in given.items() if value is None):
            names = self.columns_as(role)
            found = [known[name] for name in match_names(names, list(known)).values()]
            if names and len(found) == len(names):
                roles[role] = found if len(found) > 1 else found[0]
        if roles["target"] is None:
            raise ValueError(
                f"The table lacks the target {listing(self.columns_as('target'))}. Give it as y "
                "(-t)."
            )
        return roles

    def columns_as(self, *roles: str) -> list[str]:
        """The names of the columns that had these roles."""
        found = (self.settings.get(role) for role in roles)
        lists = (each if isinstance(each, list) else [each] for each in found if each is not None)
        return [str(as_name(name)) for each in lists for name in each]

    def _forecast(self, X: Any) -> tuple[Forecast, list[str]]:
        frame = self._inputs(X)
        forecast = self.predictor.forecast(
            frame.iloc[:, frame.shape[1] - len(self.predictor.names) :]
        )
        return forecast, self.changes(self.chosen_in(frame))

    def _inputs(self, X: Any) -> pd.DataFrame:
        """Any ids, and then the model's columns."""
        cut = self._take(X, self.predictor.names, self.id_columns)
        source = as_source(cut.compute() if is_lazy(cut) else cut)
        return cut if isinstance(cut, pd.DataFrame) else source.columns(source.names)

    def _take(self, X: Any, needed: Sequence[Any], optional: Sequence[Any]) -> Any:
        X = as_chosen(X, [*optional, *needed], self.settings, self.data)
        frame = as_frame(X)
        if frame is None:
            return self._take_from_matrix(as_matrix(X), needed)
        names = [str(as_name(name)) for name in frame.columns]
        wanted = [str(as_name(name)) for name in (*optional, *needed)]
        spelled, position_of = match_names(wanted, names), {n: j for j, n in enumerate(names)}
        if absent := [name for name in needed if str(as_name(name)) not in spelled]:
            kind = "chosen column" if set(absent) <= set(self.features) else "column"
            raise ValueError(
                f"The table lacks the {kind}{'s' * (len(absent) > 1)} {listing(absent)}."
                f"{nearest(absent[0], set(position_of) - set(spelled.values()))}"
            )
        found = [spelled[name] for name in wanted if name in spelled]
        if len(position_of) < len(names) and (twice := [n for n in found if names.count(n) > 1]):
            raise ValueError(f"The table has duplicate column names: {listing(twice)}.")
        return take_columns(X, [position_of[name] for name in found])

    def _take_from_matrix(self, matrix: Any, needed: Sequence[Any]) -> Any:
        width = self.data.get("unnamed_columns")
        if width is None:
            raise ValueError("The columns were chosen by name, so pass a data frame that has them.")
        if matrix.shape[1] != width:
            raise ValueError(
                f"The columns were chosen by position among {width}, and X has {matrix.shape[1]}."
            )
        known = {f"x{j}": j for j in range(width)}
        if absent := [name for name in needed if name not in known]:
            raise ValueError(f"The table lacks the chosen columns {listing(absent)}.")
        return matrix[:, [known[name] for name in needed]]

    def to_json(self, **results: Any) -> str:
        """The text of `selection.json`. `results` are added to it."""
        names = [field.name for field in fields(SavedSelection) if field.name != "_model"]
        record = {name: getattr(self, name) for name in names}
        record["features"] = [as_name(name) for name in self.features]
        record["id_columns"] = [as_name(name) for name in self.id_columns]
        record["profiles"] = [asdict(profile) for profile in self.profiles]
        record["interval"] = as_ends(self.interval)
        head = {"format": FORMAT, "format_version": FORMAT_VERSION}
        whole = {**head, "featsift_version": VERSION, **record, **results}
        return json.dumps(whole, indent=1, default=as_name) + "\n"


def _warn(changes: Sequence[str]) -> None:
    for sentence in changes:
        warnings.warn(sentence, DriftWarning, stacklevel=3)


def load(path: StrPath) -> SavedSelection:
    """Open a saved selection, with its model: its folder, or its `selection.json`."""
    return SavedSelection(**read_record(path, with_model=True))
