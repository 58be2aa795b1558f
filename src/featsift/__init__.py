"""Find the few columns of a table that matter, and how far to trust them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Names load on first use, so that `import featsift` and `featsift --help` stay instant.
_HOMES = {
    "files.read": ["read"],
    "methods.auto": ["Auto"],
    "methods.forest.selectors": ["Boruta", "ForestElimination", "ForestImportance"],
    "methods.information.selectors": ["MRMR", "JointInformation", "Univariate"],
    "methods.neighbors.selectors": ["LaplacianScore", "MultiSURF", "ReliefF", "TraceRatio"],
    "methods.robust.selectors": ["GRFS", "NRFS", "RFS"],
    "methods.select_cv": ["SelectCV"],
    "study.compare": ["compare"],
    "study.saved": ["load"],
    "study.select": ["select"],
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names}
__all__ = sorted(_HOME_OF)

if TYPE_CHECKING:
    pass


def __getattr__(name: str) -> Any:
    if name not in _HOME_OF:
        raise AttributeError(f"module 'featsift' has no attribute {name!r}")
    return getattr(import_module(f"featsift.{_HOME_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
