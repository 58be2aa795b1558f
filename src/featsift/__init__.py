"""Find the few columns of a table that matter, and how far to trust them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from featsift.methods.names import METHODS
from featsift.runtime.version import VERSION

__version__ = VERSION

# Names load on first use, so that `import featsift` and `featsift --help` stay instant.
_HOME_OF = {
    "DriftWarning": "jobs.select.saved",
    "FileNote": "files.read",
    "SelectCV": "evaluation.select_cv",
    "compare": "jobs.compare.job",
    "connect": "distributed.cluster",
    "discover": "jobs.discover.job",
    "load": "jobs.select.saved",
    "read": "files.read",
    "select": "jobs.select.job",
    **{home.split(":")[1]: f"methods.{home.split(':')[0]}" for home, _ in METHODS.values()},
}
__all__ = sorted(_HOME_OF)

if TYPE_CHECKING:
    from featsift.distributed.cluster import connect as connect
    from featsift.evaluation.select_cv import SelectCV as SelectCV
    from featsift.files.read import FileNote as FileNote
    from featsift.files.read import read as read
    from featsift.jobs.compare.job import compare as compare
    from featsift.jobs.discover.job import discover as discover
    from featsift.jobs.select.job import select as select
    from featsift.jobs.select.saved import DriftWarning as DriftWarning
    from featsift.jobs.select.saved import load as load
    from featsift.methods.auto.selector import Auto as Auto
    from featsift.methods.elimination.selectors import Boosting as Boosting
    from featsift.methods.elimination.selectors import ModelElimination as ModelElimination
    from featsift.methods.forest.selectors import Boruta as Boruta
    from featsift.methods.forest.selectors import ForestElimination as ForestElimination
    from featsift.methods.forest.selectors import ForestImportance as ForestImportance
    from featsift.methods.information.selectors import MRMR as MRMR
    from featsift.methods.information.selectors import JointInformation as JointInformation
    from featsift.methods.information.selectors import Univariate as Univariate
    from featsift.methods.lasso.selector import Lasso as Lasso
    from featsift.methods.neighbors.selectors import LaplacianScore as LaplacianScore
    from featsift.methods.neighbors.selectors import MultiSURF as MultiSURF
    from featsift.methods.neighbors.selectors import ReliefF as ReliefF
    from featsift.methods.neighbors.selectors import TraceRatio as TraceRatio
    from featsift.methods.robust.selectors import GRFS as GRFS
    from featsift.methods.robust.selectors import NRFS as NRFS
    from featsift.methods.robust.selectors import RFS as RFS
    from featsift.methods.signals.selector import Signals as Signals


def __getattr__(name: str) -> Any:
    if name not in _HOME_OF:
        raise AttributeError(f"module 'featsift' has no attribute {name!r}")
    return getattr(import_module(f"featsift.{_HOME_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
