"""What each protocol of `compare` tries, and the methods with their grids."""

from collections.abc import Iterable, Mapping
from typing import Any

from sklearn.model_selection import ParameterGrid

from featsift.jobs.compare.contest import TunedMethod
from featsift.methods.base import Selector
from featsift.methods.factory import make_selector, method_title
from featsift.runtime.options import nearest

_L2P = ("grfs", "grfs-projection", "nrfs")
_GAMMAS = ["auto", 0.1, 1.0, 10.0]
_PAPER_GRID = {"gamma": [10.0**power for power in range(-6, 7)], "p": [0.25, 0.5, 0.75, 1.0]}
PROTOCOLS: dict[str, dict[str, Any]] = {
    "honest": {
        "methods": ("auto", "mrmr", "jmi", "f-test", "forest", "relieff"),
        "ks": (5, 10, 20, 40),
        "n_splits": 10,
        "grids": {"rfs": {"gamma": _GAMMAS}}
        | {name: {"gamma": _GAMMAS, "p": [0.5, 1.0]} for name in _L2P},
    },
    "paper": {
        "methods": ("relieff", "laplacian", "trace-ratio", "mrmr", *_L2P),
        "ks": (20, 40, 60, 80),
        "n_splits": 5,
        "grids": {"rfs": {"gamma": _PAPER_GRID["gamma"]}} | dict.fromkeys(_L2P, _PAPER_GRID),
    },
}


def as_list(given: Any, option: str) -> list[Any]:
    values = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not values:
        raise ValueError(f"{option} (--{option}) is empty.")
    return values


def tuned_methods(
    methods: Any, grids: Mapping[str, Any], fixed: Mapping[str, Any], protocol: str, seed: int
) -> dict[str, TunedMethod]:
    defaults = PROTOCOLS[protocol]
    if not isinstance(methods, Mapping) or not methods:
        listed = as_list(defaults["methods"] if methods is None else methods, "methods")
        methods = {
            method_title(each) if isinstance(each, Selector) else each: each for each in listed
        }
        if len(methods) < len(listed):
            raise ValueError("methods (--methods) holds the same method twice.")
    for label in grids.keys() - methods.keys():
        raise ValueError(
            f"param_grids names {label!r}, which is no method.{nearest(label, methods)}"
        )
    tuned, unused = {}, set(fixed)
    for label, method in methods.items():
        selector = make_selector(method, seed)
        own = {name: value for name, value in fixed.items() if name in selector.get_params()}
        selector.set_params(**own)
        unused -= own.keys()
        usual = defaults["grids"].get(method, {})
        grid = grids.get(label, {name: usual[name] for name in usual.keys() - own.keys()})
        settings = list(ParameterGrid(grid))
        for setting in settings:
            make_selector(selector, **setting).check()
        tuned[label] = TunedMethod(selector, settings, protocol == "honest")
    for name in unused:
        raise ValueError(f"None of the methods has a parameter {name!r}.")
    return tuned
