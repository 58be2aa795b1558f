"""A method in words that a paper can use."""

from featsift.methods.base import Selector
from featsift.methods.factory import method_title

_ELIMINATION = "backward elimination with gradient-boosted trees, by held-out loss"
_SEARCHES = {
    "trees": _ELIMINATION,
    "linear": "a forward search that adds the column which best reproduces a ridge regression on "
    "all the columns, allowing for curved effects and interactions",
    "path": "their coefficients averaged along an elastic-net path",
    "neighbors": "a forward search that adds the column which best separates neighbouring rows of "
    "different classes",
}
_METHODS = {
    "Boosting": _ELIMINATION,
    "ModelElimination": "backward elimination with the prediction model, by held-out score",
    "Lasso": "the path of a lasso or elastic-net regression",
    "Signals": "their posterior probability in a sparse Bayesian regression",
    "MRMR": "minimum-redundancy maximum-relevance selection",
    "JointInformation": "forward selection on joint mutual information",
    "Univariate": "their mutual information with the target, each on its own",
    "ForestImportance": "their importance in a random forest",
    "ForestElimination": "backward elimination with random forests",
    "Boruta": "the Boruta algorithm, which holds them against shuffled copies in a random forest",
    "RFS": "robust regression with joint l2,1-norm minimisation",
    "GRFS": "robust regression with joint l2,p-norm minimisation",
    "NRFS": "robust regression with non-convex joint norm minimisation",
    "ReliefF": "the ReliefF algorithm, which compares each row with its nearest neighbours",
    "MultiSURF": "the MultiSURF algorithm, which compares each row with its near neighbours",
    "LaplacianScore": "their Laplacian score on a nearest-neighbour graph",
    "TraceRatio": "the trace-ratio criterion",
}


def method_words(selector: Selector) -> str:
    """With any parameters that differ from the defaults."""
    name, _, parameters = method_title(selector).removesuffix(")").partition("(")
    params = selector.get_params()
    if name == "Auto" and params["search"] in _SEARCHES:
        return _SEARCHES[params["search"]]
    if name == "Univariate" and params["criterion"] == "f":
        return "their F statistic against the target, each on its own"
    words = _METHODS.get(name, f"the method {name}")
    return f"{words} ({parameters})" if parameters else words
