"""The one table of method names."""

from typing import TYPE_CHECKING, Any

import featsift
from featsift.runtime.options import nearest

if TYPE_CHECKING:
    from featsift.methods.base import Selector

# Name: the public class, and the parameters that the name fixes.
METHODS: dict[str, tuple[str, dict[str, Any]]] = {
    "auto": ("Auto", {}),
    "mrmr": ("MRMR", {}),
    "mrmr-miq": ("MRMR", {"criterion": "miq"}),
    "mrmr-fcd": ("MRMR", {"criterion": "fcd"}),
    "mrmr-fcq": ("MRMR", {"criterion": "fcq"}),
    "jmi": ("JointInformation", {}),
    "jmim": ("JointInformation", {"criterion": "jmim"}),
    "cmim": ("JointInformation", {"criterion": "cmim"}),
    "disr": ("JointInformation", {"criterion": "disr"}),
    "info-gain": ("Univariate", {}),
    "f-test": ("Univariate", {"criterion": "f"}),
    "forest": ("ForestImportance", {}),
    "forest-gini": ("ForestImportance", {"importance": "gini"}),
    "forest-corrected": ("ForestImportance", {"importance": "corrected_gini"}),
    "forest-elimination": ("ForestElimination", {}),
    "boruta": ("Boruta", {}),
    "rfs": ("RFS", {}),
    "grfs": ("GRFS", {}),
    "grfs-projection": ("GRFS", {"solver": "projection"}),
    "nrfs": ("NRFS", {}),
    "relieff": ("ReliefF", {}),
    "multisurf": ("MultiSURF", {}),
    "laplacian": ("LaplacianScore", {}),
    "trace-ratio": ("TraceRatio", {}),
}


def make_selector(
    method: "str | Selector", seed: int | None = None, /, **params: Any
) -> "Selector":
    """A new, unfitted selector from a name or from another selector, with `params` set.

    A method that is given by name and draws at random takes the `seed`.
    """
    from sklearn.base import clone

    from featsift.methods.base import Selector

    if isinstance(method, Selector):
        selector: Selector = clone(method)
    elif isinstance(method, str) and method in METHODS:
        class_name, fixed = METHODS[method]
        selector = getattr(featsift, class_name)(**fixed)
        if seed is not None and "random_state" in selector.get_params():
            selector.set_params(random_state=seed)
    else:
        raise ValueError(
            f"Unknown method {method!r}.{nearest(method, METHODS)} "
            f"The methods are {', '.join(METHODS)}."
        )
    known = selector.get_params()
    for name in params.keys() - known.keys():
        raise ValueError(
            f"{type(selector).__name__} has no parameter {name!r}.{nearest(name, known)} "
            f"Its parameters are {', '.join(known)}."
        )
    selector.set_params(**params)
    return selector


def method_title(selector: "Selector") -> str:
    """A selector as Python shows it, without the parameters that do not make it another method."""
    defaults = type(selector)().get_params()
    shown = (
        f"{name}={value!r}"
        for name, value in selector.get_params().items()
        if name not in ("k", "keep", "task", "n_jobs") and value != defaults[name]
    )
    return f"{type(selector).__name__}({', '.join(shown)})"
