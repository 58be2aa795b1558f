"""What the user's options make of each column."""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import pandas as pd

from featsift.evaluation.outcome import split_outcome
from featsift.methods.roles import listed
from featsift.table.source import Source


class Aside(StrEnum):
    """Why the user's options rule a column out, in the words of `summary()`."""

    TARGET = "the target column"
    EVENT = "the event column"
    WEIGHT = "the weight column"
    GROUP = "the group column"
    TIME = "the time column"
    COVARIATE = "a covariate, which is always in the model"
    DROPPED = "dropped"
    ANNOTATION = "describes the samples"
    NAMESAKE = "has the name of the series given as the target"


_OUTCOMES = (Aside.TARGET, Aside.EVENT)


@dataclass(frozen=True)
class Named:
    """The options that name any number of columns, as the user gave them."""

    keep: Any = None
    drop: Any = None
    adjust: Any = None
    blocks: Any = None


@dataclass(frozen=True)
class Assignment:
    """`values` has the first of the `targets` as "target", and any event, weight, group or time."""

    targets: list[pd.Series]
    values: dict[str, pd.Series]
    set_aside: dict[Hashable, Aside]
    kept: list[Hashable]
    covariates: list[Hashable]
    blocks: dict[Hashable, list[Hashable]]


def assign_roles(source: Source, given: dict[str, Any], named: Named) -> Assignment:
    """Each role that is `given` is a column's name, a value per row, or None."""
    wanted, event = split_outcome(source, given["target"], given.get("event"))
    others = {role: each for role, each in (given | {"event": event}).items() if role != "target"}
    targets: list[pd.Series] = []
    values: dict[str, pd.Series] = {}
    set_aside: dict[Hashable, Aside] = {}

    def claim(name: Hashable, reason: Aside) -> None:
        if (earlier := set_aside.get(name)) in _OUTCOMES:
            role = "a covariate (--adjust)" if reason is Aside.COVARIATE else reason
            raise ValueError(
                f"{name!r} cannot be both {earlier.removesuffix(' column')} and {role}."
            )
        if name is not None:
            set_aside[name] = reason

    for role, each in (*(("target", each) for each in wanted), *others.items()):
        if each is not None:
            series, name = source.role(each, role)
            values.setdefault(role, series)
            targets += [series] * (role == "target")
            claim(name, Aside[role.upper()])
    covariates = source.find(named.adjust, "adjust")
    for name in covariates:
        claim(name, Aside.COVARIATE)
    for name in source.find(named.drop, "drop"):
        set_aside.setdefault(name, Aside.DROPPED)
    # `select(df, df["status"] == "ill")` must not find the answer among the candidates.
    for series in (*targets, *([values["event"]] if "event" in values else ())):
        if isinstance(series.name, str) and series.name in source.names:
            set_aside.setdefault(series.name, Aside.NAMESAKE)
    for name in source.assay.annotations if source.assay else ():
        set_aside.setdefault(name, Aside.ANNOTATION)

    blocks = _find_blocks(source, named.blocks)
    kept = _find_kept(source, named.keep, blocks)
    for name in kept:
        if (reason := set_aside.pop(name, None)) in (*_OUTCOMES, Aside.DROPPED, Aside.COVARIATE):
            raise ValueError(f"keep (--keep) names {name!r}, which is {reason}.")
    return Assignment(targets, values, set_aside, kept, covariates, blocks)


def _find_blocks(source: Source, blocks: Any) -> dict[Hashable, list[Hashable]]:
    if blocks is not None and not isinstance(blocks, Mapping):
        raise ValueError(
            f"blocks must map a name to its columns, as in {{'town': ['town_*']}}; got {blocks!r}."
        )
    return {name: source.find(wanted, "block") for name, wanted in (blocks or {}).items()}


def _find_kept(source: Source, keep: Any, blocks: dict[Hashable, list[Hashable]]) -> list[Hashable]:
    """A block's name stands for its columns, unless a column has that name."""
    if not blocks:
        return source.find(keep, "keep")
    wanted = [keep] if source.is_name(keep) else listed(keep)
    wanted = [
        next(iter(blocks[each]), each) if each in blocks and each not in source.names else each
        for each in wanted
    ]
    return source.find(wanted, "keep")


def blocks_among(
    blocks: Mapping[Hashable, list[Hashable]], candidates: Collection[Hashable]
) -> dict[Hashable, list[Hashable]]:
    """Without the columns that have another role, or were ruled out."""
    known = set(candidates) if blocks else set()
    found = {name: [each for each in own if each in known] for name, own in blocks.items()}
    for name in (name for name, own in found.items() if not own):
        raise ValueError(f"The block {name!r} names no column that may be chosen.")
    return found


def with_whole_blocks(
    kept: list[Hashable], blocks: Mapping[Hashable, list[Hashable]]
) -> list[Hashable]:
    block_of = {name: own for own in blocks.values() for name in own}
    return list(dict.fromkeys(each for name in kept for each in block_of.get(name, [name])))
