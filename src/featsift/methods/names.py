"""The one table of method names."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any

from featsift.methods.abilities import Abilities

# Name: the class in this folder, which loads when it is first needed, and
# the parameters that the name fixes.
METHODS: dict[str, tuple[str, dict[str, Any]]] = {
    "auto": ("auto.selector:Auto", {}),
    "boosting": ("elimination.selectors:Boosting", {}),
    "model": ("elimination.selectors:ModelElimination", {}),
    "lasso": ("lasso.selector:Lasso", {}),
    "elastic-net": ("lasso.selector:Lasso", {"l1_ratio": 0.5}),
    "signals": ("signals.selector:Signals", {}),
    "mrmr": ("information.selectors:MRMR", {}),
    "mrmr-miq": ("information.selectors:MRMR", {"criterion": "miq"}),
    "mrmr-fcd": ("information.selectors:MRMR", {"criterion": "fcd"}),
    "mrmr-fcq": ("information.selectors:MRMR", {"criterion": "fcq"}),
    "jmi": ("information.selectors:JointInformation", {}),
    "jmim": ("information.selectors:JointInformation", {"criterion": "jmim"}),
    "cmim": ("information.selectors:JointInformation", {"criterion": "cmim"}),
    "disr": ("information.selectors:JointInformation", {"criterion": "disr"}),
    "info-gain": ("information.selectors:Univariate", {}),
    "f-test": ("information.selectors:Univariate", {"criterion": "f"}),
    "forest": ("forest.selectors:ForestImportance", {}),
    "forest-gini": ("forest.selectors:ForestImportance", {"importance": "gini"}),
    "forest-corrected": ("forest.selectors:ForestImportance", {"importance": "corrected_gini"}),
    "forest-elimination": ("forest.selectors:ForestElimination", {}),
    "boruta": ("forest.selectors:Boruta", {}),
    "rfs": ("robust.selectors:RFS", {}),
    "grfs": ("robust.selectors:GRFS", {}),
    "grfs-projection": ("robust.selectors:GRFS", {"solver": "projection"}),
    "nrfs": ("robust.selectors:NRFS", {}),
    "relieff": ("neighbors.selectors:ReliefF", {}),
    "multisurf": ("neighbors.selectors:MultiSURF", {}),
    "laplacian": ("neighbors.selectors:LaplacianScore", {}),
    "trace-ratio": ("neighbors.selectors:TraceRatio", {}),
}


def by_name(name: str) -> Any:
    """A new, unfitted selector."""
    home, fixed = METHODS[name]
    return resolve_name(f"featsift.methods.{home}")(**fixed)


def methods_that(can: Callable[[Abilities], bool]) -> str:
    """Their names, for a message."""
    return ", ".join(name for name in METHODS if can(by_name(name).abilities))
