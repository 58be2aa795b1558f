"""Find the few columns of a table that matter, and how far to trust them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Names load on first use, so that `import featsift` and `featsift --help` stay instant.
_HOMES = {
    "files.read": ["read"],
    "methods.auto.selector": ["Auto"],
    "methods.forest.selectors": ["Boruta", "ForestElimination", "ForestImportance"],
    "methods.information.selectors": ["MRMR", "JointInformation", "Univariate"],
    "methods.neighbors.selectors": ["LaplacianScore", "MultiSURF", "ReliefF", "TraceRatio"],
    "methods.robust.selectors": ["GRFS", "NRFS", "RFS"],
    "methods.select_cv": ["SelectCV"],
    "runtime.cluster": ["connect"],
    "study.compare": ["compare"],
    "study.saved": ["load"],
    "study.select": ["select"],
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names}
__all__ = sorted(_HOME_OF)

if TYPE_CHECKING:
    from featsift.files.read import read as read
    from featsift.methods.auto.selector import Auto as Auto
    from featsift.methods.forest.selectors import Boruta as Boruta
    from featsift.methods.forest.selectors import ForestElimination as ForestElimination
    from featsift.methods.forest.selectors import ForestImportance as ForestImportance
    from featsift.methods.information.selectors import MRMR as MRMR
    from featsift.methods.information.selectors import JointInformation as JointInformation
    from featsift.methods.information.selectors import Univariate as Univariate
    from featsift.methods.neighbors.selectors import LaplacianScore as LaplacianScore
    from featsift.methods.neighbors.selectors import MultiSURF as MultiSURF
    from featsift.methods.neighbors.selectors import ReliefF as ReliefF
    from featsift.methods.neighbors.selectors import TraceRatio as TraceRatio
    from featsift.methods.robust.selectors import GRFS as GRFS
    from featsift.methods.robust.selectors import NRFS as NRFS
    from featsift.methods.robust.selectors import RFS as RFS
    from featsift.methods.select_cv import SelectCV as SelectCV
    from featsift.runtime.cluster import connect as connect
    from featsift.study.compare import compare as compare
    from featsift.study.saved import load as load
    from featsift.study.select import select as select


def __getattr__(name: str) -> Any:
    if name not in _HOME_OF:
        raise AttributeError(f"module 'featsift' has no attribute {name!r}")
    return getattr(import_module(f"featsift.{_HOME_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
