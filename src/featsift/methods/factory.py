"""A selector from what the user gave, and its title."""

from typing import Any

from sklearn.base import clone

from featsift.methods.base import Selector
from featsift.methods.names import METHODS, by_name
from featsift.runtime.options import nearest


def make_selector(method: str | Selector, seed: int | None = None, /, **params: Any) -> Selector:
    """A new, unfitted selector from a name or from another selector, with `params` set.

    A method that is given by name and draws at random takes the `seed`.
    """
    if isinstance(method, Selector):
        selector: Selector = clone(method)
    elif isinstance(method, str) and method in METHODS:
        selector = by_name(method)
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


def method_title(selector: Selector) -> str:
    """A selector as Python shows it, without the parameters that do not make it another method."""
    defaults = type(selector)().get_params()
    shown = (
        f"{name}={value!r}"
        for name, value in selector.get_params(deep=False).items()
        if name not in ("k", "keep", "adjust", "blocks", "task", "n_jobs")
        and value != defaults[name]
    )
    return f"{type(selector).__name__}({', '.join(shown)})"
