"""The selectors that the contract covers, at sizes that keep the suite quick."""

from featsift.methods.factory import make_selector
from featsift.methods.names import METHODS, by_name

ALL = list(METHODS)
UNSUPERVISED = {"laplacian"}
FORESTS = {name for name in ALL if name.startswith("forest")} | {"boruta"}
RANDOMISED = FORESTS | {"auto", "boosting", "model", "signals"}
SEE_MISSING = {name for name in ALL if by_name(name).abilities.sees_gaps}


def build(name, **params):
    selector = make_selector(name, **params)
    if name in FORESTS:
        selector.set_params(n_estimators=60)
    if name == "boruta":
        selector.set_params(max_iter=20)
    return selector
