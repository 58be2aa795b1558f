"""One column of any type becomes numbers, or codes for its levels."""

import re
from numbers import Real
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from featsift.runtime.arrays import Array, Floats

_NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"}
_DATES = {"datetime", "datetime64", "date"}
_DURATIONS = {"timedelta", "timedelta64"}
_FEW_LEVELS = 20
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d.*)?")


def as_series(column: Any, argument: str) -> pd.Series:
    """A pandas view of a series, array, list or one-column frame."""
    if isinstance(column, pd.DataFrame) and column.shape[1] == 1:
        column = column.iloc[:, 0]
    if isinstance(column, pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
        return pd.Series(column)
    foreign = nw.from_native(column, series_only=True, pass_through=True)
    if isinstance(foreign, nw.Series):
        return pd.Series(foreign.to_numpy(), name=foreign.name or None)
    values = as_array(column)
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.ndim != 1:
        raise ValueError(f"{argument} must hold one value per row; its shape is {values.shape}.")
    return pd.Series(values)


def as_array(values: Any) -> Array:
    """Like `np.asarray`, but masks become gaps and lists keep numbers apart from text."""
    if isinstance(values, np.ma.MaskedArray):
        gap: Any = np.nan if values.dtype.kind in "iufb" else None
        return np.where(np.ma.getmaskarray(values), gap, values.data)
    array = np.asarray(values)
    if array.dtype.kind in "US" and not isinstance(values, np.ndarray):
        return np.asarray(values, dtype=object)
    return array


def encode_column(column: pd.Series, reads_dates: bool = False) -> tuple[Floats, Array | None]:
    """The column as float64 with NaN for gaps, and its levels if it is text.

    Dates become seconds, and with `reads_dates` so does ISO 8601 text. Levels are numbered as they
    first appear, so their names do not matter.
    """
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    kind = pd.api.types.infer_dtype(column, skipna=True)
    if kind.startswith("mixed"):  # Gaps of several kinds hide the type of the rest.
        kind = pd.api.types.infer_dtype(column.dropna())
    if kind == "complex":
        raise ValueError(f"Complex data not supported, in column {column.name!r}.")
    if kind in _NUMBERS:
        return column.to_numpy(np.float64, na_value=np.nan), None
    if kind in _DATES:
        return _seconds(pd.to_datetime(column, utc=True)), None
    if kind in _DURATIONS:
        return pd.to_timedelta(column).dt.total_seconds().to_numpy(np.float64), None
    if kind.startswith("mixed"):
        _refuse_stray_words(column)
        column = column.map(str, na_action="ignore")
    codes, levels = column.array.factorize()
    if reads_dates and (seconds := _iso_seconds(levels)) is not None:
        return np.append(seconds, np.nan)[codes], None
    return np.where(codes < 0, np.nan, codes), np.asarray(levels, dtype=object)


def as_dates(column: pd.Series) -> Floats | None:
    """The column in seconds, if it holds dates."""
    kind = pd.api.types.infer_dtype(column, skipna=True)
    if kind in _NUMBERS or kind in _DURATIONS or kind.startswith(("mixed", "complex")):
        return None
    seconds, levels = encode_column(column, reads_dates=True)
    return seconds if levels is None else None


def _seconds(dates: Any) -> Floats:
    """Since 1970. Microseconds reach the year 9999, which nanoseconds do not."""
    moments = pd.DatetimeIndex(dates).tz_localize(None).to_numpy().astype("datetime64[us]")
    return np.asarray((moments - np.datetime64(0, "us")) / np.timedelta64(1, "s"))


def _iso_seconds(levels: Any) -> Floats | None:
    if not len(levels) or not all(isinstance(s, str) and _ISO_DATE.fullmatch(s) for s in levels):
        return None
    dates = pd.to_datetime(np.asarray(levels, object), format="ISO8601", utc=True, errors="coerce")
    return None if dates.hasnans else _seconds(dates)


def _refuse_stray_words(column: pd.Series) -> None:
    """As text, a measurement with one stray word would lose all its information in silence."""
    cells = column.dropna().tolist()
    numbers = {cell for cell in cells if isinstance(cell, Real)}
    words = {cell for cell in cells if isinstance(cell, str)}
    if words and len(numbers) > max(_FEW_LEVELS, len(words)):
        raise ValueError(
            f"Column {column.name!r} mixes numbers with text, such as {min(words)!r}. Replace the "
            "text with missing values, or convert the whole column to text."
        )


def as_times(series: pd.Series, title: str) -> Floats:
    if isinstance(series.dtype, pd.CategoricalDtype) and series.cat.ordered:
        series = series.cat.codes
    times, levels = encode_column(series)
    if levels is None:
        return times
    try:
        return encode_column(pd.to_datetime(series.astype(str), format="ISO8601", utc=True))[0]
    except ValueError:
        raise ValueError(
            f"{title} must hold numbers, dates or ISO 8601 text, not text such as {levels[0]!r}."
        ) from None
