"""A selection as `selection.json` stores it, and its use on new data."""

import json
import warnings
from collections.abc import Hashable
from dataclasses import asdict, dataclass, fields
from numbers import Integral
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from featsift.diagnostics.drift import Profile
from featsift.files.options import StrPath
from featsift.runtime.options import nearest
from featsift.runtime.version import VERSION
from featsift.table.convert import as_frame, as_matrix, as_table, is_lazy, take_columns
from featsift.table.counts import as_chosen
from featsift.table.names import listing, match_names

FILE_NAME, FORMAT, FORMAT_VERSION = "selection.json", "featsift-selection", 1
_MOST_BYTES = 2**28
Name: TypeAlias = str | int


class DriftWarning(UserWarning):
    """New data differs grossly from the data that the columns were chosen on."""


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

        A frame needs only the chosen columns, in any order. New levels and gross changes of scale
        raise a `DriftWarning`.
        """
        reduced = self.cut(X)
        width = reduced.shape[1]
        for sentence in self.changes(take_columns(reduced, range(width - self.k, width))):
            warnings.warn(sentence, DriftWarning, stacklevel=2)
        return reduced

    def cut(self, X: Any) -> Any:
        """`transform` without the warnings."""
        X = as_chosen(X, [*self.id_columns, *self.features], self.settings, self.data)
        frame = as_frame(X)
        if frame is None:
            return self._cut_matrix(as_matrix(X))
        names = [as_name(name) for name in frame.columns]
        wanted = [as_name(name) for name in (*self.id_columns, *self.features)]
        spelled = match_names(map(str, wanted), [str(name) for name in names])
        position_of = {str(name): j for j, name in enumerate(names)}
        if absent := [name for name in self.features if str(as_name(name)) not in spelled]:
            raise ValueError(
                f"The table lacks the chosen column{'s' * (len(absent) > 1)} {listing(absent)}."
                f"{nearest(absent[0], set(position_of) - set(spelled.values()))}"
            )
        found = [spelled[str(name)] for name in wanted if str(name) in spelled]
        if len(position_of) < len(names):
            texts = [str(name) for name in names]
            if repeated := [name for name in found if texts.count(name) > 1]:
                raise ValueError(f"The table has duplicate column names: {listing(repeated)}.")
        return take_columns(X, [position_of[name] for name in found])

    def _cut_matrix(self, matrix: Any) -> Any:
        width = self.data.get("unnamed_columns")
        if width is None:
            raise ValueError("The columns were chosen by name, so pass a data frame that has them.")
        if matrix.shape[1] != width:
            raise ValueError(
                f"The columns were chosen by position among {width}, and X has {matrix.shape[1]}."
            )
        known = {f"x{j}": j for j in range(width)}
        if absent := [name for name in self.features if name not in known]:
            raise ValueError(f"The table lacks the chosen columns {listing(absent)}.")
        return matrix[:, [known[name] for name in self.features]]

    def changes(self, chosen: Any) -> list[str]:
        """A sentence for each gross change in a table of the chosen columns, best first."""
        if is_lazy(chosen) or not chosen.shape[0]:
            return []
        try:
            table = as_table(chosen)
        except ValueError as flaw:  # Cutting needs no values, so even infinity is carried along.
            return [str(flaw)]
        found = (profile.change(table, j) for j, profile in enumerate(self.profiles))
        pairs = zip(self.features, found, strict=True)
        return [f"Column {name!r} {change}." for name, change in pairs if change]

    def to_json(self, **results: Any) -> str:
        """The text of `selection.json`. `results` are added for readers; loading ignores them."""
        record = {field.name: getattr(self, field.name) for field in fields(SavedSelection)}
        record["features"] = [as_name(name) for name in self.features]
        record["id_columns"] = [as_name(name) for name in self.id_columns]
        record["profiles"] = [asdict(profile) for profile in self.profiles]
        record["interval"] = as_ends(self.interval)
        head = {"format": FORMAT, "format_version": FORMAT_VERSION}
        whole = {**head, "featsift_version": VERSION, **record, **results}
        return json.dumps(whole, indent=1, default=as_name) + "\n"


def as_ends(interval: tuple[float, float]) -> list[float | None]:
    """An interval as JSON can hold it."""
    return [end if np.isfinite(end) else None for end in interval]


def as_name(name: Hashable) -> Name:
    """A name as JSON can hold it."""
    return int(name) if isinstance(name, Integral) and not isinstance(name, bool) else str(name)


def load(path: StrPath) -> SavedSelection:
    """Open a saved selection: its folder, or its `selection.json`."""
    file = selection_file(path)
    try:
        if file.stat().st_size > _MOST_BYTES:
            raise ValueError(f"it is larger than {_MOST_BYTES >> 20} MB")
        return _parse(json.loads(file.read_text("utf-8-sig")))
    except (ValueError, RecursionError, OverflowError) as flaw:
        raise ValueError(f"{file} is not a selection that featsift can open: {flaw}.") from None


def selection_file(path: StrPath) -> Path:
    path = Path(path).expanduser()
    file = path / FILE_NAME if path.is_dir() else path
    if not file.is_file():
        raise FileNotFoundError(f"There is no file {file}. Save a selection with select --out.")
    return file


def _parse(record: Any) -> SavedSelection:
    if not isinstance(record, dict) or record.get("format") != FORMAT:
        raise ValueError(f'its "format" is not "{FORMAT}"')
    if (version := _entry(record, "format_version", int)) != FORMAT_VERSION:
        raise ValueError(f"it has format version {version}; a newer featsift may read it")
    features = _entries(record, "features", str, int)
    profiles = [_parse_profile(each) for each in _entries(record, "profiles", dict)]
    id_columns = _entries(record, "id_columns", str, int)
    if not len({*map(str, features)}) == len(features) == len(profiles) > 0:
        raise ValueError('"features" must be distinct, and each must have a profile')
    if {*map(str, features)} & {*map(str, id_columns)}:
        raise ValueError('"features" and "id_columns" share a name')
    low, high = _entries(record, "interval", float, int, type(None))
    data = _entry(record, "data", dict)
    _entry(data, "unnamed_columns", int, type(None))
    chance = float(_entry(record, "chance", float, int))
    verdict = _entry(record, "beats_chance", bool, type(None))
    return SavedSelection(
        features,
        float(_entry(record, "score", float, int)),
        _entry(record, "metric", str),
        (-np.inf if low is None else float(low), np.inf if high is None else float(high)),
        chance,
        low is not None and low > chance if verdict is None else verdict,
        _entry(record, "task", str),
        id_columns,
        profiles,
        _entry(record, "settings", dict),
        data,
    )


def _parse_profile(record: dict[str, Any]) -> Profile:
    levels = None if record.get("levels") is None else _entries(record, "levels", str)
    figures = (float(_entry(record, key, float, int)) for key in ("median", "spread", "varied"))
    return Profile(_entry(record, "is_text", bool), levels, *figures)


def _entry(record: dict[str, Any], key: str, *types: type) -> Any:
    if type(record.get(key)) not in types:
        raise ValueError(f'"{key}" is missing or of the wrong type')
    return record.get(key)


def _entries(record: dict[str, Any], key: str, *types: type) -> list[Any]:
    return [_entry({key: each}, key, *types) for each in _entry(record, key, list)]
